package io.cglet.cgroupfs.mounts;

import com.sun.jna.NativeLong;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.linux.Libc;
import java.nio.file.Path;
import java.util.Map;

/** mount(2), in the calling thread's mount namespace. */
final class MountCalls {
    static final long MS_RDONLY = 0x1;
    static final long MS_REMOUNT = 0x20;
    static final long MS_BIND = 0x1000;
    static final long MS_MOVE = 0x2000;
    static final long MS_REC = 0x4000;
    static final long MS_UNBINDABLE = 0x20000;
    static final long MS_PRIVATE = 0x40000;
    static final long MS_SLAVE = 0x80000;

    /** What a remount clears unless it is repeated, which a user namespace may not do at all. */
    private static final Map<String, Long> RESTRICTIONS =
            Map.of("nosuid", 0x2L, "nodev", 0x4L, "noexec", 0x8L, "nosymfollow", 0x100L);

    static {
        Libc.bind(MountCalls.class);
    }

    private MountCalls() {}

    private static native int mount(byte[] source, byte[] target, byte[] type, NativeLong flags, byte[] options);

    static void call(String source, Path target, String type, long flags, String options) throws KernelException {
        byte[] from = Libc.cString(source);
        byte[] onto = Libc.cString(target.toString());
        byte[] kind = Libc.cString(type);
        byte[] data = Libc.cString(options);
        Libc.call("mount " + source + " on " + target, () -> mount(from, onto, kind, new NativeLong(flags), data));
    }

    /** With the mounts below the source. */
    static void bind(Path source, Path target) throws KernelException {
        call(source.toString(), target, "", MS_BIND | MS_REC, "");
    }

    static void setPropagation(Path point, long flags) throws KernelException {
        call("none", point, "", flags, "");
    }

    /** This mount alone, and not the file system that it shows. */
    static void makeReadOnly(Mount mount) throws KernelException {
        long flags = mount.flags().stream()
                .mapToLong(flag -> RESTRICTIONS.getOrDefault(flag, 0L))
                .sum();
        call("none", Path.of(mount.point()), "", MS_REMOUNT | MS_BIND | MS_RDONLY | flags, "");
    }
}
