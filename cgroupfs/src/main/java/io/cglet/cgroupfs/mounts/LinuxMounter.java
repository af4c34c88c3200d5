package io.cglet.cgroupfs.mounts;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.linux.Libc;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The real thing, for root. */
public final class LinuxMounter implements Mounter {
    private static final int MNT_DETACH = 2;
    private static final int UMOUNT_NOFOLLOW = 8;

    static {
        Libc.bind(LinuxMounter.class);
    }

    private static native int umount2(byte[] target, int flags);

    @Override
    public void tmpfs(Path folder, Limit bytes) throws IOException {
        String size = bytes.isUnlimited() ? "" : "size=" + bytes + ",";
        try {
            MountCalls.call("tmpfs", folder, "tmpfs", 0, size + "noswap");
        } catch (KernelException e) {
            e.rethrowUnless(Errno.EINVAL);
            MountCalls.call("tmpfs", folder, "tmpfs", 0, size); // before Linux 6.4, or in a user namespace
        }
    }

    @Override
    public void resizeTmpfs(Path folder, Limit bytes) throws IOException {
        MountCalls.call("tmpfs", folder, "", MountCalls.MS_REMOUNT, "size=" + bytes);
    }

    @Override
    public void bind(Path source, Path target) throws IOException {
        MountCalls.bind(source, target);
    }

    @Override
    public void hugetlbfs(Path folder, Bytes page) throws IOException {
        MountCalls.call("hugetlbfs", folder, "hugetlbfs", 0, "pagesize=" + page.value());
    }

    @Override
    public void mount(String source, Path folder, String type, List<String> options) throws IOException {
        Disks.mount(source, folder, type, options);
    }

    @Override
    public void formatIfBlank(Path device, String type, Progress progress) throws IOException {
        Disks.formatIfBlank(device, type, progress);
    }

    @Override
    public boolean isMounted(Path path) throws IOException {
        Optional<Path> real = realPath(path);
        return real.isPresent() && points().contains(real.get());
    }

    @Override
    public boolean hasMountWithin(Path path) throws IOException {
        Optional<Path> real = realPath(path);
        return real.isPresent() && highest(real.get()).isPresent();
    }

    @Override
    public boolean isMountedWritable(Path device) throws IOException {
        for (Mount mount : Mount.ofThisProcess()) {
            // mount(8) records a mapped device by its name, which is a link.
            Path source = Path.of(mount.source());
            if (source.startsWith("/dev")
                    && mount.options().contains("rw")
                    && Files.exists(source)
                    && Files.isSameFile(source, device)) {
                return true;
            }
        }
        return false;
    }

    /** Its last name is not looked up, and so not followed either. */
    private static Optional<Path> realPath(Path path) throws IOException {
        try {
            return Optional.of(path.resolve("..").normalize().toRealPath().resolve(path.getFileName()));
        } catch (NoSuchFileException e) {
            return Optional.empty();
        }
    }

    @Override
    public void unmountAll(Path path) throws IOException {
        Path real = realPath(path).orElse(null);
        // Most containers have no folder of subPaths, and the table of mounts can be long.
        if (real == null || !isListed(real)) {
            return;
        }
        for (Optional<Path> next = highest(real); next.isPresent(); next = highest(real)) {
            // A bind mount is a peer of its source, so what is unmounted below it would otherwise go there too.
            MountCalls.setPropagation(next.get(), MountCalls.MS_SLAVE | MountCalls.MS_REC);
            byte[] target = Libc.cString(next.get().toString());
            Libc.call("unmount " + next.get(), () -> umount2(target, MNT_DETACH | UMOUNT_NOFOLLOW));
        }
    }

    private static boolean isListed(Path path) throws IOException {
        try (Stream<Path> entries = Files.list(path.resolve("..").normalize())) {
            return entries.anyMatch(path::equals);
        } catch (NoSuchFileException e) {
            return false;
        }
    }

    private static Optional<Path> highest(Path within) throws IOException {
        return points().stream()
                .filter(point -> point.startsWith(within))
                .min(Comparator.comparingInt(Path::getNameCount));
    }

    private static List<Path> points() throws IOException {
        return Mount.ofThisProcess().stream()
                .map(mount -> Path.of(mount.point()))
                .toList();
    }
}
