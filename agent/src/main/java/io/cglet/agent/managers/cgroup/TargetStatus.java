package io.cglet.agent.managers.cgroup;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.ResourcePolicy;
import io.cglet.agent.policy.resources.TargetPlan;
import io.cglet.agent.policy.targets.TargetMatch;
import io.cglet.agent.report.targets.PolicyView;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * How one target stands, for each policy that selects it.
 *
 * @param cgroups those of its cgroups in which cglet holds anything
 */
record TargetStatus(
        TargetMatch match, TargetPlan plan, List<ForeignCgroup> cgroups, boolean stopped, boolean starting) {
    Map<NamespacedName, PolicyView.TargetView> byPolicy() {
        Map<NamespacedName, PolicyView.TargetView> views = new HashMap<>();
        match.skipped().forEach((policy, why) -> views.put(policy, view(PolicyView.State.SKIPPED, why, Map.of())));
        match.winner().ifPresent(winner -> {
            views.put(winner.key(), ofWinner());
            String why = ResourcePolicy.describe(winner.key())
                    + " selects it too, and applies instead; narrow or remove one of them";
            match.losers().forEach(loser -> views.put(loser.key(), view(PolicyView.State.CONFLICT, why, Map.of())));
        });
        return views;
    }

    /** What keeps a pod's own annotations from being in force. */
    List<String> annotationProblems() {
        return Stream.concat(
                        refusals(true), failures().filter(any -> match.winner().isEmpty()))
                .toList();
    }

    private PolicyView.TargetView ofWinner() {
        Map<String, String> files = cgroups.stream()
                .findFirst()
                .map(it -> it.record().plannedFiles())
                .orElse(Map.of());
        String failures = Stream.concat(refusals(false), failures().limit(1)).collect(Collectors.joining("; "));
        if (!failures.isEmpty()) {
            return view(PolicyView.State.FAILED, failures, files);
        }
        if (starting) {
            return view(PolicyView.State.PENDING, "its runtime is still starting it", files);
        }
        String others = match.losers().stream()
                .map(it -> ResourcePolicy.describe(it.key()) + " selects it too, and does not apply")
                .collect(Collectors.joining("; "));
        return cgroups.stream()
                .flatMap(it -> it.memoryWait().stream())
                .findFirst()
                .map(why -> view(PolicyView.State.MEMORY_IN_USE, why, files))
                .orElse(view(stopped ? PolicyView.State.STOPPED : PolicyView.State.APPLIED, others, files));
    }

    private Stream<String> refusals(boolean ofPod) {
        return plan.refusals().stream().filter(it -> it.ofPod() == ofPod).map(TargetPlan.Refusal::toString);
    }

    private Stream<String> failures() {
        return cgroups.stream().flatMap(it -> it.failure().stream());
    }

    private PolicyView.TargetView view(PolicyView.State state, String message, Map<String, String> files) {
        return new PolicyView.TargetView(match.target().name(), match.target().cgroup(), state, message, files);
    }
}
