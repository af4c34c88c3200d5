package io.cglet.agent.runtime.cri;

import io.cglet.cgroupfs.process.Signal;
import java.util.List;

/** CRI numbers signals in its own way: the standard ones in the order of their names, then the real-time ones. */
final class StopSignals {
    private static final List<String> STANDARD =
            List.of(("ABRT ALRM BUS CHLD CLD CONT FPE HUP ILL INT IO IOT KILL PIPE POLL PROF PWR QUIT"
                            + " SEGV STKFLT STOP SYS TERM TRAP TSTP TTIN TTOU URG USR1 USR2 VTALRM WINCH XCPU XFSZ")
                    .split(" ", -1));

    private StopSignals() {}

    static int numberOf(String name) {
        int at = STANDARD.indexOf(name.replaceFirst("^SIG", ""));
        // The first real-time signal is 34 to the kernel and 35 here.
        return at >= 0
                ? at + 1
                : Signal.named(name).map(signal -> signal.number() + 1).orElse(0);
    }
}
