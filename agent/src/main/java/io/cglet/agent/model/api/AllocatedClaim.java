package io.cglet.agent.model.api;

import java.util.List;

/**
 * A ResourceClaim that the scheduler has allocated and reserved for a pod. It is stored as it stands.
 *
 * @param drivers those of its devices
 */
public record AllocatedClaim(String uid, NamespacedName key, List<String> drivers, List<Use> uses) {
    /**
     * What one container gets of it.
     *
     * @param resource its name in the container's status, such as {@code claim:gpu}
     * @param request empty for all of the claim's requests
     */
    public record Use(String container, String resource, String request) {}
}
