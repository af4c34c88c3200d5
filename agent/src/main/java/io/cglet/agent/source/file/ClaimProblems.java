package io.cglet.agent.source.file;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.PersistentVolumeClaim;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.model.document.Problem;
import io.cglet.agent.policy.storage.ClaimAdmission;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Tells of the claims that were refused, each as a problem of the source that has it.
 *
 * @param origins by object name, the source of each object
 */
record ClaimProblems(ClaimAdmission admission, Map<String, String> origins) {
    /** As in Kubernetes, a StatefulSet is valid even if its claims are refused. It gets one warning, for the first. */
    List<Problem> in(List<Workload> workloads) {
        if (admission.refusals().isEmpty()) {
            return List.of();
        }
        Stream<Problem> ofClaims = admission.refusals().keySet().stream()
                .filter(this::hasManifest)
                .map(key -> problem(Problem.Severity.ERROR, origins.getOrDefault(nameOf(key), ""), key));
        Stream<Problem> ofTemplates = workloads.stream()
                .flatMap(workload -> workload.claims().stream()
                        .map(PersistentVolumeClaim::key)
                        .filter(key -> admission.refusals().containsKey(key) && !hasManifest(key))
                        .limit(1)
                        .map(key -> problem(Problem.Severity.WARNING, workload.origin(), key)));
        return Stream.concat(ofClaims, ofTemplates).toList();
    }

    private boolean hasManifest(NamespacedName key) {
        return origins.containsKey(nameOf(key));
    }

    private Problem problem(Problem.Severity severity, String origin, NamespacedName key) {
        String outcome = admission
                .storage()
                .admitted(key)
                .map(kept -> " keeps its request of " + kept.request() + ": ")
                .orElse(" is forbidden: ");
        return new Problem(
                severity,
                origin,
                0,
                "",
                nameOf(key) + outcome + admission.refusals().get(key),
                "");
    }

    private static String nameOf(NamespacedName key) {
        return Contents.objectName(PersistentVolumeClaim.class.getSimpleName(), key);
    }
}
