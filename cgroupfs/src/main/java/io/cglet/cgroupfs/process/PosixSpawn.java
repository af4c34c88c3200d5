package io.cglet.cgroupfs.process;

import com.sun.jna.Function;
import com.sun.jna.Memory;
import com.sun.jna.Native;
import com.sun.jna.Pointer;
import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.linux.Libc;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.stream.Stream;

/** One call of posix_spawn. The child carries out the actions on descriptors in the order in which they are added. */
final class PosixSpawn implements AutoCloseable {
    static final int O_RDONLY = 0;
    static final int O_RDWR = 2;

    private static final short SETSIGDEF = 0x04;
    private static final short SETSIGMASK = 0x08;
    private static final short SETSID = 0x80;
    // The two structures are opaque: 336 and 80 bytes in 64-bit glibc and musl.
    private static final int STRUCT_BYTES = 1024;
    private static final int DESCRIPTORS_OPENED_MEANWHILE = 256;

    static {
        Libc.bind(PosixSpawn.class);
    }

    private final Memory attributes = new Memory(STRUCT_BYTES);
    private final Memory actions = new Memory(STRUCT_BYTES);

    /** @param ignored those that stay ignored, if this process ignores them; all others get their default action */
    PosixSpawn(SignalSet blocked, SignalSet ignored) throws KernelException {
        check(posix_spawnattr_init(attributes));
        check(posix_spawn_file_actions_init(actions));
        // This includes glibc's own two signals, which posix_spawn would otherwise leave ignored.
        check(posix_spawnattr_setsigdefault(attributes, ignored.complement().asSigset()));
        check(posix_spawnattr_setsigmask(attributes, blocked.asSigset()));
        check(posix_spawnattr_setflags(attributes, (short) (SETSIGDEF | SETSIGMASK)));
    }

    private static native int posix_spawn(
            int[] pid, byte[] path, Pointer actions, Pointer attributes, Pointer argv, Pointer envp);

    private static native int posix_spawnattr_init(Pointer attributes);

    private static native int posix_spawnattr_destroy(Pointer attributes);

    private static native int posix_spawnattr_setflags(Pointer attributes, short flags);

    private static native int posix_spawnattr_setsigmask(Pointer attributes, long[] signals);

    private static native int posix_spawnattr_setsigdefault(Pointer attributes, long[] signals);

    private static native int posix_spawn_file_actions_init(Pointer actions);

    private static native int posix_spawn_file_actions_destroy(Pointer actions);

    private static native int posix_spawn_file_actions_adddup2(Pointer actions, int from, int to);

    private static native int posix_spawn_file_actions_addclose(Pointer actions, int fd);

    private static native int posix_spawn_file_actions_addopen(
            Pointer actions, int fd, byte[] path, int flags, int mode);

    void inNewSession() throws KernelException {
        check(posix_spawnattr_setflags(attributes, (short) (SETSIGDEF | SETSIGMASK | SETSID)));
    }

    void addDup2(Descriptor from, int to) throws KernelException {
        check(posix_spawn_file_actions_adddup2(actions, from.number(), to));
    }

    void addOpen(int fd, String path, int flags) throws KernelException {
        check(posix_spawn_file_actions_addopen(actions, fd, Libc.cString(path), flags, 0));
    }

    void addClose(int fd) throws KernelException {
        check(posix_spawn_file_actions_addclose(actions, fd));
    }

    /** The JVM opens its files and sockets without close-on-exec. */
    void addCloseAllBut(IntPredicate kept) throws KernelException {
        int last = highestOpenDescriptor() + DESCRIPTORS_OPENED_MEANWHILE;
        for (int fd = 0; fd <= last; fd++) {
            int error = kept.test(fd) ? 0 : posix_spawn_file_actions_addclose(actions, fd);
            if (Errno.of(error) == Errno.EBADF) {
                return; // Past the limit on open files.
            }
            check(error);
        }
    }

    /** Adds an action that only some C libraries have. */
    void add(Function action, Object argument) throws KernelException {
        check(action.invokeInt(new Object[] {actions, argument}));
    }

    /** Returns the child's pid once it has executed the file. All text is encoded by {@link OsStrings}. */
    int start(String file, List<String> argv, List<String> assignments) throws KernelException {
        try (Memory arguments = stringArray(argv);
                Memory environment = stringArray(assignments)) {
            int[] pid = new int[1];
            int error = posix_spawn(pid, OsStrings.encode(file + '\0'), actions, attributes, arguments, environment);
            if (error != 0) {
                throw new KernelException(error, "start " + file);
            }
            return pid[0];
        }
    }

    @Override
    public void close() {
        posix_spawn_file_actions_destroy(actions);
        posix_spawnattr_destroy(attributes);
        actions.close();
        attributes.close();
    }

    private static int highestOpenDescriptor() throws KernelException {
        try (Stream<Path> open = Files.list(Path.of("/proc/self/fd"))) {
            return open.map(fd -> Integer.parseInt(fd.getFileName().toString())).reduce(0, Math::max);
        } catch (IOException e) {
            throw new KernelException(Errno.EIO, "list /proc/self/fd").because(e.toString());
        }
    }

    /** One block: the pointers, a closing null pointer, then the strings. */
    private static Memory stringArray(List<String> strings) throws KernelException {
        List<byte[]> encoded = new ArrayList<>();
        for (String string : strings) {
            if (string.indexOf('\0') >= 0) {
                throw new KernelException(Errno.EINVAL, "pass text with a NUL character to the kernel");
            }
            encoded.add(OsStrings.encode(string + '\0'));
        }
        long next = (strings.size() + 1L) * Native.POINTER_SIZE;
        Memory block =
                new Memory(next + encoded.stream().mapToLong(s -> s.length).sum());
        block.clear();
        for (int i = 0; i < encoded.size(); i++) {
            byte[] string = encoded.get(i);
            block.write(next, string, 0, string.length);
            block.setPointer((long) i * Native.POINTER_SIZE, block.share(next));
            next += string.length;
        }
        return block;
    }

    private static void check(int error) throws KernelException {
        if (error != 0) {
            throw new KernelException(error, "prepare a new process");
        }
    }
}
