package io.cglet.cgroupfs.process;

/** How a process ended. */
public sealed interface ExitStatus {
    /** The exit code as a shell or Kubernetes shows it: 128 plus the signal's number for a process that was killed. */
    int code();

    /** From what waitpid says of a child that has ended. */
    static ExitStatus ofWaitStatus(int status) {
        int signal = status & 0x7f;
        return signal == 0 ? new Exited((status >> 8) & 0xff) : new Signaled(new Signal(signal));
    }

    record Exited(int code) implements ExitStatus {}

    record Signaled(Signal signal) implements ExitStatus {
        @Override
        public int code() {
            return 128 + signal.number();
        }
    }
}
