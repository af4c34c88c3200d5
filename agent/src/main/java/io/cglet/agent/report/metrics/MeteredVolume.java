package io.cglet.agent.report.metrics;

import io.cglet.agent.model.api.NamespacedName;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;

/**
 * One volume of a pod that holds resources.
 *
 * @param plugin the kubelet's name for what would set it up
 * @param usage begins to measure it, and never fails
 */
public record MeteredVolume(
        String name,
        String plugin,
        boolean isSetUp,
        Optional<NamespacedName> claim,
        Supplier<CompletableFuture<Optional<VolumeUsage>>> usage) {
    private static final Duration LONGEST_WAIT = Duration.ofSeconds(3);

    /** Leaves out the volumes that have no figures, or do not answer soon. */
    static Map<MeteredVolume, VolumeUsage> measure(List<MeteredPod> pods) {
        Map<MeteredVolume, CompletableFuture<Optional<VolumeUsage>>> asked = new HashMap<>();
        pods.forEach(pod ->
                pod.volumes().forEach(volume -> asked.put(volume, volume.usage().get())));
        try {
            CompletableFuture.allOf(asked.values().toArray(CompletableFuture<?>[]::new))
                    .get(LONGEST_WAIT.toMillis(), TimeUnit.MILLISECONDS);
        } catch (ExecutionException | TimeoutException late) {
            // The others' figures are served.
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        Map<MeteredVolume, VolumeUsage> usages = new HashMap<>();
        asked.forEach((volume, usage) -> usage.getNow(Optional.empty()).ifPresent(it -> usages.put(volume, it)));
        return usages;
    }
}
