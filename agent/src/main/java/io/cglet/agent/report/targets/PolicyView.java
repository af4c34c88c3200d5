package io.cglet.agent.report.targets;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.ApiNames;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.ResourcePolicy;
import io.cglet.agent.report.events.Subject;
import io.cglet.cgroupfs.CgroupPath;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;

/**
 * A ResourcePolicy, and what has become of it.
 *
 * @param problem what keeps it from having any target, such as an agent that is not root
 * @param driftRepairs since the agent started
 */
public record PolicyView(
        ResourcePolicy policy, List<TargetView> targets, Optional<StatusReason> problem, long driftRepairs) {
    public static final String NO_MATCH = "NoMatch";

    /** How a target stands. Of those that keep a policy from being ready, the first is reported. */
    public enum State {
        /** A value is refused by cglet, by systemd or by the kernel. */
        FAILED(false),
        /** Another policy has it. */
        CONFLICT(false),
        /** Its memory limit waits for its usage to fall. */
        MEMORY_IN_USE(false),
        /** Its runtime is still setting it up. */
        PENDING(false),
        APPLIED(true),
        /** A unit that will start with the policy's values. */
        STOPPED(true),
        /** It is selected, and may not be touched. */
        SKIPPED(true);

        private final boolean settled;

        State(boolean settled) {
            this.settled = settled;
        }

        @Override
        public String toString() {
            return ApiNames.of(this);
        }
    }

    /**
     * One target that the policy selects.
     *
     * @param files the planned texts of its outermost cgroup
     */
    public record TargetView(String name, CgroupPath cgroup, State state, String message, Map<String, String> files) {}

    /** Kubernetes gives an object its UID, so here it follows from the name. */
    public static Subject subjectOf(NamespacedName policy) {
        return new Subject(
                ResourcePolicy.KIND,
                policy,
                UUID.nameUUIDFromBytes(ResourcePolicy.describe(policy).getBytes(UTF_8))
                        .toString(),
                "",
                false);
    }

    /** Why it is not ready. */
    public Optional<StatusReason> unready() {
        return problem.or(() -> targets.stream()
                        .filter(it -> !it.state().settled)
                        .min(Comparator.comparing(TargetView::state))
                        .map(it -> new StatusReason(it.state().toString(), it.name() + ": " + it.message())))
                .or(this::whyNoMatch);
    }

    private Optional<StatusReason> whyNoMatch() {
        if (count(State.SKIPPED) < targets.size()) {
            return Optional.empty();
        }
        if (!targets.isEmpty()) {
            return Optional.of(new StatusReason(
                    "TargetRefused",
                    targets.get(0).name() + ": " + targets.get(0).message()));
        }
        String hint = policy.target().kind() == ResourcePolicy.TargetKind.POD
                ? "; a policy selects only a kubelet's pods, and only those whose specs it has told"
                : "";
        return Optional.of(new StatusReason(NO_MATCH, "nothing that runs here matches " + policy.target() + hint));
    }

    public long count(State state) {
        return targets.stream().filter(it -> it.state() == state).count();
    }
}
