package io.cglet.cgroupfs.process;

import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.linux.KernelException;
import java.util.List;

/**
 * Tells a signal that was sent to this process's whole group, as by Ctrl-C or {@code kill %1}, from one that was sent to
 * it alone. Linux does not say which it was. So an idle member of the group blocks every signal, and those that were
 * sent to the group stay pending there. The kernel signals a group's newest member first, so the witness has a signal by
 * the time that this process takes it.
 */
final class GroupWitness implements AutoCloseable {
    private final Descriptor.Pipe lifeline;
    private final String cat;
    private int pid;
    /** What earlier witnesses had, and nobody has asked about yet. */
    private SignalSet unclaimed = SignalSet.EMPTY;

    GroupWitness() throws KernelException {
        cat = new Command(List.of("cat"), System.getenv()).program().toString();
        lifeline = Descriptor.pipe();
        pid = start();
    }

    /** It ends when this process does, however that happens, because its input ends. */
    private int start() throws KernelException {
        try (PosixSpawn spawn = new PosixSpawn(SignalSet.APPLICATION, SignalSet.EMPTY)) {
            spawn.addDup2(lifeline.readEnd(), 0);
            spawn.addOpen(1, "/dev/null", PosixSpawn.O_RDWR);
            spawn.addCloseAllBut(fd -> fd <= 1);
            return spawn.start(cat, List.of("cat"), List.of());
        }
    }

    /** Whether the group has had this signal since the last time that this was asked. */
    boolean saw(Signal signal) {
        if (SignalSet.pendingFor(pid).contains(signal)) {
            replace();
        }
        boolean seen = unclaimed.contains(signal);
        unclaimed = unclaimed.minus(SignalSet.of(signal));
        return seen;
    }

    /** Nothing else clears another process's pending signal. */
    private void replace() {
        int old = pid;
        try {
            pid = start();
        } catch (KernelException outOfPids) {
            // The old one stays, which is better than to abandon the command.
        }
        unclaimed = unclaimed.plus(SignalSet.pendingFor(old));
        if (old != pid) {
            Children.killAndReap(old);
        }
    }

    @Override
    public void close() {
        Children.killAndReap(pid);
        lifeline.close();
    }
}
