package io.cglet.agent.policy.admission;

import io.cglet.agent.base.StatusReason;
import io.cglet.agent.policy.lifecycle.SourceKind;
import io.cglet.agent.policy.resources.PodPlan;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Decides whether a node takes a pod, or a new version of one. The agent and {@code cglet plan} both ask here. */
public final class Admission {
    /** The fields for which a kubelet rejects a pod too, with its reasons, which controllers and alerts know. */
    private static final Map<String, String> KUBELET_REASONS = Map.of(
            "spec.os.name",
            "PodOSNotSupported",
            "spec.securityContext.appArmorProfile",
            "AppArmor",
            "spec.securityContext.sysctls",
            "SysctlForbidden",
            "spec.securityContext.supplementalGroupsPolicy",
            "SupplementalGroupsPolicyNotSupported");

    /**
     * One version of a pod.
     *
     * @param unsupported what its runtime cannot honour, each as {@code FIELD: CAUSE}
     */
    public record Candidate(PodInfo pod, List<String> unsupported) {
        /** With those that no cgroup can. */
        public Optional<String> unenforceable() {
            return Stream.concat(
                            unsupported.stream(), pod.plan().refusals().stream().map(PodPlan.Refusal::toString))
                    .reduce((a, b) -> a + "; " + b);
        }

        private String reason() {
            return unsupported.stream()
                    .filter(any -> SourceKind.of(pod.pod()).isScheduled())
                    .flatMap(refusal -> Stream.ofNullable(KUBELET_REASONS.get(refusal.split(":", 2)[0])))
                    .findFirst()
                    .orElse("CannotEnforce");
        }
    }

    /** How the pod stands to the node. */
    public sealed interface Standing {}

    public record NewPod() implements Standing {}

    /** It has run as this version, and was stopped. */
    public record Returning() implements Standing {}

    /** It runs as another version, which the node counts. */
    public record Edit(PodInfo running) implements Standing {}

    private Admission() {}

    /** Changes none of its arguments. */
    public static Decision decide(Candidate candidate, Standing standing, AdmitHandlers handlers, NodeInfo node) {
        PodInfo pod = candidate.pod();
        Optional<PodInfo> running = standing instanceof Edit edit ? Optional.of(edit.running()) : Optional.empty();
        NodeInfo others = running.map(node::without).orElse(node);
        Optional<Decision> refusal = candidate
                .unenforceable()
                .filter(any -> running.filter(it -> it.pod().equals(pod.pod())).isEmpty())
                .<Decision>map(why ->
                        new Decision.Refused(Decision.Check.SUPPORT, new StatusReason(candidate.reason(), why), true))
                .or(() -> brokenRule(pod, standing, handlers)
                        .map(why -> new Decision.Refused(Decision.Check.RULES, why, true)))
                .or(() -> others.quotas()
                        .excess(pod, running)
                        .map(why -> new Decision.Refused(Decision.Check.QUOTA, why, false)));
        return refusal.orElseGet(
                () -> running.map(before -> others.fitEdit(before, pod)).orElseGet(() -> others.fit(pod)));
    }

    private static Optional<StatusReason> brokenRule(PodInfo pod, Standing standing, AdmitHandlers handlers) {
        if (standing instanceof Edit edit) {
            return pod.pod().hasSpecOf(edit.running().pod())
                    ? Optional.empty()
                    : handlers.violation(pod.pod()).or(() -> handlers.withheld(pod.pod()));
        }
        return standing instanceof Returning ? handlers.againstReturn(pod) : handlers.againstNewPod(pod);
    }
}
