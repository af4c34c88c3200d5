package io.cglet.cgroupfs.process;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.sun.jna.NativeLong;
import com.sun.jna.Pointer;
import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.linux.Libc;
import io.cglet.cgroupfs.mounts.MountLayout;
import io.cglet.cgroupfs.mounts.MountTree;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.regex.Pattern;

/**
 * Makes mount namespaces, and starts processes in them. A thread can have one of its own, which its children inherit, so
 * each call has a thread that ends with it. Blocks, and takes CAP_SYS_ADMIN.
 */
public final class MountNamespaces {
    private static final int CLONE_FS = 0x200;
    private static final int CLONE_NEWNS = 0x20000;
    private static final int OPEN_TREE = 428;
    private static final int MOVE_MOUNT = 429;
    private static final int OPEN_TREE_CLONE = 1;
    private static final int MOVE_MOUNT_F_EMPTY_PATH = 4;
    private static final int AT_FDCWD = -100;
    private static final long MS_BIND = 0x1000;
    private static final long MS_SLAVE = 0x80000;
    private static final Pattern SHARED_ROOT = Pattern.compile("(?m)^(\\S+ ){4}/ \\S+ shared:");

    static {
        Libc.bind(MountNamespaces.class);
    }

    public interface Start {
        ProcessId run() throws IOException;
    }

    private interface Work<T> {
        T run() throws IOException;
    }

    private MountNamespaces() {}

    private static native int unshare(int flags);

    private static native int setns(int fd, int type);

    /** For open_tree and move_mount, which the C library has had only since glibc 2.36. */
    private static native int syscall(int number, int folder, byte[] path, int flagsOrFolder, byte[] target, int flags);

    private static native int mount(byte[] source, byte[] target, Pointer type, NativeLong flags, Pointer options);

    /** Whether mounts made in this namespace and in a copy of it would each appear in the other, as under systemd. */
    public static boolean propagates() throws IOException {
        return SHARED_ROOT
                .matcher(Files.readString(Path.of("/proc/self/mountinfo"), ISO_8859_1))
                .find();
    }

    /** In a copy of this namespace in which one file covers another. That one's folder must be a mount point. */
    public static ProcessId withBind(Path source, Path target, Start start) throws IOException {
        return onOwnThread(() -> {
            Libc.call("make a mount namespace", () -> unshare(CLONE_NEWNS));
            // Or the bind mount would propagate to the machine.
            mount(source, target.resolve("..").normalize(), MS_SLAVE);
            mount(source, target, MS_BIND);
            return start.run();
        });
    }

    /**
     * A namespace that no process is in yet. The caller closes it.
     *
     * @param stage an empty folder, which stays so
     */
    public static MountNamespace create(MountLayout layout, Path stage) throws IOException {
        return onOwnThread(() -> {
            Libc.call("make a mount namespace", () -> unshare(CLONE_NEWNS));
            try (Descriptor root = MountTree.build(layout, stage);
                    Descriptor mounts = Descriptor.openForReading(Path.of("/proc/thread-self/ns/mnt"))) {
                return new MountNamespace(root.duplicate(0), mounts.duplicate(0), Optional.empty());
            }
        });
    }

    /** In the namespace of a process. */
    public static ProcessId beside(ProcessInfo process, Start start) throws IOException {
        try (Descriptor namespace = Descriptor.openForReading(process.file("ns/mnt"))) {
            if (!ProcStat.isAlive(process.id())) {
                throw new KernelException(Errno.ESRCH, "enter a mount namespace");
            }
            return onOwnThread(() -> {
                Libc.call("enter a mount namespace", () -> unshare(CLONE_FS));
                Libc.call("enter a mount namespace", () -> setns(namespace.number(), CLONE_NEWNS));
                return start.run();
            });
        }
    }

    /**
     * Covers a file of a namespace that is in use with one of this namespace, which that one need not see. Its mounts beside
     * that file no longer propagate to the machine. Needs Linux 5.2.
     */
    public static void cover(MountNamespace namespace, Path source, Path target) throws IOException {
        byte[] from = Libc.cString(source.toString());
        byte[] onto = Libc.cString(target.toString());
        String attempt = "mount on " + target;
        try (Descriptor tree = Descriptor.adopt(
                Libc.call(
                        attempt,
                        () -> syscall(
                                OPEN_TREE, AT_FDCWD, from, OPEN_TREE_CLONE | Descriptor.CLOSE_ON_EXEC, new byte[1], 0)),
                source.toString())) {
            onOwnThread(() -> {
                Libc.call("enter a mount namespace", () -> unshare(CLONE_FS));
                Libc.call(
                        "enter a mount namespace",
                        () -> setns(namespace.mounts().number(), CLONE_NEWNS));
                makeSlave(
                        Files.isSymbolicLink(target)
                                ? target.resolveSibling(".").toRealPath()
                                : target.toRealPath());
                return Libc.call(
                        attempt,
                        () -> syscall(MOVE_MOUNT, tree.number(), new byte[1], AT_FDCWD, onto, MOVE_MOUNT_F_EMPTY_PATH));
            });
        }
    }

    /** The mount that has this path. Otherwise what is mounted there would propagate to the machine. */
    private static void makeSlave(Path path) throws KernelException {
        try {
            mount(path, path, MS_SLAVE);
        } catch (KernelException e) {
            Path parent = path.getParent();
            if (e.errno() != Errno.EINVAL || parent == null) {
                throw e;
            }
            makeSlave(parent);
        }
    }

    private static void mount(Path source, Path target, long flags) throws KernelException {
        byte[] from = Libc.cString(source.toString());
        byte[] onto = Libc.cString(target.toString());
        Libc.call("mount on " + target, () -> mount(from, onto, Pointer.NULL, new NativeLong(flags), Pointer.NULL));
    }

    private static <T> T onOwnThread(Work<T> work) throws IOException {
        CompletableFuture<T> result = new CompletableFuture<>();
        Runnable task = () -> {
            try {
                result.complete(work.run());
            } catch (IOException | RuntimeException | Error e) {
                result.completeExceptionally(e);
            }
        };
        try {
            new Thread(task, "cglet-spawn").start();
        } catch (OutOfMemoryError noPid) {
            throw new KernelException(Errno.EAGAIN, "start a thread");
        }
        try {
            return result.join();
        } catch (CompletionException e) {
            if (e.getCause() instanceof IOException failure) {
                throw failure;
            }
            throw e;
        }
    }
}
