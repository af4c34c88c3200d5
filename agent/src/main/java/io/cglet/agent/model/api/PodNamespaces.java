package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;

/** Which Linux namespaces a pod shares with the machine, and whether its containers see each other's processes. */
public record PodNamespaces(
        boolean hostNetwork, boolean hostPid, boolean hostIpc, boolean hostUsers, boolean shareProcessNamespace) {
    static PodNamespaces of(JsonNode spec) {
        return new PodNamespaces(
                spec.path("hostNetwork").asBoolean(),
                spec.path("hostPID").asBoolean(),
                spec.path("hostIPC").asBoolean(),
                spec.path("hostUsers").asBoolean(true),
                spec.path("shareProcessNamespace").asBoolean());
    }
}
