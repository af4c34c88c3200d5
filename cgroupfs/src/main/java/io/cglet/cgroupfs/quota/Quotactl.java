package io.cglet.cgroupfs.quota;

import com.sun.jna.NativeLong;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.linux.Libc;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * quotactl_fd(2), of Linux 5.14, for the project quotas of the file system that holds a folder. The commands are those
 * of linux/dqblk_xfs.h, which ext4 takes too. Only they tell accounting from enforcement, and read a read-only disk.
 */
final class Quotactl {
    // System calls added since Linux 5.1 have one number on all architectures but Alpha and MIPS.
    private static final int SYS_QUOTACTL_FD = 443;

    private static final int PRJQUOTA = 2;
    private static final int Q_XGETQUOTA = ('X' << 8) + 3;
    private static final int Q_XSETQLIM = ('X' << 8) + 4;
    private static final int Q_XGETQSTATV = ('X' << 8) + 8;

    // struct fs_quota_statv
    private static final int STATV_BYTES = 160;
    private static final byte FS_QSTATV_VERSION1 = 1;
    private static final int QS_FLAGS = 2;
    private static final int FS_QUOTA_PDQ_ACCT = 1 << 4;
    private static final int FS_QUOTA_PDQ_ENFD = 1 << 5;

    // struct fs_disk_quota, whose sizes are in basic blocks
    private static final int DISK_QUOTA_BYTES = 112;
    private static final byte FS_DQUOT_VERSION = 1;
    private static final byte FS_PROJ_QUOTA = 1 << 1;
    private static final short FS_DQ_BHARD = 1 << 3;
    private static final int D_BLK_HARDLIMIT = 8;
    private static final int D_BLK_SOFTLIMIT = 16;
    private static final int D_INO_HARDLIMIT = 24;
    private static final int D_INO_SOFTLIMIT = 32;
    private static final int D_BCOUNT = 40;
    private static final int D_ICOUNT = 48;
    private static final long BASIC_BLOCK_BYTES = 512;
    private static final long MOST_BLOCKS = Long.MAX_VALUE / BASIC_BLOCK_BYTES;

    /** No quota is on or the kernel lacks the call; the file system has no projects; a seccomp profile forbids it. */
    private static final Set<Errno> WITHOUT_QUOTAS = EnumSet.of(Errno.ENOSYS, Errno.EINVAL, Errno.EPERM);

    static {
        Libc.bind(Quotactl.class);
    }

    /** Whether the file system counts what projects use, and whether it holds them to their limits. */
    record State(boolean accounts, boolean enforces) {}

    private Quotactl() {}

    private static native NativeLong syscall(
            NativeLong number, NativeLong fd, NativeLong command, NativeLong id, byte[] structure);

    static State state(Path folder) throws KernelException {
        byte[] statv = new byte[STATV_BYTES];
        fields(statv).put(FS_QSTATV_VERSION1);
        try {
            call("read the state of the quotas", folder, Q_XGETQSTATV, 0, statv);
        } catch (KernelException e) {
            if (WITHOUT_QUOTAS.contains(e.errno())) {
                return new State(false, false);
            }
            throw e;
        }
        int flags = fields(statv).getShort(QS_FLAGS);
        return new State((flags & FS_QUOTA_PDQ_ACCT) != 0, (flags & FS_QUOTA_PDQ_ENFD) != 0);
    }

    static ProjectQuota quota(Path folder, int project) throws KernelException {
        byte[] answer = new byte[DISK_QUOTA_BYTES];
        try {
            call("read the quota of project " + project, folder, Q_XGETQUOTA, project, answer);
        } catch (KernelException e) {
            e.rethrowUnless(Errno.ENOENT); // XFS says so where ext4 gives zeros
            return ProjectQuota.UNUSED;
        }
        ByteBuffer quota = fields(answer);
        return new ProjectQuota(
                bytes(quota.getLong(D_BCOUNT)),
                bytes(quota.getLong(D_BLK_HARDLIMIT)),
                IntStream.of(D_BLK_HARDLIMIT, D_BLK_SOFTLIMIT, D_INO_HARDLIMIT, D_INO_SOFTLIMIT, D_BCOUNT, D_ICOUNT)
                        .anyMatch(field -> quota.getLong(field) != 0));
    }

    static void setHardLimit(Path folder, int project, Bytes limit) throws KernelException {
        long blocksRoundedUp = -Math.floorDiv(-limit.value(), BASIC_BLOCK_BYTES);
        byte[] quota = new byte[DISK_QUOTA_BYTES];
        fields(quota)
                .put(FS_DQUOT_VERSION)
                .put(FS_PROJ_QUOTA)
                .putShort(FS_DQ_BHARD)
                .putInt(project)
                .putLong(D_BLK_HARDLIMIT, Math.min(blocksRoundedUp, MOST_BLOCKS));
        call("set the limit of project " + project, folder, Q_XSETQLIM, project, quota);
    }

    private static Bytes bytes(long blocks) {
        return new Bytes(Math.min(blocks, MOST_BLOCKS) * BASIC_BLOCK_BYTES);
    }

    private static ByteBuffer fields(byte[] structure) {
        return ByteBuffer.wrap(structure).order(ByteOrder.nativeOrder());
    }

    private static void call(String attempt, Path folder, int command, int project, byte[] structure)
            throws KernelException {
        try (Descriptor open = Descriptor.openForReading(folder)) {
            Libc.call(
                    attempt + " on the file system of " + folder,
                    () -> syscall(
                                    new NativeLong(SYS_QUOTACTL_FD),
                                    new NativeLong(open.number()),
                                    new NativeLong((command << 8) | PRJQUOTA),
                                    new NativeLong(project),
                                    structure)
                            .longValue());
        }
    }
}
