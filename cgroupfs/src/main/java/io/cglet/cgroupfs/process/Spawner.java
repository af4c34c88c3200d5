package io.cglet.cgroupfs.process;

import com.sun.jna.Function;
import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.linux.Libc;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Starts a detached child. Unlike ProcessBuilder it passes any descriptor, starts a session, and needs no thread. */
final class Spawner {
    private static final int STDERR = 2;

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

    int spawn(List<String> command, Map<String, String> env, Map<Integer, Descriptor> fds) throws KernelException {
        List<String> argv = addChdir.isPresent()
                ? command
                : Stream.concat(Stream.of("/bin/sh", "-c", "cd / && exec \"$@\"", "sh"), command.stream())
                        .toList();
        List<Descriptor> copies = new ArrayList<>();
        try (PosixSpawn spawn = new PosixSpawn(SignalSet.EMPTY, SignalSet.EMPTY)) {
            spawn.inNewSession();
            arrangeDescriptors(spawn, fds, copies);
            if (addChdir.isPresent()) {
                spawn.add(addChdir.get(), "/");
            }
            return spawn.start(argv.get(0), argv, assignments(env));
        } finally {
            copies.forEach(Descriptor::close);
        }
    }

    private void arrangeDescriptors(PosixSpawn spawn, Map<Integer, Descriptor> fds, List<Descriptor> copies)
            throws KernelException {
        int firstUnused = fds.keySet().stream().reduce(STDERR, Math::max) + 1;
        for (int target = 0; target < firstUnused; target++) {
            Descriptor source = fds.get(target);
            if (source != null) {
                // A copy above all targets cannot be overwritten by an earlier action.
                Descriptor copy = source.duplicate(firstUnused);
                copies.add(copy);
                spawn.addDup2(copy, target);
            } else if (target <= STDERR) {
                spawn.addOpen(target, "/dev/null", PosixSpawn.O_RDWR);
            } else {
                spawn.addClose(target);
            }
        }
        if (addCloseFrom.isPresent()) {
            spawn.add(addCloseFrom.get(), firstUnused);
        } else {
            spawn.addCloseAllBut(fd -> fd < firstUnused);
        }
    }

    private static List<String> assignments(Map<String, String> env) {
        return env.entrySet().stream()
                .map(variable -> variable.getKey() + "=" + variable.getValue())
                .toList();
    }
}
