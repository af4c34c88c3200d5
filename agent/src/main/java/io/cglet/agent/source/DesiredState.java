package io.cglet.agent.source;

import io.cglet.agent.admission.Policies;
import io.cglet.agent.api.PodKey;
import io.cglet.agent.environment.ConfigObjects;
import io.cglet.agent.lifecycle.DesiredPod;
import java.util.Map;
import java.util.Set;

/**
 * All that the sources want on the node.
 *
 * @param pods in the order of the sources
 * @param contested pods that two sources name; whatever runs under such a name is left as it is
 * @param unknownOrigins files and folders whose content is not known; their pods are left as they are
 */
public record DesiredState(
        Map<PodKey, DesiredPod> pods,
        Set<PodKey> contested,
        Set<String> unknownOrigins,
        ConfigObjects objects,
        Policies policies) {
    public static final DesiredState EMPTY =
            new DesiredState(Map.of(), Set.of(), Set.of(), ConfigObjects.NONE, Policies.NONE);

    /** Whether it is certain that no source wants this pod any more. */
    public boolean hasDropped(DesiredPod pod) {
        PodKey key = pod.pod().key();
        return !pods.containsKey(key)
                && !contested.contains(key)
                && unknownOrigins.stream().noneMatch(origin -> (pod.origin() + "/").startsWith(origin + "/"));
    }
}
