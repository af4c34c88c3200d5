package io.cglet.cgroupfs.mounts;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.mounts.MountLayout.Access;
import io.cglet.cgroupfs.mounts.MountLayout.Bind;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Gives a new mount namespace its {@link MountLayout}. The mounts are made in a copy of the machine's tree, which then
 * goes on top of {@code /}. The calling thread keeps the old root, so no mount hides a later one's source, or a class
 * that the JVM has yet to load. Outside the bind mounts, no file of the machine's is made or changed.
 */
public final class MountTree {
    private static final Path ROOT = Path.of("/");

    /** These stay writable under a read-only root, as in a container. */
    private static final List<Path> KERNEL_FOLDERS = List.of(Path.of("/dev"), Path.of("/proc"), Path.of("/sys"));

    private final RootFolder root;

    /** The real paths of the bind mounts so far, the outer ones first. */
    private final List<Path> bound = new ArrayList<>();

    /** The folders that {@link #mirror} has replaced. */
    private final Set<Path> mirrors = new HashSet<>();

    private MountTree(RootFolder root) {
        this.root = root;
    }

    /**
     * Only for a thread that has a mount namespace of its own. Returns the new root, for the caller to close.
     *
     * @param stage an empty folder, which stays so
     */
    public static Descriptor build(MountLayout layout, Path stage) throws IOException {
        // First of all, or what follows would propagate to the machine.
        MountCalls.setPropagation(ROOT, MountCalls.MS_SLAVE | MountCalls.MS_REC);
        MountCalls.call("tmpfs", stage, "tmpfs", 0, "mode=700");
        // Or a source that contains the stage would bring the copy along.
        MountCalls.setPropagation(stage, MountCalls.MS_UNBINDABLE);
        Path top = Files.createDirectory(stage.toRealPath().resolve("root"));
        MountCalls.bind(ROOT, top);
        List<Bind> binds = new ArrayList<>(layout.binds());
        binds.addAll(makeNodes(layout.devices(), top.resolveSibling("devices")));
        new MountTree(new RootFolder(top)).apply(layout, binds);
        Descriptor newRoot = Descriptor.pin(top);
        try {
            MountCalls.call(top.toString(), ROOT, "", MountCalls.MS_MOVE, "");
            return newRoot;
        } catch (KernelException e) {
            newRoot.close();
            throw e;
        }
    }

    /** They get a tmpfs of their own, since nothing can be bound from the stage, and most others are mounted nodev. */
    private static List<Bind> makeNodes(List<MountLayout.DeviceNode> devices, Path folder) throws IOException {
        List<Bind> binds = new ArrayList<>();
        if (!devices.isEmpty()) {
            MountCalls.call("tmpfs", Files.createDirectory(folder), "tmpfs", 0, "mode=700");
        }
        for (MountLayout.DeviceNode device : devices) {
            // The JDK copies a device with mknod.
            Path node = Files.copy(device.source(), folder.resolve(Integer.toString(binds.size())));
            Files.setAttribute(node, "unix:uid", device.uid());
            Files.setAttribute(node, "unix:gid", device.gid());
            Files.setAttribute(node, "unix:mode", device.mode());
            binds.add(device.from(node));
        }
        return binds;
    }

    private void apply(MountLayout layout, List<Bind> binds) throws IOException {
        for (Bind bind : outerFirst(binds)) {
            try {
                bind(bind);
            } catch (KernelException e) {
                throw new IOException("cannot mount on " + bind.target() + ": " + e.getMessage(), e);
            }
        }
        Path workingDir = root.realPath(layout.workingDir());
        if (isInWritableBind(root.existingPart(workingDir))) {
            make(workingDir, true).close();
        }
        makeReadOnly(point -> mirrors.contains(point) || (layout.readOnlyRoot() && isMachines(point)));
    }

    /** By real paths, since /var/run/a is inside a mount on /run. */
    private List<Bind> outerFirst(List<Bind> binds) throws IOException {
        Map<Bind, Integer> depths = new HashMap<>();
        for (Bind bind : binds) {
            depths.put(bind, root.realPath(bind.target()).getNameCount());
        }
        return binds.stream()
                .sorted(Comparator.comparingInt((Bind bind) -> depths.getOrDefault(bind, 0))
                        .thenComparingInt(bind -> bind.target().getNameCount()))
                .toList();
    }

    private void bind(Bind bind) throws IOException {
        Path target = realTarget(bind.target());
        boolean isFolder = Files.isDirectory(bind.source());
        Path existing = root.existingPart(target);
        if (!existing.equals(target) && !Files.isDirectory(root.outside(existing))) {
            throw new IOException("cannot mount on " + bind.target() + ": " + existing + " is not a folder");
        }
        if (!existing.equals(target) && !mirrors.contains(existing) && !isInWritableBind(existing)) {
            mirror(existing);
        }
        try (Descriptor point = make(target, isFolder)) {
            if (Files.isDirectory(point.asPath()) != isFolder) {
                throw new IOException("cannot mount " + (isFolder ? "a folder on the file " : "a file on the folder ")
                        + bind.target());
            }
            MountCalls.bind(bind.source(), point.asPath());
        }
        mirrors.removeIf(hidden -> hidden.startsWith(target));
        bound.add(target);
        if (bind.propagation() == MountLayout.Propagation.PRIVATE) {
            MountCalls.setPropagation(root.outside(target), MountCalls.MS_PRIVATE | MountCalls.MS_REC);
        }
        if (bind.access() != Access.READ_WRITE) {
            makeReadOnly(point -> bind.access() == Access.READ_ONLY ? point.equals(target) : point.startsWith(target));
        }
    }

