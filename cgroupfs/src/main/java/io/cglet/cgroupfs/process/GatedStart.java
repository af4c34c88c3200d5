package io.cglet.cgroupfs.process;

import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.linux.Libc;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Starts a program as the caller would have, and holds the new process before its exec, so that it can be placed first.
 * The child waits in posix_spawn, where it opens a FIFO that has no writer yet. A shell at the gate would be simpler, but
 * would change the environment and the signal mask.
 */
final class GatedStart {
    private static final long POLL_NANOS = 1_000_000;

    static {
        Libc.bind(GatedStart.class);
    }

    private GatedStart() {}

    private static native int mkfifo(byte[] path, int mode);

    /** Returns the pid of a child that has executed the program, or that a signal has ended first. */
    static int start(Program program, Caller caller, BeforeExec beforeExec) throws IOException {
        try (Descriptor gate = namelessFifo();
                PosixSpawn spawn = caller.newSpawn()) {
            spawn.addCloseAllBut(fd -> caller.passed(fd) || fd == gate.number());
            int spare = IntStream.iterate(0, fd -> fd + 1)
                    .filter(fd -> !caller.passed(fd) && fd != gate.number())
                    .findFirst()
                    .orElseThrow();
            spawn.addOpen(spare, gate.asPath().toString(), PosixSpawn.O_RDONLY);
            spawn.addClose(spare);

            Set<Integer> earlier = childrenBeforeExec().collect(Collectors.toSet());
            FutureTask<Integer> exec =
                    new FutureTask<>(() -> spawn.start(program.file(), program.argv(), caller.environment()));
            new Thread(exec, "cglet-spawn").start();
            int pid = awaitChild(earlier, exec);
            try {
                beforeExec.prepare(pid);
                // For reading too, so that it does not wait for a child that has been killed.
                FileChannel writer = FileChannel.open(gate.asPath(), StandardOpenOption.READ, StandardOpenOption.WRITE);
                try (writer) {
                    awaitExec(pid, exec);
                }
            } catch (IOException | RuntimeException e) {
                Children.kill(pid, Signal.KILL);
                awaitExec(pid, exec);
                throw e;
            }
            return result(exec, errno -> new ExecFailure(program.argv().get(0), errno));
        }
    }

    private static Descriptor namelessFifo() throws IOException {
        Path path = Path.of(
                System.getProperty("java.io.tmpdir"), "cglet-gate-" + OwnSignals.pid() + "-" + System.nanoTime());
        byte[] name = Libc.cString(path.toString());
        try {
            Libc.call("create " + path, () -> mkfifo(name, 0600));
        } catch (KernelException e) {
            throw e.because("name a writable folder with CGLET_JAVA_OPTS=-Djava.io.tmpdir=DIR");
        }
        try {
            return Descriptor.pin(path);
        } finally {
            Files.delete(path);
        }
    }

    /** Other children may appear too, since PID 1 adopts orphans. Until its exec, ours runs this JVM's executable. */
    private static Stream<Integer> childrenBeforeExec() {
        return ProcessHandle.current()
                .children()
                .map(child -> (int) child.pid())
                .filter(GatedStart::isBeforeExec);
    }

    private static boolean isBeforeExec(int pid) {
        try {
            return Files.isSameFile(Path.of("/proc/" + pid + "/exe"), Path.of("/proc/self/exe"));
        } catch (IOException goneOrAnothers) {
            return false;
        }
    }

    private static int awaitChild(Set<Integer> earlier, FutureTask<Integer> exec) throws IOException {
        while (!exec.isDone()) {
            LockSupport.parkNanos(POLL_NANOS);
            Optional<Integer> child =
                    childrenBeforeExec().filter(pid -> !earlier.contains(pid)).findFirst();
            if (child.isPresent()) {
                return child.get();
            }
        }
        result(exec, errno -> new KernelException(errno, "create a process for the command"));
        throw new IOException("the process for the command was killed before it could start");
    }

    /** The JVM cannot stop while one of its threads waits in vfork, so a Ctrl-Z is put off until after the exec. */
    private static void awaitExec(int pid, FutureTask<Integer> exec) {
        boolean stopped = false;
        while (!exec.isDone()) {
            LockSupport.parkNanos(POLL_NANOS);
            // One that has stopped just after its exec has to stay so, though the spawn may not have returned yet.
            if (!exec.isDone()
                    && ProcStat.of(pid).filter(stat -> stat.state() == 'T').isPresent()
                    && isBeforeExec(pid)) {
                stopped = true;
                Children.kill(pid, Signal.CONT);
            }
        }
        if (stopped) {
            Children.kill(pid, Signal.TSTP);
        }
    }

    private static int result(FutureTask<Integer> done, Function<Errno, IOException> failure) throws IOException {
        try {
            return done.get();
        } catch (ExecutionException | InterruptedException e) {
            if (e.getCause() instanceof KernelException refused) {
                throw failure.apply(refused.errno());
            }
            throw new IllegalStateException(e);
        }
    }
}
