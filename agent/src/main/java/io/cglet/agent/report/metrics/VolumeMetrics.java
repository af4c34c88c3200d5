package io.cglet.agent.report.metrics;

import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.machine.DiskSpace;
import java.util.List;
import java.util.Map;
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
        volumes.stream().flatMap(it -> it.claim().stream()).distinct().forEach(claim -> addClaim(families, claim));
    }

    private static void addClaim(Families families, MeteredVolume.Claim claim) {
        DiskSpace space;
        try {
            space = DiskSpace.of(claim.folder());
        } catch (KernelException justReleased) {
            return;
        }
        Families.Series series = families.labelled(
                "namespace",
                claim.key().namespace(),
                "persistentvolumeclaim",
                claim.key().name());
        series.add(STATS + "capacity_bytes", space.capacity(), "Size of the volume.");
        series.add(STATS + "available_bytes", space.available(), "Space that may still be used.");
        series.add(STATS + "used_bytes", space.used(), "Space in use.");
        series.add(STATS + "inodes", space.inodes(), "Inodes of the volume.");
        series.add(STATS + "inodes_free", space.freeInodes(), "Inodes that are free.");
        series.add(STATS + "inodes_used", space.inodes() - space.freeInodes(), "Inodes in use.");
    }
}
