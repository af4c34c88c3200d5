package io.cglet.agent.pods;

import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.manifest.UnknownField;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.SourceKind;
import java.util.List;
import java.util.Optional;

/**
 * Decides what a cluster's pod gets for a field from a later Kubernetes, whichever its runtime. Nobody here can tell what
 * its loss would change, so the pod is refused. One that runs already is left running, and is told.
 */
record UnknownFields(PodStore store) {
    /** {@code running} is the version in force, whose own unknown fields must not hold up its edits. */
    List<String> refusals(Pod version, Optional<Pod> running) {
        List<UnknownField> had = running.map(UnknownFields::in).orElse(List.of());
        return in(version).stream()
                .filter(it -> !isPassedOver(it) && !had.contains(it))
                .map(it -> it.path() + ": " + it.cause() + "; upgrade cglet, or add " + it.name()
                        + " to cglet.ignoredPodFields to run without it")
                .toList();
    }

    /** The fields that the pod runs without, each with the cause. */
    List<String> notices(PodState pod) {
        return in(pod.pod()).stream()
                .filter(it -> isPassedOver(it) || pod.allocation().isPresent())
                .map(it -> it.path() + " (" + it.cause() + ")")
                .toList();
    }

    /** In a manifest they are errors. */
    private static List<UnknownField> in(Pod pod) {
        return SourceKind.of(pod) == SourceKind.API_SERVER ? UnknownField.in(pod) : List.of();
    }

    private boolean isPassedOver(UnknownField field) {
        return field.isForScheduler()
                || store.config().cluster().ignoredPodFields().contains(field.name());
    }
}
