package io.cglet.cgroupfs.process;

import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.linux.Libc;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A command that runs in this process's place, as far as a child can: it shares the process group and the terminal, it
 * gets the signals that are sent to this process, and this process stops when it does. Every thread of the JVM must
 * have been started with all signals blocked.
 */
public final class ForegroundChild {
    private static final int WUNTRACED = 2;
    private static final int STOPPED = 0x7f;
    private static final SignalSet RELAYED = SignalSet.APPLICATION.minus(SignalSet.of(Signal.CHLD));

    /** Continues process $2 once process $1 is no longer stopped. It ends with $2. */
    private static final String WAKER = """
            while sleep 1; do
              read -r stat <"/proc/$1/stat" || stat=
              case ${stat##*) } in T*) kill -s 0 "$2" ;; *) kill -s CONT "$2" ;; esac || exit
            done""";

    static {
        Libc.bind(ForegroundChild.class);
    }

    private final GroupWitness witness;
    private final int pid;
    private int lastWakerPid = -1;

    private ForegroundChild(GroupWitness witness, int pid) {
        this.witness = witness;
        this.pid = pid;
    }

    private static native int getpgid(int pid);

    /**
     * Runs the program to its end.
     *
     * @throws ExecFailure if it could not be executed
     */
    public static ExitStatus run(Program program, Caller caller, BeforeExec placement) throws IOException {
        // While this one is ignored, the kernel keeps no exit status.
        OwnSignals.useDefaultAction(Signal.CHLD);
        try (GroupWitness witness = new GroupWitness()) {
            BeforeExec beforeExec = pid -> {
                placement.prepare(pid);
                // These may be older than the child. One that it has as well is merged, since it still blocks them all.
                while (!OwnSignals.pending().minus(RELAYED.complement()).equals(SignalSet.EMPTY)) {
                    Signal early = OwnSignals.take(RELAYED).signal();
                    witness.saw(early);
                    Children.kill(pid, early);
                }
            };
            int pid;
            try {
                pid = GatedStart.start(program, caller, beforeExec);
            } catch (ExecFailure e) {
                if (e.errno() != Errno.ENOEXEC) {
                    throw e;
                }
                pid = GatedStart.start(program.asShellScript(), caller, beforeExec);
            }
            caller.releaseDescriptors();
            return new ForegroundChild(witness, pid).await();
        }
    }

    private ExitStatus await() throws KernelException {
        int[] status = new int[1];
        while (true) {
            if (Libc.call("wait for the command", () -> Processes.waitpid(pid, status, Processes.WNOHANG | WUNTRACED))
                    == 0) {
                relay(OwnSignals.take(SignalSet.APPLICATION));
            } else if ((status[0] & 0xff) == STOPPED) {
                stopWith(new Signal((status[0] >> 8) & 0xff));
            } else {
                return ExitStatus.ofWaitStatus(status[0]);
            }
        }
    }

    private void relay(OwnSignals.Received received) {
        Signal signal = received.signal();
        if (!RELAYED.contains(signal)
                || received.senderPid() == OwnSignals.pid()
                || received.senderPid() == lastWakerPid) {
            return;
        }
        // A command such as timeout makes a group of its own, which under env would have been the job's.
        boolean hasItAlready = witness.saw(signal) && getpgid(pid) == getpgid(0);
        // What the command sends to its parent, or to all that match a pattern, is not meant for itself.
        if (!hasItAlready && received.senderPid() != pid) {
            Children.kill(pid, signal);
        }
    }

    /** So that the caller's shell sees the job stop. Someone may continue or kill the command alone, hence the waker. */
    private void stopWith(Signal signal) {
        List<String> argv = List.of(
                "/bin/sh", "-c", WAKER, "cglet-waker", Integer.toString(pid), Integer.toString(OwnSignals.pid()));
        Optional<Integer> waker;
        try {
            waker = Optional.of(Spawner.forThisLibc()
                    .spawn(argv, Map.of("PATH", System.getenv().getOrDefault("PATH", "")), Map.of()));
        } catch (KernelException outOfPids) {
            waker = Optional.empty(); // the job must stop all the same, or the terminal would hang
        }
        // To stop would discard a SIGCONT that has yet to be passed on.
        if (!OwnSignals.pending().contains(Signal.CONT)) {
            OwnSignals.actOn(signal);
        }
        waker.ifPresent(leader -> {
            lastWakerPid = leader;
            Children.kill(-leader, Signal.KILL);
            Children.killAndReap(leader);
        });
    }
}
