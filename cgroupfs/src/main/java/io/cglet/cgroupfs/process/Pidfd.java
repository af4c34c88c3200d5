package io.cglet.cgroupfs.process;

import com.sun.jna.NativeLong;
import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.linux.Libc;
import java.io.UncheckedIOException;
import java.util.Optional;

/** Descriptors that stand for one process, whatever becomes of its pid (Linux 5.3). */
final class Pidfd {
    // System calls added since Linux 5.1 have one number on all architectures but Alpha and MIPS.
    private static final int SYS_PIDFD_SEND_SIGNAL = 424;
    private static final int SYS_PIDFD_OPEN = 434;

    static {
        Libc.bind(Pidfd.class);
    }

    private Pidfd() {}

    private static native NativeLong syscall(NativeLong number, NativeLong a, NativeLong b, NativeLong c, NativeLong d);

    /** Empty if the process is gone, or if an old kernel, a seccomp profile or a lack of descriptors forbids it. */
    static Optional<Descriptor> open(ProcessId process) {
        long number = invoke(SYS_PIDFD_OPEN, process.pid(), 0);
        if (number < 0) {
            return Optional.empty();
        }
        Descriptor pidfd = Descriptor.adopt((int) number, "process " + process.pid());
        // Checked after opening: if the pid is still this process's now, it was when the descriptor was made.
        try {
            if (ProcStat.of(process).isPresent()) {
                return Optional.of(pidfd);
            }
        } catch (UncheckedIOException tookTheLastDescriptor) {
            // The caller has to do without.
        }
        pidfd.close();
        return Optional.empty();
    }

    static void send(Descriptor pidfd, Signal signal) throws KernelException {
        Libc.call(
                "send " + signal + " to " + pidfd,
                () -> invoke(SYS_PIDFD_SEND_SIGNAL, pidfd.number(), signal.number()));
    }

    private static long invoke(int call, int first, int second) {
        NativeLong unused = new NativeLong(0);
        return syscall(new NativeLong(call), new NativeLong(first), new NativeLong(second), unused, unused)
                .longValue();
    }
}
