package io.cglet.cgroupfs.process;

import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.mounts.MountLayout;
import io.cglet.cgroupfs.mounts.MountTree;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Makes a mount namespace for an ordinary user. That takes a user namespace, which the kernel gives to no process that
 * has threads. So {@code unshare} starts a second JVM in one, which runs {@link MountTree}, and ends once the first has
 * opened the result.
 */
public final class MountHelper {
    private static final Duration TIMEOUT = Duration.ofMinutes(2);
    private static final String READY = "ready ";
    private static final String FAILED = "failed ";
    private static final int FIXED_WORDS = 3;
    private static final int WORDS_PER_BIND = 4;

    private MountHelper() {}

    /** The words to put before a command that is to mount. They need util-linux 2.35. */
    public static List<String> unshareWords(String unshare) {
        return List.of(unshare, "--user", "--map-current-user", "--keep-caps", "--mount", "--propagation", "slave");
    }

    /** As {@link MountNamespaces#create}. Blocks for as long as a JVM takes to start. */
    public static MountNamespace create(MountLayout layout, Path stage, String unshare) throws IOException {
        List<String> argv = new ArrayList<>(unshareWords(unshare));
        argv.addAll(HelperJvm.running(MountHelper.class));
        argv.addAll(words(layout, stage));
        try (Descriptor.Pipe hold = Descriptor.pipe();
                Descriptor.Pipe report = Descriptor.pipe()) {
            ProcessId helper = Processes.start(
                    argv,
                    Map.of("LC_ALL", "C.UTF-8"),
                    Map.of(0, hold.readEnd(), 1, report.writeEnd(), 2, report.writeEnd()));
            try {
                report.writeEnd().close();
                String root = "fd/" + awaitRoot(report.readEnd());
                ProcessInfo process = ProcessInfo.of(helper).orElseThrow(() -> ended("it was killed"));
                return MountNamespace.open(process, root, "ns/mnt", Optional.of("ns/user"));
            } finally {
                Command.kill(helper);
            }
        }
    }

    /** Other lines are the JVM's warnings, or why it did not start. */
    private static int awaitRoot(Descriptor report) throws IOException {
        List<String> others = new ArrayList<>();
        for (Optional<String> line = report.readLine(TIMEOUT); line.isPresent(); line = report.readLine(TIMEOUT)) {
            if (line.get().startsWith(READY)) {
                return Integer.parseInt(line.get().substring(READY.length()));
            }
            if (line.get().startsWith(FAILED)) {
                throw new IOException(line.get().substring(FAILED.length()));
            }
            others.add(line.get());
        }
        throw ended(others.stream()
                .filter(line -> !line.startsWith("WARNING"))
                .findFirst()
                .orElse("it gave no reason"));
    }

    private static IOException ended(String why) {
        return new IOException("the process that makes the mounts ended: " + why);
    }

    private static List<String> words(MountLayout layout, Path stage) {
        List<String> words = new ArrayList<>(List.of(
                stage.toString(),
                Boolean.toString(layout.readOnlyRoot()),
                layout.workingDir().toString()));
        for (MountLayout.Bind bind : layout.binds()) {
            words.addAll(List.of(
                    bind.source().toString(),
                    bind.target().toString(),
                    bind.access().name(),
                    bind.propagation().name()));
        }
        return words;
    }

    private static MountLayout layout(String[] words) {
        List<MountLayout.Bind> binds = new ArrayList<>();
        for (int i = FIXED_WORDS; i < words.length; i += WORDS_PER_BIND) {
            binds.add(new MountLayout.Bind(
                    Path.of(words[i]),
                    Path.of(words[i + 1]),
                    MountLayout.Access.valueOf(words[i + 2]),
                    MountLayout.Propagation.valueOf(words[i + 3])));
        }
        return new MountLayout(binds, Boolean.parseBoolean(words[1]), Path.of(words[2]));
    }

    public static void main(String[] words) {
        try (Descriptor root = MountTree.build(layout(words), Path.of(words[0]))) {
            System.out.println(READY + root.number());
            // Until it is killed, or the JVM that started it has gone.
            System.in.readAllBytes();
        } catch (IOException e) {
            System.out.println(FAILED + (e instanceof FileSystemException ? e : e.getMessage()));
        }
    }
}
