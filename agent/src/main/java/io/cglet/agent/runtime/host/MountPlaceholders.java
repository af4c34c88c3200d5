package io.cglet.agent.runtime.host;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import io.cglet.agent.base.Folders;
import io.cglet.cgroupfs.mounts.AllMounts;
import io.cglet.cgroupfs.mounts.MountLayout;
import io.cglet.cgroupfs.mounts.RootFolder;
import java.io.IOException;
import java.nio.file.DirectoryNotEmptyException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;

/**
 * The empty folders and files that stand on the machine for mount points that it lacks. A mount namespace can do without
 * them, but only by making the folder above read-only and fixing its list of entries. That suits /etc, and would break
 * /tmp and /run.
 */
final class MountPlaceholders {
    private static final Path ROOT = Path.of("/");

    /** Programs create no files in these, and even an empty one may mean something to the machine. */
    private static final List<Path> STATIC_FOLDERS = List.of(Path.of("/etc"), Path.of("/usr"));

    private final Path records;

    /** By pod UID. /proc shows a namespace only once the workload has entered it. */
    private final Map<String, Set<Path>> reserved = new HashMap<>();

    /** @param records gets a link to each placeholder, for the next agent */
    MountPlaceholders(Path records) {
        this.records = records;
    }

    synchronized void make(String podUid, List<MountLayout.Bind> binds) throws IOException {
        Map<MountLayout.Bind, Path> targets = new HashMap<>();
        for (MountLayout.Bind bind : binds) {
            targets.put(bind, RootFolder.OWN.realPath(bind.target()));
        }
        reserved.computeIfAbsent(podUid, same -> new HashSet<>()).addAll(targets.values());
        targets.forEach((bind, target) -> {
            boolean isNested = binds.stream().anyMatch(outer -> isBelow(bind.target(), outer.target()))
                    || targets.values().stream().anyMatch(outer -> isBelow(target, outer));
            if (!isNested) {
                make(target, Files.isDirectory(bind.source()));
            }
        });
    }

    private void make(Path target, boolean isFolder) {
        Path place = RootFolder.OWN.existingPart(target);
        if (place.equals(ROOT) || STATIC_FOLDERS.stream().anyMatch(place::startsWith) || !Files.isWritable(place)) {
            return;
        }
        try {
            while (!place.equals(target)) {
                place = place.resolve(target.getName(place.getNameCount()));
                create(place, isFolder || !place.equals(target));
            }
        } catch (IOException e) {
            // Such as a full disk. The namespace does without.
        }
    }

    private static boolean isBelow(Path path, Path outer) {
        return path.startsWith(outer) && !path.equals(outer);
    }

    private void create(Path place, boolean isFolder) throws IOException {
        Files.createDirectories(records);
        Files.deleteIfExists(recordOf(place));
        Files.createSymbolicLink(recordOf(place), place);
        try {
            Path made = isFolder ? Files.createDirectory(place) : Files.createFile(place);
            Files.setAttribute(made, "unix:mode", isFolder ? 0755 : 0644, NOFOLLOW_LINKS);
        } catch (IOException e) {
            Files.delete(recordOf(place));
            throw e;
        }
    }

    private Path recordOf(Path place) {
        return records.resolve(
                UUID.nameUUIDFromBytes(place.toString().getBytes(UTF_8)).toString());
    }

    /**
     * For a pod that has no process left. Removes every placeholder that nobody needs. The kernel would let one go that
     * is a mount point only in other namespaces, and take the mounts with it.
     */
    synchronized void release(String podUid) throws IOException {
        reserved.remove(podUid);
        List<Path> unused = new ArrayList<>();
        for (Path record : Folders.list(records)) {
            Path place = Files.readSymbolicLink(record);
            if (reserved.values().stream().flatMap(Set::stream).noneMatch(target -> target.startsWith(place))) {
                unused.add(place);
            }
        }
        Set<Path> mounted = unused.isEmpty() ? Set.of() : AllMounts.points();
        unused.sort(Comparator.comparingInt(Path::getNameCount).reversed());
        for (Path place : unused) {
            if (mounted.stream().noneMatch(point -> point.startsWith(place))) {
                removeIfEmpty(place);
                Files.deleteIfExists(recordOf(place));
            }
        }
    }

    private static void removeIfEmpty(Path place) throws IOException {
        try {
            if (RootFolder.OWN.realPath(place).equals(place)
                    && (Files.isDirectory(place) || (Files.isRegularFile(place) && Files.size(place) == 0))) {
                Files.deleteIfExists(place);
            }
        } catch (DirectoryNotEmptyException inUse) {
            // The machine has made it its own.
        }
    }
}
