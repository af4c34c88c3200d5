package io.cglet.agent.report.metrics;

import io.cglet.agent.model.api.NamespacedName;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** The kubelet's counts of volumes, and its figures for the file system of each claim. Blocks. */
final class VolumeMetrics {
    private static final String STATS = "kubelet_volume_stats_";

    private VolumeMetrics() {}

    static void addTo(Families families, List<MeteredPod> pods) {
        List<MeteredVolume> volumes =
                pods.stream().flatMap(pod -> pod.volumes().stream()).toList();
        volumes.stream().collect(Collectors.groupingBy(MeteredVolume::plugin)).forEach((plugin, wanted) -> {
            long setUp = wanted.stream().filter(MeteredVolume::isSetUp).count();
            Map.of("desired_state_of_world", (long) wanted.size(), "actual_state_of_world", setUp)
                    .forEach((state, count) -> families.labelled("plugin_name", plugin, "state", state)
                            .add("volume_manager_total_volumes", count, "Volumes that pods want, and that they have."));
        });
        Map<NamespacedName, VolumeUsage> claims = new TreeMap<>();
        MeteredVolume.measure(pods)
                .forEach((volume, usage) -> volume.claim().ifPresent(claim -> claims.put(claim, usage)));
        claims.forEach((claim, usage) -> addClaim(families, claim, usage));
    }

    private static void addClaim(Families families, NamespacedName claim, VolumeUsage usage) {
        Families.Series series =
                families.labelled("namespace", claim.namespace(), "persistentvolumeclaim", claim.name());
        series.add(STATS + "capacity_bytes", usage.bytes().capacity(), "Size of the volume.");
        series.add(STATS + "available_bytes", usage.bytes().available(), "Space that may still be used.");
        series.add(STATS + "used_bytes", usage.bytes().used(), "Space in use.");
        usage.inodes().ifPresent(inodes -> {
            series.add(STATS + "inodes", inodes.capacity(), "Inodes of the volume.");
            series.add(STATS + "inodes_free", inodes.available(), "Inodes that are free.");
            series.add(STATS + "inodes_used", inodes.used(), "Inodes in use.");
        });
    }
}
