package io.cglet.agent.runtime;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.model.api.InTreeVolumes;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Volume;
import io.cglet.agent.model.api.VolumeProjection;
import io.cglet.agent.model.api.VolumeSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The volumes that cglet cannot set up, whichever runtime is to mount them. */
public final class VolumeSupport {
    private VolumeSupport() {}

    public static String field(Volume volume) {
        return "spec.volumes[" + volume.name() + "]." + volume.kind();
    }

    public static List<String> refusals(Pod pod) {
        return pod.mountedVolumes().stream()
                .flatMap(volume -> cause(volume, pod).map(it -> field(volume) + it).stream())
                .toList();
    }

    private static Optional<String> cause(Volume volume, Pod pod) {
        boolean inCluster = pod.clusterUid().isPresent();
        List<VolumeProjection.Unsupported> unknown = volume.projections(VolumeProjection.Unsupported.class);
        if (volume.source() instanceof VolumeSource.Unsupported) {
            return Optional.of(": " + InTreeVolumes.refusal(volume.kind()));
        }
        if (volume.source() instanceof VolumeSource.Csi && !inCluster) {
            return Optional.of(": only a cluster's pod can have a CSI volume");
        }
        if (volume.source() instanceof VolumeSource.Ephemeral ephemeral && !inCluster) {
            return ephemeral.template().refusal().map(why -> ".volumeClaimTemplate." + why);
        }
        if (volume.source() instanceof VolumeSource.EmptyDir dir && dir.isHugePages()) {
            return dir.hugePageBytes(pod.spec()).isPresent()
                    ? Optional.empty()
                    : Optional.of(
                            ".medium: request huge pages of one size, or name a size that is requested, as in HugePages-2Mi");
        }
        if (volume.source() instanceof VolumeSource.EmptyDir dir
                && !List.of("", "Memory").contains(dir.medium())) {
            return Optional.of(".medium: must be empty, Memory or HugePages");
        }
        if (!unknown.isEmpty()) {
            return Optional.of(": cglet does not support the projected source "
                    + unknown.get(0).kind());
        }
        if (!volume.projections(VolumeProjection.Token.class).isEmpty() && !inCluster) {
            return Optional.of(": only a cluster issues a serviceAccountToken");
        }
        return Optional.empty();
    }

    /** For the container with this path and document. */
    public static List<String> refusals(Pod pod, String path, JsonNode container) {
        List<String> refusals = new ArrayList<>();
        // The first release made a StatefulSet's pods without their claims.
        for (String name : container.path("volumeMounts").findValuesAsText("name")) {
            if (pod.spec().volumes().stream().noneMatch(volume -> volume.name().equals(name))) {
                refusals.add(path + ".volumeMounts: the pod has no volume for the claim template " + name
                        + "; replace it with cglet rollout restart");
            }
        }
        return refusals;
    }
}
