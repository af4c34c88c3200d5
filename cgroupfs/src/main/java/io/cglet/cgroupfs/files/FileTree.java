package io.cglet.cgroupfs.files;

import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.linux.Libc;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.EnumSet;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Walks a tree that a container may be changing meanwhile. It follows no link and enters no mount, not even a bind
 * mount of the same file system or of one file. Each step is taken from a descriptor, so depth does not matter.
 */
public final class FileTree {
    /** Folders below this depth are closed while the walk is inside their children, so that descriptors do not run out. */
    private static final int OPEN_LEVELS = 32;

    /** Some file systems pass over names when others are removed during a listing. */
    private static final int REMOVAL_PASSES = 10;

    /** An entry that has changed since it was seen, or that holds a mount. The next pass, or the lack of one, tells. */
    private static final Set<Errno> STAYS =
            EnumSet.of(Errno.ENOENT, Errno.ENOTDIR, Errno.EISDIR, Errno.ENOTEMPTY, Errno.EBUSY);

    private static final byte[] PARENT = {'.', '.', 0};

    public interface Visitor {
        void visit(OpenFile file) throws IOException;
    }

    private interface EntryVisitor {
        void visit(int folder, byte[] name, OpenFile file) throws IOException;
    }

    /** A folder that the walk is in. */
    private static final class Level {
        final byte[] name;
        final OpenFile.Id id;
        Optional<Listing> listing = Optional.empty();
        long position;

        Level(byte[] name, OpenFile.Id id) {
            this.name = name;
            this.id = id;
        }

        int descriptor() {
            return listing.orElseThrow().folder().descriptor().number();
        }

        void close() {
            listing.ifPresent(open -> {
                position = open.position();
                open.close();
            });
            listing = Optional.empty();
        }
    }

    private final Deque<Level> levels = new ArrayDeque<>();
    private final Visitor beforeListing;
    private final EntryVisitor visitor;
    private Optional<String> aMountPoint = Optional.empty();

    private FileTree(Visitor beforeListing, EntryVisitor visitor) {
        this.beforeListing = beforeListing;
        this.visitor = visitor;
    }

    /** Visits each folder after its content, and so the top last. The top may be a mount point, or missing. */
    public static void walk(Path top, Visitor visitor) throws IOException {
        new FileTree(unchanged -> {}, (folder, name, file) -> visitor.visit(file)).walk(top, Optional.empty());
    }

    /** As {@link #walk}, but visits each folder before it is listed, and so the top first. */
    public static void walkDown(Path top, Visitor visitor) throws IOException {
        EntryVisitor unlessFolder = (folder, name, file) -> {
            if (!file.isFolder()) {
                visitor.visit(file);
            }
        };
        new FileTree(visitor, unlessFolder).walk(top, Optional.empty());
    }

    /** Fails if anything is mounted on the top or below it, after all else has been removed. */
    public static void remove(Path top) throws IOException {
        Optional<OpenFile> parent = OpenFile.open(
                OpenFile.AT_FDCWD, Libc.cString(top.toAbsolutePath().getParent() + "/."));
        if (parent.isEmpty()) {
            return;
        }
        try (OpenFile above = parent.get()) {
            for (int pass = 0; pass < REMOVAL_PASSES && Files.exists(top, LinkOption.NOFOLLOW_LINKS); pass++) {
                FileTree tree = new FileTree(FileTree::unlock, FileTree::unlink);
                tree.walk(top, Optional.of(above.id().mount()));
                if (tree.aMountPoint.isPresent()) {
                    throw new IOException(
                            "cannot remove " + top + ": something is mounted on " + tree.aMountPoint.get());
                }
            }
        }
        if (Files.exists(top, LinkOption.NOFOLLOW_LINKS)) {
            throw new KernelException(Errno.EBUSY, "remove " + top);
        }
    }

    /** An ordinary user cannot empty a folder of its own that is read-only, as those of Go's module cache are. */
    private static void unlock(OpenFile folder) {
        try {
            if ((folder.mode() & 0700) != 0700) {
                folder.setMode(folder.mode() | 0700);
            }
        } catch (KernelException anothers) {
            // If that matters, the removal says so.
        }
    }

    private static void unlink(int folder, byte[] name, OpenFile file) throws KernelException {
        try {
            OpenFile.unlink(folder, name, file.isFolder());
        } catch (KernelException e) {
            if (!STAYS.contains(e.errno())) {
                throw e;
            }
        }
    }

    private void walk(Path top, Optional<Long> mountOfTop) throws IOException {
        try {
            visitEntry(OpenFile.AT_FDCWD, Libc.cString(top.toString()), mountOfTop);
            while (!levels.isEmpty()) {
                Level level = levels.getLast();
                Optional<byte[]> name = level.listing.orElseThrow().next();
                if (name.isPresent()) {
                    visitEntry(level.descriptor(), name.get(), Optional.of(level.id.mount()));
                } else {
                    leave();
                }
            }
        } finally {
            levels.forEach(Level::close);
        }
    }

    private void visitEntry(int folder, byte[] name, Optional<Long> mount) throws IOException {
        Optional<OpenFile> found = OpenFile.open(folder, name);
        if (found.isEmpty()) {
            return;
        }
        OpenFile file = found.get();
        boolean entered = false;
        try {
            OpenFile.Id id = file.id();
            if (mount.isPresent() && mount.get() != id.mount()) {
                aMountPoint = Optional.of(
                        levels.stream().map(it -> OpenFile.shown(it.name) + "/").collect(Collectors.joining())
                                + OpenFile.shown(name));
            } else if (file.isFolder()) {
                beforeListing.visit(file);
                if (levels.size() > OPEN_LEVELS) {
                    levels.getLast().close();
                }
                levels.addLast(new Level(name, id));
                levels.getLast().listing = Optional.of(new Listing(file, 0));
                entered = true;
            } else {
                visitor.visit(folder, name, file);
            }
        } finally {
            if (!entered) {
                file.close();
            }
        }
    }

    private void leave() throws IOException {
        Level done = levels.removeLast();
        try {
            if (levels.isEmpty() || levels.getLast().listing.isPresent() || reopenParent(done)) {
                visitor.visit(
                        levels.isEmpty() ? OpenFile.AT_FDCWD : levels.getLast().descriptor(),
                        done.name,
                        done.listing.orElseThrow().folder());
            } else {
                // It has been moved, so the way back is lost as far as the last folder that is still open.
                while (levels.getLast().listing.isEmpty()) {
                    levels.removeLast();
                }
            }
        } finally {
            done.close();
        }
    }

    private boolean reopenParent(Level child) throws IOException {
        Level parent = levels.getLast();
        Optional<OpenFile> above = OpenFile.open(child.descriptor(), PARENT);
        if (above.isEmpty()) {
            return false;
        }
        parent.listing = Optional.of(new Listing(above.get(), parent.position));
        if (!above.get().id().equals(parent.id)) {
            parent.close();
        }
        return parent.listing.isPresent();
    }
}
