package io.cglet.cli.node;

import jnr.constants.platform.Signal;
import jnr.posix.util.SunMiscSignal;

/** Takes over the signals that would otherwise end the JVM. Each action runs on a thread of its own. */
final class Signals {
    private Signals() {}

    static void onStop(Runnable action) {
        SunMiscSignal.signal(Signal.SIGINT, number -> action.run());
        SunMiscSignal.signal(Signal.SIGTERM, number -> action.run());
    }

    static void onHangUp(Runnable action) {
        SunMiscSignal.signal(Signal.SIGHUP, number -> action.run());
    }
}
