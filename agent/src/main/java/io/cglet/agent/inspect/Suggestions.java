package io.cglet.agent.inspect;

import io.cglet.agent.model.api.AdjustmentAnnotations;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.cgroupfs.CgroupVersion;
import java.util.Optional;

/** The annotation that would cure a diagnosis of one of cglet's pods. */
record Suggestions(Pod pod, CgroupVersion version) {
    private record Cure(String annotation, String example, String effect, boolean needsV2) {}

    Diagnosis addedTo(Diagnosis diagnosis) {
        return cureOf(diagnosis.code())
                .filter(cure -> !pod.metadata().annotations().containsKey(cure.annotation())
                        && (version == CgroupVersion.V2 || !cure.needsV2()))
                .filter(any -> (diagnosis.subject() + "/").startsWith(pod.key() + "/"))
                .map(cure -> new Diagnosis(
                        diagnosis.code(),
                        diagnosis.subject(),
                        diagnosis.summary(),
                        diagnosis.evidence(),
                        diagnosis.remedy() + " The annotation " + cure.annotation() + ": \"" + cure.example() + "\" "
                                + cure.effect() + "."))
                .orElse(diagnosis);
    }

    private Optional<Cure> cureOf(Diagnosis.Code code) {
        long limitBytes = pod.spec().allContainers().stream()
                .mapToLong(
                        it -> it.resources().limit(ResourceRequirements.MEMORY).value())
                .max()
                .orElse(0);
        String holdsBack = "holds back pods of a lower class or priority while it waits";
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
