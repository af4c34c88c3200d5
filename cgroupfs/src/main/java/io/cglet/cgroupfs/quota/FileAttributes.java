package io.cglet.cgroupfs.quota;

import com.sun.jna.Platform;
import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.linux.Libc;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** An open file's struct fsxattr, which holds its project; see linux/fs.h. */
final class FileAttributes {
    private static final int FSXATTR_BYTES = 28;
    private static final int FSX_XFLAGS = 0;
    private static final int FSX_PROJID = 12;
    private static final int FS_XFLAG_PROJINHERIT = 0x200;

    // PowerPC has the bits for an ioctl's direction the other way round.
    private static final int IOC_READ = Platform.isPPC() ? 0x40000000 : 0x80000000;
    private static final int IOC_WRITE = Platform.isPPC() ? 0x80000000 : 0x40000000;
    private static final int FS_IOC_FSGETXATTR = IOC_READ | (FSXATTR_BYTES << 16) | ('X' << 8) | 31;
    private static final int FS_IOC_FSSETXATTR = IOC_WRITE | (FSXATTR_BYTES << 16) | ('X' << 8) | 32;

    static {
        Libc.bind(FileAttributes.class);
    }

    private final Descriptor file;
    private final ByteBuffer fsxattr = ByteBuffer.allocate(FSXATTR_BYTES).order(ByteOrder.nativeOrder());

    private FileAttributes(Descriptor file) {
        this.file = file;
    }

    private static native int ioctl(int fd, int request, byte[] argument);

    static FileAttributes of(Descriptor file) throws KernelException {
        FileAttributes read = new FileAttributes(file);
        Libc.call("read the project of " + file, () -> ioctl(file.number(), FS_IOC_FSGETXATTR, read.fsxattr.array()));
        return read;
    }

    QuotaFolder.Membership membership() {
        return new QuotaFolder.Membership(
                fsxattr.getInt(FSX_PROJID), (fsxattr.getInt(FSX_XFLAGS) & FS_XFLAG_PROJINHERIT) != 0);
    }

    /** The other attributes are written back as they were read. */
    void set(QuotaFolder.Membership next) throws KernelException {
        int otherFlags = fsxattr.getInt(FSX_XFLAGS) & ~FS_XFLAG_PROJINHERIT;
        fsxattr.putInt(FSX_XFLAGS, otherFlags | (next.isInherited() ? FS_XFLAG_PROJINHERIT : 0));
        fsxattr.putInt(FSX_PROJID, next.project());
        Libc.call("set the project of " + file, () -> ioctl(file.number(), FS_IOC_FSSETXATTR, fsxattr.array()));
    }
}
