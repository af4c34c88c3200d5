package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The fields of a container that cglet acts on.
 *
 * @param resizePolicy by resource name; one that is not listed needs no restart
 * @param restartPolicy set only on a sidecar
 */
public record Container(
        String name,
        Optional<String> image,
        List<String> command,
        List<String> args,
        Optional<String> workingDir,
        List<EnvVar> env,
        List<EnvFromSource> envFrom,
        List<Port> ports,
        ResourceRequirements resources,
        Map<String, ResizePolicy> resizePolicy,
        Optional<RestartPolicy> restartPolicy,
        Optional<Probe> startupProbe,
        Optional<Probe> livenessProbe,
        Optional<Probe> readinessProbe,
        Lifecycle lifecycle,
        String terminationMessagePath,
        TerminationMessagePolicy terminationMessagePolicy,
        SecurityContext securityContext) {

    /** A port that the container says it listens on. */
    public record Port(Optional<String> name, int containerPort) {}

    /** What a change of one resource takes. */
    public enum ResizePolicy {
        NOT_REQUIRED,
        RESTART_CONTAINER
    }

    /** Where the message of an exited container comes from. */
    public enum TerminationMessagePolicy {
        FILE,
        FALLBACK_TO_LOGS_ON_ERROR
    }

    static Container of(JsonNode json) {
        Map<String, ResizePolicy> resizePolicy = new HashMap<>();
        for (JsonNode policy : json.path("resizePolicy")) {
            boolean restarts = Nodes.textOrEmpty(policy, "restartPolicy").equals("RestartContainer");
            resizePolicy.put(
                    Nodes.textOrEmpty(policy, "resourceName"),
                    restarts ? ResizePolicy.RESTART_CONTAINER : ResizePolicy.NOT_REQUIRED);
        }
        return new Container(
                Nodes.textOrEmpty(json, "name"),
                Nodes.text(json, "image"),
                Nodes.texts(json, "command"),
                Nodes.texts(json, "args"),
                Nodes.text(json, "workingDir"),
                Nodes.list(json, "env", EnvVar::of),
                Nodes.list(json, "envFrom", EnvFromSource::of),
                Nodes.list(
                        json,
                        "ports",
                        port -> new Port(
                                Nodes.text(port, "name"),
                                port.path("containerPort").asInt())),
                ResourceRequirements.of(json.path("resources")),
                Map.copyOf(resizePolicy),
                Nodes.text(json, "restartPolicy").map(RestartPolicy::of),
                Nodes.object(json, "startupProbe", Probe::of),
                Nodes.object(json, "livenessProbe", Probe::of),
                Nodes.object(json, "readinessProbe", Probe::of),
                Lifecycle.of(json.path("lifecycle")),
                Nodes.textOrEmpty(json, "terminationMessagePath"),
                Nodes.textOrEmpty(json, "terminationMessagePolicy").equals("FallbackToLogsOnError")
                        ? TerminationMessagePolicy.FALLBACK_TO_LOGS_ON_ERROR
                        : TerminationMessagePolicy.FILE,
                SecurityContext.of(json.path("securityContext")));
    }

    /** Whether this is an init container that keeps running beside the app containers. */
    public boolean isSidecar() {
        return restartPolicy.equals(Optional.of(RestartPolicy.ALWAYS));
    }
}
