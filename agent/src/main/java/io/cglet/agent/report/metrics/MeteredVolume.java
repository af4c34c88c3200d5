package io.cglet.agent.report.metrics;

import io.cglet.agent.model.api.NamespacedName;
import java.nio.file.Path;
import java.util.Optional;

/**
 * One volume of a pod that holds resources.
 *
 * @param plugin the kubelet's name for what would set it up
 * @param claim present for a persistent volume that is in use
 */
public record MeteredVolume(String plugin, boolean isSetUp, Optional<Claim> claim) {
    public record Claim(NamespacedName key, Path folder) {}
}
