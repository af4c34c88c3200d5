package io.cglet.agent.base;

import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NotDirectoryException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The folder that holds all that one agent keeps, and through which clients find that agent. */
public record StateDir(Path path) {
    /** The name of a file in a pod's log folder that holds the path of its agent's state folder. */
    public static final String POINTER = ".cglet-state-dir";

    private static final Path SYSTEM_DEFAULT = Path.of("/var/lib/cglet");

    public StateDir {
        path = path.toAbsolutePath().normalize();
    }

    /** The folder asked for, else the one in the environment, else this user's default. */
    public static StateDir choose(Optional<Path> asked, Map<String, String> environment) throws IOException {
        Optional<Path> named = asked.or(() -> variable(environment, "CGLET_STATE_DIR"));
        if (named.isPresent()) {
            return new StateDir(named.get());
        }
        if (ownUid() == 0) {
            return system();
        }
        Path home = variable(environment, "HOME").orElse(Path.of(System.getProperty("user.home")));
        return new StateDir(variable(environment, "XDG_STATE_HOME")
                .orElse(home.resolve(".local/state"))
                .resolve("cglet"));
    }

    public static StateDir system() {
        return new StateDir(SYSTEM_DEFAULT);
    }

    private static Optional<Path> variable(Map<String, String> environment, String name) {
        return Optional.ofNullable(environment.get(name))
                .filter(value -> !value.isEmpty())
                .map(Path::of);
    }

    private static int ownUid() throws IOException {
        return (Integer) Files.getAttribute(Path.of("/proc/self"), "unix:uid");
    }

    public Path socket() {
        return path.resolve("control.sock");
    }

    public Path podStates() {
        return path.resolve("pod-state");
    }

    public Path workloadStates() {
        return path.resolve("workload-state");
    }

    /** The data of claims, which only {@code cglet delete pvc} removes. */
    public Path claims() {
        return path.resolve("volumes");
    }

    /** The addresses and node ports of Services. */
    public Path services() {
        return path.resolve("services.json");
    }

    public Path containers() {
        return path.resolve("containers");
    }

    public Path sandboxes() {
        return path.resolve("sandboxes");
    }

    public Path images() {
        return path.resolve("images.json");
    }

    /** Where a pod's {@code localhostProfile} is looked for. */
    public Path seccompProfiles() {
        return path.resolve("seccomp");
    }

    public Path certificates() {
        return path.resolve("pki");
    }

    public Path lastGood() {
        return path.resolve("last-good");
    }

    public Path applied() {
        return path.resolve("applied");
    }

    public Path events() {
        return path.resolve("events.log");
    }

    public Path departed() {
        return path.resolve("departed");
    }

    public Path history() {
        return path.resolve("history");
    }

    /** What policies and annotations have changed in other owners' cgroups, and what was there before. */
    public Path targets() {
        return path.resolve("targets");
    }

    /** Earlier releases listed here the kubelet's pods that they had given an IO limit. */
    public Path ioLimited() {
        return path.resolve("io-limited.json");
    }

    public Path agentRecord() {
        return path.resolve("agent.json");
    }

    public RuntimeDir runtimeDir() throws IOException {
        return RuntimeDir.of(this, ownUid());
    }

    /** Creates the folder and takes it for this process. The lock ends with the process, however that ends. */
    public Closeable claim() throws IOException {
        try {
            Files.createDirectories(path.resolve("..").normalize());
            if (!Files.isDirectory(path)) {
                createPrivate(path);
            }
            for (Path folder : List.of(
                    podStates(),
                    workloadStates(),
                    containers(),
                    sandboxes(),
                    certificates(),
                    lastGood(),
                    applied(),
                    departed(),
                    history())) {
                createPrivate(folder);
            }
            Path lockFile = path.resolve("agent.lock");
            if (Files.notExists(lockFile)) {
                runtimeDir().remove(); // that of a state folder which had this path, and was deleted
            }
            Closeable lock = lock(lockFile);
            try {
                runtimeDir().takeClusterFileFrom(path);
            } catch (IOException e) {
                lock.close();
                throw e;
            }
            return lock;
        } catch (FileSystemException e) {
            throw new IOException(
                    "cannot use the state folder " + path + ": " + Failures.describe(e)
                            + "; choose another with --state-dir",
                    e);
        }
    }

    /** The folders hold Secrets and name processes to signal, so nobody else may read or write them. */
    public static void createPrivate(Path folder) throws IOException {
        Set<PosixFilePermission> ownerOnly = PosixFilePermissions.fromString("rwx------");
        if (!Files.exists(folder, LinkOption.NOFOLLOW_LINKS)) {
            // Unlike createDirectory, this lets another thread be first.
            Files.createDirectories(folder, PosixFilePermissions.asFileAttribute(ownerOnly));
        }
        if (!isOwn(folder)) {
            throw new FileSystemException(folder.toString(), null, "belongs to another user");
        } else if (!Files.isDirectory(folder)) {
            throw new NotDirectoryException(folder.toString());
        } else if (!Files.getPosixFilePermissions(folder).equals(ownerOnly)) {
            Files.setPosixFilePermissions(folder, ownerOnly);
        }
    }

    static boolean isOwn(Path file) throws IOException {
        return Files.getAttribute(file, "unix:uid", LinkOption.NOFOLLOW_LINKS).equals(ownUid());
    }

    private Closeable lock(Path file) throws IOException {
        FileChannel channel = FileChannel.open(
                file,
                Set.of(StandardOpenOption.CREATE, StandardOpenOption.WRITE, LinkOption.NOFOLLOW_LINKS),
                StoredFiles.OWNER_ONLY);
        if (channel.tryLock() == null) {
            channel.close();
            throw new IOException("another agent is already using the state folder " + path
                    + "; stop it first, or give this one its own folder with --state-dir");
        }
        return channel;
    }
}
