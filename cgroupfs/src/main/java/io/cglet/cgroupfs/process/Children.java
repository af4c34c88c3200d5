package io.cglet.cgroupfs.process;

import io.cglet.cgroupfs.linux.Libc;

/** Signals children that have not been reaped. Their pids cannot have been reused, so {@link Processes}' care is not needed. */
public final class Children {
    static {
        Libc.bind(Children.class);
    }

    private Children() {}

    private static native int kill(int pid, int signal);

    static void kill(int pid, Signal signal) {
        kill(pid, signal.number());
    }

    public static void killAndReap(int pid) {
        kill(pid, Signal.KILL);
        Processes.waitpid(pid, new int[1], 0);
    }
}
