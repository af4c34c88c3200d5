package io.cglet.cgroupfs.process;

import com.sun.jna.Native;
import com.sun.jna.NativeLong;
import com.sun.jna.Pointer;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.linux.Libc;

/** This process's signals, for a JVM that was started with all of them blocked and so handles none. */
public final class OwnSignals {
    private static final int SIG_BLOCK = 0;
    private static final int SIG_UNBLOCK = 1;
    private static final int PR_SET_DUMPABLE = 4;
    private static final int SIGINFO_INTS = 32;
    /** si_pid follows three ints, at the alignment of a pointer. */
    private static final int SENDER_INDEX;

    static {
        Libc.bind(OwnSignals.class);
        SENDER_INDEX = Native.POINTER_SIZE == Long.BYTES ? 4 : 3;
    }

    /** @param senderPid 0 for the kernel */
    record Received(Signal signal, int senderPid) {}

    private OwnSignals() {}

    private static native int sigwaitinfo(long[] signals, int[] info);

    private static native int pthread_sigmask(int how, long[] signals, Pointer previous);

    private static native Pointer signal(int number, Pointer handler);

    private static native int raise(int number);

    private static native int prctl(int option, NativeLong value, NativeLong b, NativeLong c, NativeLong d);

    static int pid() {
        return (int) ProcessHandle.current().pid();
    }

    static SignalSet pending() {
        return SignalSet.pendingFor(pid());
    }

    /** Waits for one of these. */
    static Received take(SignalSet signals) throws KernelException {
        int[] info = new int[SIGINFO_INTS];
        int number = Libc.call("wait for a signal", () -> sigwaitinfo(signals.asSigset(), info));
        return new Received(new Signal(number), info[SENDER_INDEX]);
    }

    static void ignore(Signal signal) {
        signal(signal.number(), Pointer.createConstant(1));
    }

    static void useDefaultAction(Signal signal) {
        signal(signal.number(), Pointer.NULL);
    }

    /** Suffers the signal's default action. After one that stops, it returns when the process is continued. */
    static void actOn(Signal signal) {
        useDefaultAction(signal);
        raise(signal.number());
        pthread_sigmask(SIG_UNBLOCK, SignalSet.of(signal).asSigset(), Pointer.NULL);
        pthread_sigmask(SIG_BLOCK, SignalSet.of(signal).asSigset(), Pointer.NULL);
    }

    /** Ends by this signal, with no core dump. It returns only in PID 1, which the kernel shields from its own signals. */
    public static void dieOf(Signal signal) {
        NativeLong zero = new NativeLong(0);
        prctl(PR_SET_DUMPABLE, zero, zero, zero, zero);
        actOn(signal);
    }
}
