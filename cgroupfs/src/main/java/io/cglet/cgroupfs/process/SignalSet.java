package io.cglet.cgroupfs.process;

/** Signals as the kernel keeps them: bit 0 stands for signal 1. */
record SignalSet(long bits) {
    static final SignalSet EMPTY = new SignalSet(0);

    /** All but 32 and 33, which the C library keeps for itself. */
    static final SignalSet APPLICATION = new SignalSet(~(3L << 31));

    private static final int SIGSET_WORDS = 16;

    static SignalSet of(Signal signal) {
        return new SignalSet(1L << (signal.number() - 1));
    }

    /** From the hexadecimal of /proc/PID/status. */
    static SignalSet parse(String hex) {
        return new SignalSet(Long.parseUnsignedLong(hex, 16));
    }

    /** Those sent to the whole process that it has not taken yet. Empty if it is gone. */
    static SignalSet pendingFor(int pid) {
        String key = "\nShdPnd:\t";
        return ProcStat.read(pid, "status")
                .map(status -> status.substring(status.indexOf(key) + key.length()))
                .map(rest -> parse(rest.substring(0, rest.indexOf('\n'))))
                .orElse(EMPTY);
    }

    boolean contains(Signal signal) {
        return (bits & of(signal).bits) != 0;
    }

    SignalSet plus(SignalSet other) {
        return new SignalSet(bits | other.bits);
    }

    SignalSet minus(SignalSet other) {
        return new SignalSet(bits & ~other.bits);
    }

    SignalSet complement() {
        return new SignalSet(~bits);
    }

    /** As a {@code sigset_t}. */
    long[] asSigset() {
        long[] words = new long[SIGSET_WORDS];
        words[0] = bits;
        return words;
    }
}
