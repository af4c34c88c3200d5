package io.cglet.agent.policy.admission;

import io.cglet.agent.base.StatusReason;
import java.util.Optional;

/** The answer to a pod that asks for room. */
public sealed interface Verdict {
    /** It fits, with the CPUs that the tenant now names. */
    record Fits(PodInfo podInfo) implements Verdict {}

    /**
     * It does not.
     *
     * @param statusReason the kubelet's reason, and the arithmetic
     * @param neverFits whether it would not on the empty node either
     */
    record Refused(StatusReason statusReason, boolean neverFits) implements Verdict {}

    default Optional<Refused> refusal() {
        return this instanceof Refused refused ? Optional.of(refused) : Optional.empty();
    }
}
