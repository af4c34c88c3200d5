package io.cglet.agent.model.api;

import java.util.Comparator;
import java.util.List;
import java.util.Map;

/**
 * What pods may refer to.
 *
 * @param grants by the UID of a cluster's pod
 */
public record ConfigObjects(
        Map<NamespacedName, ConfigMap> configMaps, Map<NamespacedName, Secret> secrets, Map<String, Grants> grants) {
    public static final ConfigObjects NONE = new ConfigObjects(Map.of(), Map.of());

    /** Blanking shorter values would garble every message, and so give them away. */
    private static final int SHORTEST_HIDDEN = 4;

    public ConfigObjects(Map<NamespacedName, ConfigMap> configMaps, Map<NamespacedName, Secret> secrets) {
        this(configMaps, secrets, Map.of());
    }

    public Grants grantsOf(String podUid) {
        return grants.getOrDefault(podUid, Grants.NONE);
    }

    /** Blanks the values of a namespace's Secrets in text that came from a workload and is bound for a view. */
    public String redact(String namespace, String text) {
        List<String> longestFirst = secrets.values().stream()
                .filter(secret -> secret.key().namespace().equals(namespace))
                .flatMap(secret -> secret.data().values().stream())
                .map(String::strip)
                .filter(value -> value.length() >= SHORTEST_HIDDEN)
                .sorted(Comparator.comparingInt(String::length).reversed())
                .toList();
        String redacted = text;
        for (String value : longestFirst) {
            redacted = redacted.replace(value, "[secret]");
        }
        return redacted;
    }
}
