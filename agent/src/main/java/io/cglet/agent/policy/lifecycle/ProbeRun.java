package io.cglet.agent.policy.lifecycle;

import io.cglet.agent.model.api.Probe;
import io.cglet.cgroupfs.time.Moment;
import java.util.Optional;

/**
 * The recent results of one probe of one run of a container.
 *
 * @param streak how many results in a row were {@code passed}
 */
public record ProbeRun(Moment lastStartedAt, boolean inFlight, boolean passed, int streak) {
    public record Key(String container, ProbeKind kind) {}

    public static ProbeRun begun(Optional<ProbeRun> before, Moment now) {
        return before.map(it -> new ProbeRun(now, true, it.passed, it.streak))
                .orElse(new ProbeRun(now, true, false, 0));
    }

    public ProbeRun finished(boolean result) {
        return new ProbeRun(lastStartedAt, false, result, result == passed ? streak + 1 : 1);
    }

    public ProbeRun uncounted() {
        return new ProbeRun(lastStartedAt, false, passed, streak);
    }

    /** Whether the streak is long enough to act on. */
    public boolean isDecisive(Probe probe) {
        return streak >= (passed ? probe.successThreshold() : probe.failureThreshold());
    }
}
