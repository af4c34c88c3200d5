package io.cglet.agent.source;

import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;

/**
 * All that the sources want on the node.
 *
 * @param pods in the order of the sources
 * @param contested pods that two sources name; whatever runs under such a name is left as it is
 * @param unknownOrigins files and folders whose content is not known; their pods are left as they are
 */
public record DesiredState(
        Map<NamespacedName, DesiredPod> pods,
        Set<NamespacedName> contested,
        Set<String> unknownOrigins,
        ConfigObjects objects,
        Policies policies) {
    public static final DesiredState EMPTY =
            new DesiredState(Map.of(), Set.of(), Set.of(), ConfigObjects.NONE, Policies.NONE);

    /** The pods that are new or different, in the order of the sources, and then those that are gone. */
    public Set<NamespacedName> changedSince(DesiredState before) {
        // Most changes are of one file, and leave the very same objects before and after its pods.
        DesiredPod[] these = pods.values().toArray(DesiredPod[]::new);
        DesiredPod[] those = before.pods.values().toArray(DesiredPod[]::new);
        int start = Arrays.mismatch(these, those);
        Set<NamespacedName> changed = new LinkedHashSet<>();
        if (start < 0) {
            return changed;
        }
        int sameAtEnd = 0;
        while (start + sameAtEnd < Math.min(these.length, those.length)
                && Objects.equals(these[these.length - 1 - sameAtEnd], those[those.length - 1 - sameAtEnd])) {
            sameAtEnd++;
        }
        Stream.concat(
                        Arrays.stream(these, start, these.length - sameAtEnd),
                        Arrays.stream(those, start, those.length - sameAtEnd))
                .map(pod -> pod.pod().key())
                .filter(key -> !Objects.equals(pods.get(key), before.pods.get(key)))
                .forEach(changed::add);
        return changed;
    }

    /** For an agent that has not been told which files its pods come from. */
    public DesiredState withEveryFileUnknown() {
        Set<String> unknown = new HashSet<>(unknownOrigins);
        unknown.add(""); // the root folder, less its slash
        return new DesiredState(pods, contested, unknown, objects, policies);
    }

    /** Whether it is certain that no source wants this pod any more. */
    public boolean hasDropped(DesiredPod pod) {
        NamespacedName key = pod.pod().key();
        return !pods.containsKey(key)
                && !contested.contains(key)
                && unknownOrigins.stream().noneMatch(origin -> (pod.origin() + "/").startsWith(origin + "/"));
    }
}
