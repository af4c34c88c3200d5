package io.cglet.agent.managers.volume;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.InnerPaths;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.EnvVar;
import io.cglet.agent.policy.environment.EnvFile;
import io.cglet.agent.policy.environment.UnresolvedException;
import io.cglet.agent.runtime.NotReady;
import io.cglet.cgroupfs.linux.Descriptor;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** Reads the values of a container's {@code fileKeyRef} variables from its pod's volumes, as they are set up, by name. Blocks. */
record EnvFiles(Map<String, Path> volumes) {
    private static final int MAX_BYTES = 1 << 20;

    /** One that is optional and missing has no entry. */
    Map<EnvVar.FileKeyRef, String> read(Container container) {
        Map<EnvVar.FileKeyRef, String> values = new HashMap<>();
        for (EnvVar.FileKeyRef ref : container.fileKeyRefs()) {
            try {
                Optional<String> text = text(ref);
                Optional<String> value = text.isPresent() ? EnvFile.valueOf(text.get(), ref.key()) : Optional.empty();
                if (value.isPresent()) {
                    values.put(ref, value.get());
                } else if (!ref.optional()) {
                    throw new UnresolvedException(text.isPresent() ? "it has no such key" : "there is no such file");
                }
            } catch (IOException | UnresolvedException e) {
                throw new NotReady(
                        "CreateContainerConfigError",
                        "cannot read the key " + ref.key() + " from " + ref.path() + " in the volume \""
                                + ref.volumeName() + "\": " + Failures.describe(e));
            }
        }
        return values;
    }

    /** A container owns the volume, so the file is judged by an open descriptor: it may be a link to the node's files, or a FIFO. */
    private Optional<String> text(EnvVar.FileKeyRef ref) throws IOException {
        String relative = ref.path().replaceFirst("^/+", "");
        Path volume = volumes.get(ref.volumeName());
        if (volume == null || !InnerPaths.staysWithin(relative)) {
            throw new IOException("that is no path in a volume of the pod");
        }
        Path top = volume.toRealPath();
        if (Files.notExists(top.resolve(relative), LinkOption.NOFOLLOW_LINKS)) {
            return Optional.empty();
        }
        try (Descriptor file = Descriptor.pin(top.resolve(relative))) {
            if (!Files.readSymbolicLink(file.asPath()).startsWith(top) || !Files.isRegularFile(file.asPath())) {
                throw new IOException("it is not a regular file within the volume");
            }
            try (InputStream in = Files.newInputStream(file.asPath())) {
                byte[] bytes = in.readNBytes(MAX_BYTES + 1);
                if (bytes.length > MAX_BYTES) {
                    throw new IOException("it is larger than 1 MiB");
                }
                return Optional.of(
                        UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString());
            } catch (CharacterCodingException e) {
                throw new IOException("it is not UTF-8", e);
            }
        }
    }
}
