package io.cglet.cgroupfs.machine;

import io.cglet.cgroupfs.BlockDevice;
import java.io.File;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileStore;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Finds the disk that an IO limit must name: the kernel takes whole disks only. */
public final class BlockDevices {
    private static final int TYPE_MASK = 0170000;
    private static final int BLOCK_DEVICE = 0060000;
    private static final int CHARACTER_DEVICE = 0020000;
    private static final Path ROOT_DEVICE = Path.of("/dev/root");

    private final Path sys;

    BlockDevices(Path sys) {
        this.sys = sys;
    }

    /**
     * The whole disk of a device node, of a partition, or of the file system that holds a path.
     *
     * @throws IOException with a message for the user, if there is no such single disk
     */
    public static BlockDevice diskOf(Path path) throws IOException {
        BlockDevices devices = new BlockDevices(Path.of("/sys"));
        // The kernel lists a root file system that it mounted itself as /dev/root, but makes no such node.
        Path existing = path.equals(ROOT_DEVICE) && !Files.exists(path) ? Path.of("/") : path;
        try {
            return devices.wholeDisk(devices.deviceOf(existing), path);
        } catch (NoSuchFileException e) {
            throw new IOException(path + " does not exist; name a disk, a partition or a path on one", e);
        } catch (AccessDeniedException e) {
            throw new IOException("no permission to access " + path + "; name its disk instead", e);
        }
    }

    private BlockDevice deviceOf(Path path) throws IOException {
        int type = (Integer) Files.getAttribute(path, "unix:mode") & TYPE_MASK;
        if (type == CHARACTER_DEVICE) {
            throw new IOException(path + " is a character device; name a disk, a partition or a path on one");
        }
        BlockDevice device = decode((Long) Files.getAttribute(path, type == BLOCK_DEVICE ? "unix:rdev" : "unix:dev"));
        if (device.major() != 0) {
            return device;
        }
        // Major 0 marks a file system without a device number of its own.
        FileStore store = Files.getFileStore(path);
        if (!store.type().equals("btrfs")) {
            throw new IOException(path + " is on " + store.type()
                    + ", which has no disk of its own; name a disk, a partition or a path on one");
        }
        return btrfsDevice(store.name(), path);
    }

    /** The layout of glibc's dev_t. */
    static BlockDevice decode(long number) {
        return new BlockDevice((int) (((number >>> 8) & 0xfff) | ((number >>> 32) & 0xfffff000L)), (int)
                ((number & 0xff) | ((number >>> 12) & 0xffffff00L)));
    }

    /** Asks sysfs, since the mount's source names only one member, and may be /dev/root or absent from a container. */
    BlockDevice btrfsDevice(String source, Path path) throws IOException {
        String sourceName = new File(source).getCanonicalFile().getName();
        List<Path> all = list(sys.resolve("fs/btrfs")).stream()
                .map(fileSystem -> fileSystem.resolve("devices"))
                .filter(Files::isDirectory)
                .toList();
        Path devices = all.stream()
                .filter(folder -> all.size() == 1 || Files.exists(folder.resolve(sourceName)))
                .findFirst()
                .orElseThrow(() -> new IOException("cannot tell which disk holds " + path + "; name the disk itself"));
        List<Path> members = list(devices);
        if (members.size() != 1) {
            throw new IOException(path + " is on a btrfs that spans "
                    + members.stream().map(m -> "/dev/" + m.getFileName()).collect(Collectors.joining(", "))
                    + "; give each of them its own limit");
        }
        return numberOf(members.get(0));
    }

    BlockDevice wholeDisk(BlockDevice device, Path path) throws IOException {
        Path folder = sys.resolve("dev/block/" + device);
        if (!Files.isDirectory(folder)) {
            throw new IOException(path + " refers to block device " + device + ", which this machine does not have");
        }
        return Files.exists(folder.resolve("partition")) ? numberOf(folder.resolve("..")) : device;
    }

    private static BlockDevice numberOf(Path sysFolder) throws IOException {
        return BlockDevice.parse(Files.readString(sysFolder.resolve("dev")).strip());
    }

    private static List<Path> list(Path folder) throws IOException {
        try (Stream<Path> entries = Files.list(folder)) {
            return entries.sorted().toList();
        }
    }
}
