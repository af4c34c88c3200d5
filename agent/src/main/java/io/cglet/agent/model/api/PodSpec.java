package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * The fields of a pod's {@code spec} that cglet acts on.
 *
 * @param resources the pod's own requests and limits, which replace its containers' totals
 * @param priority the stated priority, or that of a built-in priority class, or 0
 * @param readinessGates the condition types that must also hold for the pod to be ready
 */
public record PodSpec(
        List<Container> initContainers,
        List<Container> containers,
        List<Container> ephemeralContainers,
        RestartPolicy restartPolicy,
        Duration terminationGracePeriod,
        Optional<Duration> activeDeadline,
        Map<String, Quantity> overhead,
        ResourceRequirements resources,
        List<PodResourceClaim> resourceClaims,
        int priority,
        Optional<String> priorityClassName,
        Optional<String> runtimeClassName,
        List<String> readinessGates,
        Optional<String> serviceAccountName,
        PodSecurityContext securityContext,
        Scheduling scheduling,
        List<Volume> volumes,
        PodNamespaces namespaces,
        PodDns dns,
        List<String> imagePullSecrets,
        boolean linksServices) {

    /** The runtime class of pods whose commands run as plain processes. */
    public static final String HOST_RUNTIME_CLASS = "host";

    public static final int CRITICAL_PRIORITY = 2_000_000_000;
    private static final String NODE_CRITICAL = "system-node-critical";

    static PodSpec of(JsonNode json) {
        int classPriority = switch (JsonFields.textOrEmpty(json, "priorityClassName")) {
            case NODE_CRITICAL -> CRITICAL_PRIORITY + 1000;
            case "system-cluster-critical" -> CRITICAL_PRIORITY;
            default -> 0;
        };
        List<Container> inits = JsonFields.list(json, "initContainers", it -> Container.of(Container.Role.INIT, it));
        List<Container> apps = JsonFields.list(json, "containers", it -> Container.of(Container.Role.APP, it));
        return new PodSpec(
                inits,
                apps,
                JsonFields.list(json, "ephemeralContainers", it -> Container.of(Container.Role.EPHEMERAL, it)),
                RestartPolicy.of(JsonFields.textOrEmpty(json, "restartPolicy")),
                JsonFields.seconds(json, "terminationGracePeriodSeconds").orElse(Duration.ZERO),
                JsonFields.seconds(json, "activeDeadlineSeconds"),
                JsonFields.map(json, "overhead", Quantity::parse),
                ResourceRequirements.of(json.path("resources")),
                JsonFields.list(json, "resourceClaims", PodResourceClaim::of),
                json.path("priority").asInt(classPriority),
                JsonFields.text(json, "priorityClassName"),
                JsonFields.text(json, "runtimeClassName"),
                JsonFields.list(json, "readinessGates", gate -> JsonFields.textOrEmpty(gate, "conditionType")),
                JsonFields.text(json, "serviceAccountName"),
                PodSecurityContext.of(json.path("securityContext")),
                Scheduling.of(json, inits, apps),
                JsonFields.list(json, "volumes", Volume::of),
                PodNamespaces.of(json),
                PodDns.of(json),
                JsonFields.list(json, "imagePullSecrets", secret -> JsonFields.textOrEmpty(secret, "name")),
                json.path("enableServiceLinks").asBoolean(true));
    }

    /** Init containers and sidecars in their order, then the app containers. Ephemeral ones are no part of the workload. */
    public List<Container> allContainers() {
        List<Container> all = new ArrayList<>(initContainers);
        all.addAll(containers);
        return List.copyOf(all);
    }

    /** {@link #allContainers}, then the ephemeral ones. */
    public Stream<Container> withEphemeral() {
        return Stream.of(initContainers, containers, ephemeralContainers).flatMap(List::stream);
    }

    /** The container's own, or else the pod's. */
    public RestartPolicy restartPolicyOf(Container container) {
        return container.restartPolicy().orElse(restartPolicy);
    }

    /** Whether an app container is restarted however it exits, so that the pod never finishes. */
    public boolean runsForever() {
        return containers.stream().anyMatch(app -> restartPolicyOf(app) == RestartPolicy.ALWAYS);
    }

    public Optional<Container> container(String name) {
        return withEphemeral()
                .filter(container -> container.name().equals(name))
                .findFirst();
    }

    /** Those of its containers and of its volumes. */
    public Stream<String> images() {
        return Stream.concat(
                allContainers().stream().flatMap(container -> container.image().stream()),
                volumes.stream().flatMap(volume -> volume.image().stream()).map(VolumeSource.Image::reference));
    }

    public boolean hostNetwork() {
        return namespaces.hostNetwork();
    }

    /** Whether its {@code dnsPolicy} lets it look up Services. */
    public boolean usesClusterNames() {
        return dns.policy().equals("ClusterFirstWithHostNet")
                || (dns.policy().equals("ClusterFirst") && !hostNetwork());
    }

    public boolean isPrivileged() {
        return allContainers().stream().anyMatch(it -> it.securityContext().privileged());
    }

    /** The ports that are to be forwarded from the machine. */
    public List<Container.Port> forwardedPorts() {
        return allContainers().stream()
                .flatMap(it -> it.ports().stream())
                .filter(port -> port.hostPort() > 0)
                .toList();
    }

    public boolean asksForHostRuntime() {
        return runtimeClassName.equals(Optional.of(HOST_RUNTIME_CLASS));
    }

    /** By its priority alone; see {@link Pod#isCritical}. */
    public boolean isCritical() {
        return priority >= CRITICAL_PRIORITY;
    }

    public boolean isNodeCritical() {
        return isCritical() && priorityClassName.equals(Optional.of(NODE_CRITICAL));
    }

    /** What the pod as a whole requests, overhead included (k8s.io/component-helpers, resource/helpers.go). */
    public Map<String, Quantity> totalRequests() {
        Map<String, Quantity> totals = new TreeMap<>(containerRequests());
        totals.putAll(resources.requests());
        overhead.forEach((name, amount) -> totals.merge(name, amount, Quantity::plus));
        return totals;
    }

    /** The most that the containers request at any one time, by resource. */
    public Map<String, Quantity> containerRequests() {
        return peak(ResourceRequirements::requests);
    }

    /** The highest sum of limits among containers that run together, by resource. No limit counts as zero. */
    public Map<String, Quantity> containerLimits() {
        return peak(ResourceRequirements::limits);
    }

    /** A plain init container runs beside the sidecars listed before it; app containers run beside all sidecars. */
    private Map<String, Quantity> peak(Function<ResourceRequirements, Map<String, Quantity>> side) {
        Map<String, Quantity> running = new TreeMap<>();
        Map<String, Quantity> peak = new TreeMap<>();
        for (Container init : initContainers) {
            side.apply(init.resources()).forEach((name, amount) -> {
                Quantity together = running.getOrDefault(name, Quantity.ZERO).plus(amount);
                peak.merge(name, together, Quantity::max);
                if (init.isSidecar()) {
                    running.put(name, together);
                }
            });
        }
        for (Container app : containers) {
            side.apply(app.resources()).forEach((name, amount) -> running.merge(name, amount, Quantity::plus));
        }
        running.forEach((name, amount) -> peak.merge(name, amount, Quantity::max));
        return peak;
    }
}
