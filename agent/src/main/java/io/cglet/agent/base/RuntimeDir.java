package io.cglet.agent.base;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;

/**
 * One agent's private folder on tmpfs, for what must outlive the agent and never reach a disk. A reboot empties it.
 *
 * @param candidates where it may be, the best first
 */
public record RuntimeDir(List<Path> candidates) {
    /** What a cluster's pods refer to. */
    public static final String CLUSTER_FILE = "cluster.json";

    private static final Set<String> IN_MEMORY = Set.of("tmpfs", "ramfs");

    /** Goes by the user and not by XDG_RUNTIME_DIR, which su and cron leave unset, so that every agent finds the same. */
    static RuntimeDir of(StateDir stateDir, int uid) throws IOException {
        String state = stateDir.path().toFile().getCanonicalPath();
        String name = state.equals(StateDir.system().path().toFile().getCanonicalPath())
                ? "cglet"
                : "cglet_" + UUID.nameUUIDFromBytes(state.getBytes(UTF_8));
        String user = Integer.toUnsignedString(uid);
        // Containers often have /run on a disk, and a user who is not logged in has no folder there.
        return new RuntimeDir(List.of(
                Path.of(uid == 0 ? "/run" : "/run/user/" + user, name), Path.of("/dev/shm", name + "." + user)));
    }

    /** It tells this agent's folder from those of the machine's other agents. */
    public String name() {
        return String.valueOf(candidates.get(0).getFileName());
    }

    /** Makes the folder if need be. It is on tmpfs, this user's, and closed to all others. */
    public Path create() throws IOException {
        Optional<Path> folder = find();
        for (Path candidate : candidates) {
            if (folder.isEmpty() && Files.isWritable(parent(candidate)) && isInMemory(parent(candidate))) {
                folder = Optional.of(candidate);
            }
        }
        if (folder.isEmpty()) {
            throw new IOException(
                    "cglet keeps Secrets only in memory, and finds no tmpfs that it may write to; mount one on "
                            + parent(candidates.get(0)));
        }
        StateDir.createPrivate(folder.get());
        return folder.get();
    }

    /** The folder, if an agent of this boot has made it. */
    public Optional<Path> find() throws IOException {
        for (Path candidate : candidates) {
            if (Files.isDirectory(candidate, LinkOption.NOFOLLOW_LINKS)
                    && StateDir.isOwn(candidate)
                    && isInMemory(candidate)) {
                return Optional.of(candidate);
            }
        }
        return Optional.empty();
    }

    /** Earlier releases kept this file, with its Secrets, in the state folder. */
    void takeClusterFileFrom(Path stateFolder) throws IOException {
        Path old = stateFolder.resolve(CLUSTER_FILE);
        try {
            if (Files.exists(old)) {
                Files.copy(old, create().resolve(CLUSTER_FILE), StandardCopyOption.REPLACE_EXISTING);
            }
        } catch (IOException tmpfsFull) {
            // The API server has it all, and the next attempt to store it says what is wrong.
        }
        for (String suffix : List.of("", ".new", ".damaged")) {
            Files.deleteIfExists(stateFolder.resolve(CLUSTER_FILE + suffix));
        }
    }

    public void remove() throws IOException {
        Optional<Path> folder = find();
        if (folder.isPresent()) {
            Folders.remove(folder.get());
        }
    }

    private static Path parent(Path candidate) {
        return candidate.resolve("..").normalize();
    }

    private static boolean isInMemory(Path folder) throws IOException {
        return IN_MEMORY.contains(Files.getFileStore(folder).type());
    }
}
