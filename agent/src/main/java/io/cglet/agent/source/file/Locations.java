package io.cglet.agent.source.file;

import io.cglet.cgroupfs.linux.Inode;
import io.cglet.cgroupfs.mounts.MountPoints;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds out where files are. It serves one scan, in which it asks about each folder and about the mounts only once. */
final class Locations {
    private static final Set<String> IN_MEMORY = Set.of("tmpfs", "ramfs");

    private final Map<Path, Optional<Inode>> folders = new HashMap<>();
    private @Nullable Map<String, String> mountTypes;

    static Path folderOf(Path file) {
        return file.resolve("..").normalize();
    }

    static Optional<Inode> inodeOf(Path path) {
        try {
            return Optional.of(Inode.of(path));
        } catch (IOException e) {
            return Optional.empty();
        }
    }

    Optional<Inode> inodeOfFolder(Path file) {
        return folders.computeIfAbsent(folderOf(file), Locations::inodeOf);
    }

    /** Empty if its folder is not there. */
    Optional<Location> of(Path file) {
        Path folder = FileActivity.realPath(folderOf(file));
        List<String> toFile = mountPointsAbove(FileActivity.realPath(file)).toList();
        List<String> all = Stream.concat(toFile.stream(), mountPointsAbove(folder))
                .distinct()
                .toList();
        boolean inMemory = !toFile.isEmpty() && IN_MEMORY.contains(mountTypes().getOrDefault(toFile.get(0), ""));
        return inodeOfFolder(file).map(inode -> new Location(folder.toString(), inode, all, inMemory));
    }

    /** The innermost first. */
    private Stream<String> mountPointsAbove(Path real) {
        return Stream.iterate(real, Objects::nonNull, Path::getParent)
                .map(Path::toString)
                .filter(mountTypes()::containsKey);
    }

    /** The mount points on the way to a location at which nothing is mounted any more. */
    Stream<String> unmounted(Location location) {
        return location.mountPoints().stream().filter(point -> !mountTypes().containsKey(point));
    }

    /** As {@link #unmounted}, but not those that only a link's target is on. */
    Optional<String> unmountedFolder(Location location) {
        return unmounted(location)
                .filter(Path.of(location.realFolder())::startsWith)
                .findFirst();
    }

    private Map<String, String> mountTypes() {
        if (mountTypes == null) {
            try {
                mountTypes = MountPoints.types();
            } catch (IOException e) {
                mountTypes = Map.of(); // all count as unmounted, which removes nothing
            }
        }
        return mountTypes;
    }
}
