package io.cglet.agent.policy.admission;

import io.cglet.agent.base.Obstacle;
import java.util.Optional;

/** The answer to a pod that asks for room. */
public sealed interface Verdict {
    /** It fits, with the CPUs that the tenant now names. */
    record Fits(Tenant tenant) implements Verdict {}

    /**
     * It does not.
     *
     * @param obstacle the kubelet's reason, and the arithmetic
     * @param neverFits whether it would not on the empty node either
     */
    record Refused(Obstacle obstacle, boolean neverFits) implements Verdict {}

    default Optional<Refused> refusal() {
        return this instanceof Refused refused ? Optional.of(refused) : Optional.empty();
    }
}
