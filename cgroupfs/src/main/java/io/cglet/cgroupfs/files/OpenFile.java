package io.cglet.cgroupfs.files;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.jna.Platform;
import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.linux.Libc;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/** A file, folder or link that is held by a descriptor, so that what is done to it reaches no other that takes its name. */
public final class OpenFile implements AutoCloseable {
    static final int AT_FDCWD = -100;

    private static final int O_PATH = 0x200000;
    private static final int O_NOFOLLOW = Platform.isARM() || Platform.isPPC() ? 0x8000 : 0x20000;
    private static final int AT_REMOVEDIR = 0x200;
    private static final int AT_EMPTY_PATH = 0x1000;
    private static final int AT_STATX_DONT_SYNC = 0x4000;
    private static final int STATX_BASIC_STATS = 0x7ff;
    private static final int STATX_MNT_ID = 0x1000;
    private static final int KIND_BITS = 0170000;
    private static final byte[] ITSELF = {0};

    static {
        Libc.bind(OpenFile.class);
    }

    private final Descriptor descriptor;

    /** A struct statx, which is laid out alike on all architectures; see statx(2). */
    private final ByteBuffer status = ByteBuffer.allocate(256).order(ByteOrder.nativeOrder());

    /** What tells a file from all others, and from itself as seen through another mount. */
    public record Id(long mount, long device, long inode) {}

    private OpenFile(Descriptor descriptor) {
        this.descriptor = descriptor;
    }

    private static native int openat(int folder, byte[] name, int flags);

    private static native int statx(int folder, byte[] name, int flags, int mask, byte[] status);

    private static native int unlinkat(int folder, byte[] name, int flags);

    private static native int fchownat(int folder, byte[] name, int uid, int gid, int flags);

    private static native int chmod(byte[] path, int mode);

    /** Empty if nothing has that name. Names are bytes with a closing NUL, since they need not be text. */
    static Optional<OpenFile> open(int folder, byte[] name) throws KernelException {
        String shown = shown(name);
        int number;
        try {
            number = Libc.call(
                    "open " + shown, () -> openat(folder, name, O_PATH | O_NOFOLLOW | Descriptor.CLOSE_ON_EXEC));
        } catch (KernelException e) {
            if (e.errno() == Errno.ENOENT || e.errno() == Errno.ENOTDIR) {
                return Optional.empty();
            }
            throw e;
        }
        OpenFile file = new OpenFile(Descriptor.adopt(number, shown));
        try {
            int flags = AT_EMPTY_PATH | AT_STATX_DONT_SYNC;
            Libc.call(
                    "inspect " + shown,
                    () -> statx(number, ITSELF, flags, STATX_BASIC_STATS | STATX_MNT_ID, file.status.array()));
            return Optional.of(file);
        } catch (KernelException e) {
            file.close();
            throw e;
        }
    }

    static void unlink(int folder, byte[] name, boolean isFolder) throws KernelException {
        Libc.call("remove " + shown(name), () -> unlinkat(folder, name, isFolder ? AT_REMOVEDIR : 0));
    }

    static String shown(byte[] name) {
        return new String(name, 0, name.length - 1, UTF_8);
    }

    Descriptor descriptor() {
        return descriptor;
    }

    public Id id() throws IOException {
        long mount = (status.getInt(0) & STATX_MNT_ID) != 0 ? status.getLong(144) : mountFromProc();
        return new Id(mount, status.getLong(136), status.getLong(32));
    }

    /** For kernels before 5.8. */
    long mountFromProc() throws IOException {
        return Files.readAllLines(Path.of("/proc/self/fdinfo/" + descriptor.number())).stream()
                .filter(line -> line.startsWith("mnt_id:"))
                .map(line -> Long.parseLong(line.substring("mnt_id:".length()).strip()))
                .findFirst()
                .orElseThrow(() -> new IOException("the kernel does not say which mount " + descriptor + " is on"));
    }

    public boolean isFolder() {
        return (status.getShort(28) & KIND_BITS) == 0040000;
    }

    public boolean isRegularFile() {
        return (status.getShort(28) & KIND_BITS) == 0100000;
    }

    /** For a call that needs the file to be open. Only for a folder or a regular file. */
    public Descriptor openForReading() throws KernelException {
        return Descriptor.openForReading(descriptor.asPath());
    }

    public boolean isSymbolicLink() {
        return (status.getShort(28) & KIND_BITS) == 0120000;
    }

    public boolean hasOtherNames() {
        return !isFolder() && status.getInt(16) > 1;
    }

    /** The blocks that it takes, whatever its length. */
    public long diskBytes() {
        return status.getLong(48) * 512;
    }

    /** As when it was opened, like the mode. */
    public int group() {
        return status.getInt(24);
    }

    public int mode() {
        return status.getShort(28) & 07777;
    }

    public void setGroup(int gid) throws KernelException {
        Libc.call(
                "change the group of " + descriptor,
                () -> fchownat(descriptor.number(), ITSELF, -1, gid, AT_EMPTY_PATH));
    }

    /** Not for a symbolic link. */
    public void setMode(int mode) throws KernelException {
        byte[] path = Libc.cString(descriptor.asPath().toString());
        Libc.call("change the mode of " + descriptor, () -> chmod(path, mode));
    }

    @Override
    public void close() {
        descriptor.close();
    }
}
