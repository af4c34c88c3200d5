package io.cglet.cgroupfs.process;

/**
 * One process of one boot. The kernel reuses pids; the start time, in clock ticks since boot as in field 22 of
 * /proc/PID/stat, tells their holders apart.
 */
public record ProcessId(int pid, long startTicks) {
    public ProcessId {
        // kill(2) takes zero and negative numbers for whole groups, or for every process.
        if (pid <= 0) {
            throw new IllegalArgumentException("not a process id: " + pid);
        }
    }
}