    /** Whoever can write to a bind mount must not get to choose where on the machine a nested one goes. */
    private Path realTarget(Path target) throws IOException {
        Path place = ROOT;
        for (Path name : target) {
            Optional<Path> within = bindOf(place);
            place = root.realPath(place.resolve(name));
            if (within.isPresent() && !place.startsWith(within.get())) {
                throw new IOException("cannot mount on " + target + ": a link leads out of " + within.get());
            }
        }
        if (place.equals(ROOT)) {
            throw new IOException("cannot mount on " + target + ": it is the root folder");
        }
        return place;
    }

    private Optional<Path> bindOf(Path place) {
        return bound.stream().filter(place::startsWith).findFirst();
    }

    private boolean isInWritableBind(Path folder) {
        return bindOf(folder).isPresent() && Files.isWritable(root.outside(folder));
    }

    private boolean isMachines(Path point) {
        return bindOf(point).isEmpty() && KERNEL_FOLDERS.stream().noneMatch(point::startsWith);
    }

    /** Opens a real path, and makes what is missing of it. Each step is checked, since a link may be swapped in. */
    private Descriptor make(Path path, boolean isFolder) throws IOException {
        Path place = root.existingPart(path);
        Descriptor open = pinExactly(place);
        while (!place.equals(path)) {
            try (Descriptor parent = open) {
                Path name = path.getName(place.getNameCount());
                place = place.resolve(name);
                boolean isFile = place.equals(path) && !isFolder;
                create(parent.asPath().resolve(name), !isFile);
                try (Descriptor made = pinExactly(place)) {
                    Files.setAttribute(made.asPath(), "unix:mode", isFile ? 0644 : 0755);
                    open = made.duplicate(0);
                }
            }
        }
        return open;
    }

    private Descriptor pinExactly(Path place) throws IOException {
        try (Descriptor open = Descriptor.pin(root.outside(place))) {
            if (!Files.readSymbolicLink(open.asPath()).equals(root.outside(place))) {
                throw new IOException(place + " was replaced while it was being mounted on");
            }
            return open.duplicate(0);
        }
    }

    private static Path create(Path path, boolean isFolder) throws IOException {
        return isFolder ? Files.createDirectory(path) : Files.createFile(path);
    }

    /**
     * Replaces a folder with a tmpfs that has a bind mount for each of its entries, and so room for a new mount point.
     * It is made read-only in the end, since a file that was created in it would be lost.
     */
    private void mirror(Path folder) throws IOException {
        Path place = root.outside(folder);
        try (Descriptor original = pinExactly(folder);
                DirectoryStream<Path> entries = Files.newDirectoryStream(original.asPath())) {
            Map<String, Object> attributes = Files.readAttributes(original.asPath(), "unix:mode,uid,gid");
            MountCalls.call("tmpfs", original.asPath(), "tmpfs", 0, "");
            for (Path entry : entries) {
                mirrorEntry(entry, place.resolve(entry.getFileName()));
            }
            for (String name : List.of("uid", "gid")) {
                try {
                    Files.setAttribute(place, "unix:" + name, attributes.get(name));
                } catch (FileSystemException unmapped) {
                    // A user namespace has one user, who may then read it as its owner.
                }
            }
            Files.setAttribute(place, "unix:mode", attributes.get("mode"));
        }
        mirrors.add(folder);
    }

    private static void mirrorEntry(Path entry, Path copy) throws IOException {
        if (Files.isSymbolicLink(entry)) {
            Files.createSymbolicLink(copy, Files.readSymbolicLink(entry));
        } else if (Files.exists(entry, NOFOLLOW_LINKS)) {
            try {
                MountCalls.bind(entry, create(copy, Files.isDirectory(entry)));
            } catch (KernelException e) {
                e.rethrowUnless(Errno.ENOENT);
                Files.delete(copy);
            }
        }
    }

    private void makeReadOnly(Predicate<Path> wanted) throws IOException {
        List<Mount> table = Mount.ofThisThread();
        for (Mount mount : table) {
            Path point = Path.of(mount.point());
            if (point.startsWith(root.top())
                    && wanted.test(ROOT.resolve(root.top().relativize(point)))
                    && mount.isReachable(table)) {
                makeReadOnly(mount);
            }
        }
    }

    private static void makeReadOnly(Mount mount) throws KernelException {
        try {
            MountCalls.makeReadOnly(mount);
        } catch (KernelException e) {
            // What has gone, or is below a folder that is closed to this user, cannot be written to either.
            if (e.errno() != Errno.ENOENT && e.errno() != Errno.EACCES) {
                throw e;
            }
        }
    }
}
