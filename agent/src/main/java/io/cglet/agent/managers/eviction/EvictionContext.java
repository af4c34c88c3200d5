package io.cglet.agent.managers.eviction;

import io.cglet.agent.base.DiskUse;
import io.cglet.agent.pods.Dependencies;
import io.cglet.agent.pods.Disruptions;
import io.cglet.agent.pods.PodStore;
import java.util.Map;
import java.util.function.Function;

/**
 * What the parts of the eviction manager work with.
 *
 * @param emptyDirs by a pod's UID, what it has written to each of its emptyDirs on disk. Blocks
 * @param evictsByDefault whether thresholds that the configuration does not name count
 */
public record EvictionContext(
        Dependencies deps,
        PodStore store,
        Disruptions disruptions,
        Sensors sensors,
        Function<String, Map<String, DiskUse>> emptyDirs,
        boolean evictsByDefault) {}
