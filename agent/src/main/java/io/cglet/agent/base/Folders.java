package io.cglet.agent.base;

import io.cglet.cgroupfs.files.FileTree;
import java.io.IOException;
import java.nio.file.DirectoryNotEmptyException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotDirectoryException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** Listing and removing the agent's own folders. */
public final class Folders {
    private Folders() {}

    /** Sorted; a folder that is missing has no entries. */
    public static List<Path> list(Path folder) throws IOException {
        try (Stream<Path> entries = Files.list(folder)) {
            return entries.sorted().toList();
        } catch (NoSuchFileException | NotDirectoryException e) {
            return List.of();
        }
    }

    /** Removes some entries of a folder that has other users too, and the folder if that leaves it empty. */
    public static void removeFromShared(Path folder, List<String> names) throws IOException {
        for (String name : names) {
            remove(folder.resolve(name));
        }
        try {
            Files.deleteIfExists(folder);
        } catch (DirectoryNotEmptyException stillUsed) { // Its last user removes it.
        }
    }

    /** Removes a file or a tree. It follows no link, and fails rather than delete anything through a mount. */
    public static void remove(Path path) throws IOException {
        try {
            Files.deleteIfExists(path);
        } catch (FileSystemException notEmptyOrMounted) {
            FileTree.remove(path);
        }
    }
}
