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
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** posix_spawn. Unlike ProcessBuilder it passes any descriptor, starts a session, and needs no thread per child. */
final class Spawner {
    private static final short SETSIGDEF = 0x04;
    private static final short SETSIGMASK = 0x08;
    private static final short SETSID = 0x80;
    private static final int O_RDWR = 2;
    private static final int STDERR = 2;
    private static final int SIGSET_BYTES = 128;
    // The two structures are opaque: 336 and 80 bytes in 64-bit glibc and musl.
    private static final int STRUCT_BYTES = 1024;
    private static final int DESCRIPTORS_OPENED_MEANWHILE = 256;

    static {
        Libc.bind(Spawner.class);
    }

    private final Optional<Function> addChdir;
    private final Optional<Function> addCloseFrom;

    /** The two functions came with glibc 2.29 and 2.34, later than most systems that still run cgroup v1. */
    Spawner(Optional<Function> addChdir, Optional<Function> addCloseFrom) {
        this.addChdir = addChdir;
        this.addCloseFrom = addCloseFrom;
    }

    static Spawner forThisLibc() {
        return new Spawner(
                Libc.extension("posix_spawn_file_actions_addchdir_np"),
                Libc.extension("posix_spawn_file_actions_addclosefrom_np"));
    }

    private static native int posix_spawn(
            int[] pid, byte[] path, Pointer actions, Pointer attributes, Pointer argv, Pointer envp);

    private static native int posix_spawnattr_init(Pointer attributes);

    private static native int posix_spawnattr_destroy(Pointer attributes);

    private static native int posix_spawnattr_setflags(Pointer attributes, short flags);

    private static native int posix_spawnattr_setsigmask(Pointer attributes, byte[] signals);

    private static native int posix_spawnattr_setsigdefault(Pointer attributes, byte[] signals);

    private static native int posix_spawn_file_actions_init(Pointer actions);

    private static native int posix_spawn_file_actions_destroy(Pointer actions);

    private static native int posix_spawn_file_actions_adddup2(Pointer actions, int from, int to);

    private static native int posix_spawn_file_actions_addclose(Pointer actions, int fd);

    private static native int posix_spawn_file_actions_addopen(
            Pointer actions, int fd, byte[] path, int flags, int mode);

    int spawn(List<String> command, Map<String, String> env, Map<Integer, Descriptor> fds) throws KernelException {
        List<String> argv = addChdir.isPresent()
                ? command
                : Stream.concat(Stream.of("/bin/sh", "-c", "cd / && exec \"$@\"", "sh"), command.stream())
                        .toList();
        List<Descriptor> copies = new ArrayList<>();
        try (Memory arguments = stringArray(argv);
                Memory environment = stringArray(assignments(env));
                Memory attributes = new Memory(STRUCT_BYTES);
                Memory actions = new Memory(STRUCT_BYTES)) {
            check(posix_spawnattr_init(attributes));
            check(posix_spawn_file_actions_init(actions));
            try {
                detach(attributes);
                arrangeDescriptors(actions, fds, copies);
                if (addChdir.isPresent()) {
                    check(addChdir.get().invokeInt(new Object[] {actions, "/"}));
                }
                int[] pid = new int[1];
                int error = posix_spawn(pid, Libc.cString(argv.get(0)), actions, attributes, arguments, environment);
                if (error != 0) {
                    throw new KernelException(error, "start " + command.get(0));
                }
                return pid[0];
            } finally {
                posix_spawn_file_actions_destroy(actions);
                posix_spawnattr_destroy(attributes);
                copies.forEach(Descriptor::close);
            }
        }
    }

    private static void detach(Pointer attributes) throws KernelException {
        // Not sigfillset, which leaves out glibc's own two signals; posix_spawn would then leave those ignored.
        byte[] all = new byte[SIGSET_BYTES];
        Arrays.fill(all, (byte) -1);
        check(posix_spawnattr_setsigdefault(attributes, all));
        check(posix_spawnattr_setsigmask(attributes, new byte[SIGSET_BYTES]));
        check(posix_spawnattr_setflags(attributes, (short) (SETSIGDEF | SETSIGMASK | SETSID)));
    }

    private void arrangeDescriptors(Pointer actions, Map<Integer, Descriptor> fds, List<Descriptor> copies)
            throws KernelException {
        int firstUnused = fds.keySet().stream().reduce(STDERR, Math::max) + 1;
        for (int target = 0; target < firstUnused; target++) {
            Descriptor source = fds.get(target);
            if (source != null) {
                // A copy above all targets cannot be overwritten by an earlier action.
                Descriptor copy = source.duplicate(firstUnused);
                copies.add(copy);
                check(posix_spawn_file_actions_adddup2(actions, copy.number(), target));
            } else if (target <= STDERR) {
                check(posix_spawn_file_actions_addopen(actions, target, Libc.cString("/dev/null"), O_RDWR, 0));
            } else {
                check(posix_spawn_file_actions_addclose(actions, target));
            }
        }
        // The JVM opens its files and sockets without close-on-exec.
        if (addCloseFrom.isPresent()) {
            check(addCloseFrom.get().invokeInt(new Object[] {actions, firstUnused}));
            return;
        }
        int last = highestOpenDescriptor() + DESCRIPTORS_OPENED_MEANWHILE;
        for (int fd = firstUnused; fd <= last; fd++) {
            int error = posix_spawn_file_actions_addclose(actions, fd);
            if (Errno.of(error) == Errno.EBADF) {
                return; // Past the limit on open files.
            }
            check(error);
        }
    }

    private static int highestOpenDescriptor() throws KernelException {
        try (Stream<Path> open = Files.list(Path.of("/proc/self/fd"))) {
            return open.map(fd -> Integer.parseInt(fd.getFileName().toString())).reduce(STDERR, Math::max);
        } catch (IOException e) {
            throw new KernelException(Errno.EIO, "list /proc/self/fd").because(e.toString());
        }
    }

    private static List<String> assignments(Map<String, String> env) {
        return env.entrySet().stream()
                .map(variable -> variable.getKey() + "=" + variable.getValue())
                .toList();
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
