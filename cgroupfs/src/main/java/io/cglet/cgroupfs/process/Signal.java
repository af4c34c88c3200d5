package io.cglet.cgroupfs.process;

import java.util.List;
import java.util.Optional;

/** A signal, numbered as on x86, Arm, POWER, s390 and RISC-V. */
public record Signal(int number) {
    public static final Signal KILL = new Signal(9);
    public static final Signal TERM = new Signal(15);
    static final Signal PIPE = new Signal(13);
    static final Signal CHLD = new Signal(17);
    static final Signal CONT = new Signal(18);
    static final Signal TSTP = new Signal(20);
    static final Signal XFSZ = new Signal(25);

    private static final List<String> STANDARD = List.of(
            ("HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP TTIN"
                            + " TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS")
                    .split(" ", -1));

    // glibc keeps 32 and 33 for itself, and container runtimes count from where it does.
    private static final int RTMIN = 34;
    private static final int RTMAX = 64;
    private static final int LAST_COUNTED_FROM_RTMIN = RTMIN + 15;

    public Signal {
        if (number < 1 || number > RTMAX) {
            throw new IllegalArgumentException("not a signal: " + number);
        }
    }

    /** Knows the names that Kubernetes allows for {@code stopSignal}, such as SIGUSR1 and SIGRTMIN+3. */
    public static Optional<Signal> named(String name) {
        String canonical = switch (name) {
            case "SIGCLD" -> "SIGCHLD";
            case "SIGIOT" -> "SIGABRT";
            case "SIGPOLL" -> "SIGIO";
            default -> name;
        };
        for (int number = 1; number <= RTMAX; number++) {
            Signal signal = new Signal(number);
            if (name.startsWith("SIG") && signal.name().equals(canonical)) {
                return Optional.of(signal);
            }
        }
        return Optional.empty();
    }

    public String name() {
        if (number <= STANDARD.size()) {
            return "SIG" + STANDARD.get(number - 1);
        }
        if (number < RTMIN) {
            return "signal " + number;
        }
        if (number <= LAST_COUNTED_FROM_RTMIN) {
            return number == RTMIN ? "SIGRTMIN" : "SIGRTMIN+" + (number - RTMIN);
        }
        return number == RTMAX ? "SIGRTMAX" : "SIGRTMAX-" + (RTMAX - number);
    }

    @Override
    public String toString() {
        return name();
    }
}
