package io.cglet.cgroupfs.process;

import com.sun.jna.NativeLong;
import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.linux.Libc;
import io.cglet.cgroupfs.watch.Watch;
import io.cglet.cgroupfs.watch.Watcher;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import jnr.posix.POSIX;

/** Starts, signals and watches processes. Thread-safe. */
public final class Processes {
    static final int WNOHANG = 1;
    private static final int CPU_MASK_BYTES = 1024;

    // Children belong to the JVM, not to one instance.
    private static final Set<ProcessId> UNREAPED = ConcurrentHashMap.newKeySet();

    static {
        Libc.bind(Processes.class);
    }

    private final Watcher watcher;

    public Processes(Watcher watcher) {
        this.watcher = watcher;
    }

    // Not jnr-posix's: loading that library at the first exit would hold up the watcher's thread, and so every event.
    static native int waitpid(int pid, int[] status, int options);

    private static native int sched_setaffinity(int pid, NativeLong bytes, byte[] mask);

    /**
     * Lets a child run on every CPU of its cpuset. It has inherited the agent's affinity, such as systemd's CPUAffinity=,
     * and since Linux 6.2 would keep to that within any cpuset.
     */
    public void resetAffinity(ProcessId child) {
        byte[] all = new byte[CPU_MASK_BYTES];
        Arrays.fill(all, (byte) -1);
        // It fails only if the child has ended, or under a seccomp profile, which then has the last word.
        sched_setaffinity(child.pid(), new NativeLong(all.length), all);
    }

    /**
     * Starts a program in a new session, in the folder {@code /}, with every signal unblocked and at its default. It
     * has exactly this environment and these descriptors, which stay the caller's to close; 0, 1 and 2 default to
     * /dev/null. Pass the result to {@link #onExit}, or the child will remain as a zombie when it ends. Arguments and
     * variables are encoded by {@link OsStrings}.
     */
    public ProcessId spawn(List<String> argv, Map<String, String> env, Map<Integer, Descriptor> fds)
            throws KernelException {
        return start(argv, env, fds);
    }

    static ProcessId start(List<String> argv, Map<String, String> env, Map<Integer, Descriptor> fds)
            throws KernelException {
        if (argv.isEmpty() || !argv.get(0).startsWith("/")) {
            throw new IllegalArgumentException("a command must start with an absolute path");
        }
        int pid = Spawner.forThisLibc().spawn(argv, env, fds);
        // An ended child stays in /proc until it is reaped, unless whoever started the JVM left SIGCHLD ignored.
        ProcessId child =
                new ProcessId(pid, ProcStat.of(pid).map(ProcStat::startTicks).orElse(0L));
        UNREAPED.add(child);
        return child;
    }

    /** The process that has this pid now, which may be a zombie. */
    public Optional<ProcessId> identify(int pid) {
        return ProcStat.of(pid).map(stat -> new ProcessId(pid, stat.startTicks()));
    }

    /** False for a zombie. */
    public boolean isAlive(ProcessId process) {
        return ProcStat.isAlive(process);
    }

    /** True once the process cannot go on: SIGKILL is pending, it is exiting, or it is gone. */
    public boolean isBeingKilled(ProcessId process) {
        // In the order in which a kill proceeds, so that one under way cannot slip between the two reads.
        return ProcStat.read(process.pid(), "status")
                        .map(Processes::hasPendingKill)
                        .orElse(true)
                || ProcStat.of(process).map(ProcStat::isTerminating).orElse(true);
    }

    private static boolean hasPendingKill(String status) {
        // Not lines(), which also breaks at a carriage return. The kernel leaves one in a process's name as it is.
        return Arrays.stream(status.split("\n", -1))
                .filter(line -> line.startsWith("SigPnd:") || line.startsWith("ShdPnd:"))
                .map(line -> Long.parseUnsignedLong(line.substring(line.indexOf('\t') + 1), 16))
                .anyMatch(pending -> (pending & (1L << (Signal.KILL.number() - 1))) != 0);
    }

    /** Does nothing if the process is gone. */
    public void signal(ProcessId process, Signal signal) throws KernelException {
        Optional<Descriptor> opened = Pidfd.open(process);
        if (opened.isEmpty()) {
            killIfPresent(process, process.pid(), signal);
            return;
        }
        try (Descriptor pidfd = opened.get()) {
            Pidfd.send(pidfd, signal);
        } catch (KernelException e) {
            if (e.errno() != Errno.ESRCH) {
                // A seccomp profile may allow the one call and not the other. A true refusal is repeated here.
                killIfPresent(process, process.pid(), signal);
            }
        }
    }

    /** Signals the process group that this process leads. Does nothing once the leader has been reaped. */
    public void signalGroup(ProcessId leader, Signal signal) throws KernelException {
        if (leader.pid() == 1) {
            // To kill(2), -1 is not a group but every process.
            signal(leader, signal);
        } else {
            // The kernel reuses no pid while its group has members, so the check on the leader covers the group.
            killIfPresent(leader, -leader.pid(), signal);
        }
    }

    static void killIfPresent(ProcessId process, int target, Signal signal) throws KernelException {
        if (ProcStat.of(process).isEmpty()) {
            return;
        }
        POSIX posix = Libc.posix();
        // Checked again, because the first use of that library takes long enough for the process to go.
        if (ProcStat.of(process).isPresent() && posix.kill(target, signal.number()) != 0) {
            int error = posix.errno();
            if (Errno.of(error) != Errno.ESRCH) {
                throw new KernelException(error, "send " + signal + " to process " + process.pid());
            }
        }
    }

    /**
     * Calls back once, on the watcher's thread, when any process has ended, even if it already has. A child from
     * {@link #spawn} is reaped, also if the watch was closed meanwhile, and the watch that reaps it gets its status.
     */
    public Watch onExit(ProcessId process, Consumer<Optional<ExitStatus>> callback) {
        if (!UNREAPED.contains(process)) {
            return ExitWatch.start(watcher, process, Pidfd.open(process), () -> callback.accept(Optional.empty()));
        }
        AtomicBoolean wanted = new AtomicBoolean(true);
        ExitWatch.start(watcher, process, Pidfd.open(process), () -> {
            Optional<ExitStatus> status = reap(process);
            if (wanted.get()) {
                callback.accept(status);
            }
        });
        return () -> wanted.set(false);
    }

    static Optional<ExitStatus> reap(ProcessId child) {
        int[] status = new int[1];
        if (!UNREAPED.remove(child) || waitpid(child.pid(), status, WNOHANG) != child.pid()) {
            return Optional.empty();
        }
        return Optional.of(ExitStatus.ofWaitStatus(status[0]));
    }

    /** Fails with EACCES when the value is below the process's floor and we lack CAP_SYS_RESOURCE. */
    public void setOomScoreAdj(int pid, int value) throws KernelException {
        try (Descriptor file = Descriptor.openForWriting(Path.of("/proc/" + pid + "/oom_score_adj"))) {
            file.write(Integer.toString(value));
        } catch (KernelException e) {
            throw e.errno() == Errno.EACCES ? e.because("setting it to " + value + " needs CAP_SYS_RESOURCE") : e;
        }
    }
}
