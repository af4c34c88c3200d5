package io.cglet.cgroupfs.mounts;

import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;

/** A folder that is another process's {@code /}, so that an absolute link below it starts from there. */
public record RootFolder(Path top) {
    private static final Path ROOT = Path.of("/");
    public static final RootFolder OWN = new RootFolder(ROOT);

    /** The kernel's MAXSYMLINKS. */
    private static final int MAX_LINKS = 40;

    /** Where this process finds a path of that one's which has no link in it. */
    public Path outside(Path realPath) {
        return top.resolve(ROOT.relativize(realPath));
    }

    /** As {@code realpath -m} would answer that process: links are followed, and the end need not exist. */
    public Path realPath(Path path) throws IOException {
        Deque<Path> names = new ArrayDeque<>();
        path.forEach(names::add);
        Path place = ROOT;
        int links = 0;
        while (!names.isEmpty()) {
            Path next = place.resolve(names.removeFirst()).normalize();
            if (!Files.isSymbolicLink(outside(next))) {
                place = next;
            } else if (++links > MAX_LINKS) {
                throw new FileSystemException(path.toString(), null, "too many levels of symbolic links");
            } else {
                Path target = Files.readSymbolicLink(outside(next));
                for (int i = target.getNameCount() - 1; i >= 0; i--) {
                    names.addFirst(target.getName(i));
                }
                place = target.isAbsolute() ? ROOT : place;
            }
        }
        return place;
    }

    /** The longest start of a real path that exists. */
    public Path existingPart(Path realPath) {
        Path part = realPath;
        while (!part.equals(ROOT) && !Files.exists(outside(part))) {
            part = part.resolve("..").normalize();
        }
        return part;
    }
}
