package io.cglet.agent.base;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.util.Collection;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** What tells, without reading them, whether some files have been written or replaced. Symbolic links are followed. */
public record FileStamps(Map<Path, Optional<Stamp>> byFile) {
    /** The key is the device and the inode. */
    public record Stamp(Object key, FileTime modified, long bytes) {}

    public static FileStamps of(Collection<Path> files) {
        return new FileStamps(files.stream().distinct().collect(Collectors.toMap(file -> file, FileStamps::stamp)));
    }

    private static Optional<Stamp> stamp(Path file) {
        try {
            BasicFileAttributes found = Files.readAttributes(file, BasicFileAttributes.class);
            return Optional.of(new Stamp(found.fileKey(), found.lastModifiedTime(), found.size()));
        } catch (IOException missing) {
            return Optional.empty();
        }
    }
}
