package io.cglet.agent.runtime.cri;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.runtime.Support;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** Finds the edits of a pod that its sandbox cannot follow. */
final class SandboxChanges {
    /** A sandbox is made with these, once. */
    private static final List<String> OF_SANDBOX = List.of(
            "hostNetwork",
            "hostPID",
            "hostIPC",
            "hostUsers",
            "shareProcessNamespace",
            "hostname",
            "subdomain",
            "setHostnameAsFQDN",
            "dnsPolicy",
            "dnsConfig",
            "hostAliases",
            "runtimeClassName",
            "securityContext");

    private SandboxChanges() {}

    static Optional<String> between(Pod before, Pod after) {
        Map<String, Object> old = sandboxParts(before);
        return sandboxParts(after).entrySet().stream()
                .filter(part -> !part.getValue().equals(old.get(part.getKey())))
                .findFirst()
                .map(part -> "The edit of " + part.getKey() + " needs a new sandbox");
    }

    private static Map<String, Object> sandboxParts(Pod pod) {
        JsonNode spec = pod.document().path("spec");
        Map<String, Object> parts = new TreeMap<>();
        OF_SANDBOX.forEach(field -> parts.put(
                field,
                Support.asksForSomething(spec.path(field)) || field.equals("hostUsers") ? spec.path(field) : ""));
        PodFields.BANDWIDTH.forEach(
                key -> parts.put(key, pod.metadata().annotations().getOrDefault(key, "")));
        parts.put("privileged", PodFields.isPrivileged(spec));
        parts.put("hostPort", PodFields.hostPorts(spec));
        return parts;
    }
}
