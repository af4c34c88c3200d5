package io.cglet.agent.model.config;

import io.cglet.agent.model.document.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.BiConsumer;

/**
 * The kubelet's fields that narrow what a Node does. They are read when the agent starts.
 *
 * @param debuggingHandlers whether the HTTPS API serves logs, exec, attach and port forwarding
 * @param cipherSuites those of TLS 1.2; empty for the JDK's
 * @param unsupported why the agent may not join with this file. It is no error, since a kubelet's own file is read too
 */
public record NodeRestrictions(
        boolean debuggingHandlers,
        boolean registers,
        boolean onlyTls13,
        List<String> cipherSuites,
        List<String> unsupported) {
    public static final NodeRestrictions NONE = new NodeRestrictions(true, true, false, List.of(), List.of());

    private static final long IDS_PER_POD = 65_536;

    static NodeRestrictions read(Field root) {
        Field version = root.get("tlsMinVersion");
        if (version.hasText() && !version.text().matches("VersionTLS1[0-3]")) {
            version.error("is not a version of TLS", "write VersionTLS12 or VersionTLS13");
        }
        return new NodeRestrictions(
                !root.get("enableDebuggingHandlers").isFalse(),
                !root.get("registerNode").isFalse(),
                version.is("VersionTLS13"),
                // Go has two older names, which lack the hash.
                root.get("tlsCipherSuites").items().stream()
                        .map(it -> it.text().replaceFirst("POLY1305$", "POLY1305_SHA256"))
                        .toList(),
                unsupported(root));
    }

    private static List<String> unsupported(Field root) {
        List<String> found = new ArrayList<>();
        BiConsumer<Field, String> lack = (field, why) -> {
            field.warn("is not supported, and a Node does not start with it: " + why, "remove it");
            found.add(field.path() + " is not supported: " + why);
        };
        Map<String, String> switches = Map.of(
                "cgroupsPerQOS",
                "cglet always makes QoS cgroups",
                "enableServer",
                "a Node always serves its HTTPS API");
        new TreeMap<>(switches)
                .forEach((name, why) ->
                        Optional.of(root.get(name)).filter(Field::isFalse).ifPresent(it -> lack.accept(it, why)));
        Optional.of(root.get("cgroupRoot"))
                .filter(it -> it.hasText() && !it.is("/"))
                .ifPresent(it -> lack.accept(it, "cglet's pods are in a cgroup of its own"));
        Optional.of(root.get("imageServiceEndpoint"))
                .filter(it -> it.hasText()
                        && !it.is(root.get("containerRuntimeEndpoint").text()))
                .ifPresent(it -> lack.accept(it, "cglet gets images from containerRuntimeEndpoint"));
        Optional.of(root.get("staticPodURL"))
                .filter(Field::hasText)
                .ifPresent(it -> lack.accept(it, "cglet reads static pods only from files"));
        Optional.of(root.get("podsPerCore"))
                .filter(it -> it.integer().orElse(0) > 0)
                .ifPresent(it -> lack.accept(it, "only maxPods limits the number of pods"));
        Optional.of(root.get("userNamespaces", "idsPerPod"))
                .filter(it -> it.integer().orElse(IDS_PER_POD) != IDS_PER_POD)
                .ifPresent(it -> lack.accept(it, "a pod gets " + IDS_PER_POD + " ids"));
        return List.copyOf(found);
    }
}
