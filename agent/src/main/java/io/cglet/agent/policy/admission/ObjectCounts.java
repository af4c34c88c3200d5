package io.cglet.agent.policy.admission;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.ResourceQuota;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** The part of a quota that counts ConfigMaps and Secrets. */
public final class ObjectCounts {
    private ObjectCounts() {}

    /** The names under which a quota may count objects of this kind. */
    public static List<String> namesFor(String kind) {
        String plural = kind.toLowerCase(Locale.ROOT) + "s";
        return List.of(plural, "count/" + plural);
    }

    /** The objects that a quota has no room for, with the reason. Those that come first get the room. */
    public static Map<NamespacedName, String> excess(Policies policies, String kind, List<NamespacedName> objects) {
        Map<NamespacedName, String> excess = new LinkedHashMap<>();
        for (ResourceQuota quota : policies.quotas()) {
            for (String name : namesFor(kind)) {
                Quantity most = quota.hard().get(name);
                if (most != null && quota.scopes().isEmpty()) {
                    objects.stream()
                            .filter(key -> key.namespace().equals(quota.key().namespace()))
                            .skip(most.value())
                            .forEach(key -> excess.putIfAbsent(
                                    key, "exceeded quota: " + quota.key().name() + ", limited: " + name + "=" + most));
                }
            }
        }
        return excess;
    }
}
