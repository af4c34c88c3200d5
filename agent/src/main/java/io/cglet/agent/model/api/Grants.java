package io.cglet.agent.model.api;

import io.cglet.agent.base.StatusReason;
import java.util.Map;
import java.util.Optional;

/**
 * What a cluster gives one of its pods, beyond ConfigMaps and Secrets.
 *
 * @param tokens service-account tokens, by {@link #tokenKey}
 * @param claims its persistent volumes, by the claim's name
 * @param serviceVariables for its containers' environment
 * @param lacks what has not been obtained, and keeps its containers from starting
 * @param volumesLack a token or claim that has not been obtained, which matters only until the volumes have been set up
 */
public record Grants(
        Map<String, String> tokens,
        Map<String, Backing> claims,
        Map<String, String> serviceVariables,
        Optional<StatusReason> lacks,
        Optional<StatusReason> volumesLack) {
    public static final Grants NONE = new Grants(Map.of(), Map.of(), Map.of(), Optional.empty(), Optional.empty());

    /** What keeps a container from starting. */
    public Optional<StatusReason> statusReason(boolean hasVolumes) {
        return lacks.or(() -> volumesLack.filter(any -> !hasVolumes));
    }

    public static String tokenKey(String volume, String path) {
        return volume + "/" + path;
    }

    @Override
    public String toString() {
        return "Grants" + tokens.keySet();
    }
}
