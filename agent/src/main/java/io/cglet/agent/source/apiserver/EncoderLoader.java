package io.cglet.agent.source.apiserver;

import io.cglet.agent.base.Folders;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.Optional;

/**
 * Loads Bouncy Castle for one job, after which the JVM can unload it. A node needs it a few times a year, and on the
 * class path it would stay in memory, with all of its algorithms once Netty has found it there.
 */
final class EncoderLoader extends URLClassLoader {
    /** The launcher's folder of the library's jars. */
    private static final String FOLDER = "cglet.bouncycastle";

    private static final String ENCODER = EncoderLoader.class.getPackageName() + ".BouncyCastleEncoder";

    interface Job {
        byte[] run(DerEncoder encoder) throws IOException;
    }

    private EncoderLoader() {
        super(
                new URL[] {
                    EncoderLoader.class.getProtectionDomain().getCodeSource().getLocation()
                },
                EncoderLoader.class.getClassLoader());
    }

    static byte[] encode(Job job) throws IOException {
        try (EncoderLoader loader = new EncoderLoader()) {
            for (String folder :
                    Optional.ofNullable(System.getProperty(FOLDER)).stream().toList()) {
                for (Path jar : Folders.list(Path.of(folder))) {
                    loader.addURL(jar.toUri().toURL());
                }
            }
            // Not loadClass, which would take the parent's copy, and that cannot see the library.
            return job.run(loader.findClass(ENCODER)
                    .asSubclass(DerEncoder.class)
                    .getConstructor()
                    .newInstance());
        } catch (ReflectiveOperationException | NoClassDefFoundError e) {
            throw new IOException(
                    "cannot load Bouncy Castle (" + e
                            + "); restart cglet if it has been upgraded, and otherwise install it again",
                    e);
        }
    }
}
