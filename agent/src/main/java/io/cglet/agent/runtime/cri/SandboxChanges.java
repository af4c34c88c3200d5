package io.cglet.agent.runtime.cri;

import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.agent.model.api.PodSpec;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;

/** Finds the edits of a pod that its sandbox cannot follow. */
final class SandboxChanges {
    /** A sandbox is made with these, once. */
    private static final Map<String, Function<PodSpec, Object>> FIELDS = new TreeMap<>(Map.ofEntries(
            Map.entry("hostNetwork", PodSpec::hostNetwork),
            Map.entry("hostPID", spec -> spec.namespaces().hostPid()),
            Map.entry("hostIPC", spec -> spec.namespaces().hostIpc()),
            Map.entry("hostUsers", spec -> spec.namespaces().hostUsers()),
            Map.entry("shareProcessNamespace", spec -> spec.namespaces().shareProcessNamespace()),
            Map.entry("hostname", spec -> spec.dns().hostname()),
            Map.entry("hostnameOverride", spec -> spec.dns().hostnameOverride()),
            Map.entry("subdomain", spec -> spec.dns().subdomain()),
            Map.entry("setHostnameAsFQDN", spec -> spec.dns().setHostnameAsFqdn()),
            Map.entry("dnsPolicy", spec -> spec.dns().policy()),
            Map.entry("dnsConfig", spec -> spec.dns().config()),
            Map.entry("hostAliases", spec -> spec.dns().hostAliases()),
            Map.entry("runtimeClassName", PodSpec::runtimeClassName),
            Map.entry("securityContext", PodSpec::securityContext),
            Map.entry("privileged", PodSpec::isPrivileged),
            Map.entry("hostPort", PodSpec::forwardedPorts)));

    private SandboxChanges() {}

    static Optional<String> between(Pod before, Pod after) {
        return Stream.concat(
                        FIELDS.entrySet().stream()
                                .filter(field -> !field.getValue()
                                        .apply(before.spec())
                                        .equals(field.getValue().apply(after.spec())))
                                .map(Map.Entry::getKey),
                        PodAnnotations.BANDWIDTH.stream()
                                .filter(key -> !Objects.equals(
                                        before.metadata().annotations().get(key),
                                        after.metadata().annotations().get(key))))
                .findFirst()
                .map(field -> "The edit of " + field + " needs a new sandbox");
    }
}
