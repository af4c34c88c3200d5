package io.cglet.agent.inspect;

import io.cglet.agent.model.api.AdjustmentAnnotations;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.cgroupfs.CgroupVersion;
import java.util.Optional;
import java.util.Set;

/** The annotation that would cure a diagnosis of a workload. */
record Suggestions(String workload, Set<String> present, long limitBytes, CgroupVersion version, String lead) {
    private record Cure(String annotation, String example, String effect, boolean needsV2) {}

    static Suggestions forPod(Pod pod, CgroupVersion version) {
        long limitBytes = pod.spec().allContainers().stream()
                .mapToLong(
                        it -> it.resources().limit(ResourceRequirements.MEMORY).value())
                .max()
                .orElse(0);
        return new Suggestions(
                pod.key().toString(), pod.metadata().annotations().keySet(), limitBytes, version, "The annotation");
    }

    /** For a unit or a container, which a policy can select. */
    static Optional<Suggestions> forOthers(CgroupIdentity subject, long limitBytes, CgroupVersion version) {
        boolean selectable = subject.pod().isEmpty()
                && (subject.kind() == CgroupIdentity.Kind.UNIT
                        || subject.container().isPresent());
        return Optional.of(new Suggestions(
                        subject.fullName(), Set.of(), limitBytes, version, "In a ResourcePolicy, the annotation"))
                .filter(any -> selectable);
    }

    Diagnosis addedTo(Diagnosis diagnosis) {
        return cureOf(diagnosis.code())
                .filter(cure ->
                        !present.contains(cure.annotation()) && (version == CgroupVersion.V2 || !cure.needsV2()))
                .filter(any -> (diagnosis.subject() + "/").startsWith(workload + "/"))
                .map(cure -> new Diagnosis(
                        diagnosis.code(),
                        diagnosis.subject(),
                        diagnosis.summary(),
                        diagnosis.evidence(),
                        diagnosis.remedy() + " " + lead + " " + cure.annotation() + ": \"" + cure.example() + "\" "
                                + cure.effect() + "."))
                .orElse(diagnosis);
    }

    private Optional<Cure> cureOf(Diagnosis.Code code) {
        String holdsBack = "holds back workloads of a lower class or priority while it waits";
        return Optional.ofNullable(
                switch (code) {
                    case CPU_LIMIT_REACHED ->
                        new Cure(
                                AdjustmentAnnotations.STARTUP_CPU, "2", "raises the limit only while it starts", false);
                    case NEAR_OOM_KILL, OOM_KILLED ->
                        limitBytes == 0
                                ? null
                                : new Cure(
                                        AdjustmentAnnotations.MEMORY_CEILING,
                                        Quantity.ofBytes(Amounts.sum(limitBytes, limitBytes))
                                                .toString(),
                                        "raises the limit in place of a kill",
                                        true);
                    case OUTWEIGHED, CPU_CONTENDED -> new Cure(AdjustmentAnnotations.PROTECT, "cpu", holdsBack, true);
                    case WAITING_FOR_IO -> new Cure(AdjustmentAnnotations.PROTECT, "io", holdsBack, true);
                    case MEMORY_IS_CACHE ->
                        new Cure(
                                AdjustmentAnnotations.RECLAIM,
                                "true",
                                "gives back the part that it does not use",
                                true);
                    default -> null;
                });
    }
}
