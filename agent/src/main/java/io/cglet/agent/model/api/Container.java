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
 * @param restartPolicy replaces the pod's
 * @param targetContainer the one whose processes an ephemeral container is to see
 */
public record Container(
        Role role,
        String name,
        Optional<String> image,
        String imagePullPolicy,
        List<String> command,
        List<String> args,
        Optional<String> workingDir,
        List<EnvVar> env,
        List<EnvFromSource> envFrom,
        List<Port> ports,
        ResourceRequirements resources,
        List<PodResourceClaim.Use> claims,
        Map<String, ResizePolicy> resizePolicy,
        Optional<RestartPolicy> restartPolicy,
        List<RestartRule> restartRules,
        Optional<Probe> startupProbe,
        Optional<Probe> livenessProbe,
        Optional<Probe> readinessProbe,
        Lifecycle lifecycle,
        String terminationMessagePath,
        TerminationMessagePolicy terminationMessagePolicy,
        SecurityContext securityContext,
        List<VolumeMount> volumeMounts,
        List<VolumeDevice> volumeDevices,
        boolean stdin,
        boolean stdinOnce,
        boolean tty,
        Optional<String> targetContainer) {
    /** The list of the pod's spec that it is in. */
    public enum Role {
        INIT,
        APP,
        EPHEMERAL
    }

    /** A port that the container says it listens on. The host port is 0 if none is to be forwarded. */
    public record Port(Optional<String> name, int containerPort, String protocol, String hostIp, int hostPort) {}

    /** Where it has a volume in Block mode. */
    public record VolumeDevice(String name, String devicePath) {}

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

    static Container of(Role role, JsonNode json) {
        Map<String, ResizePolicy> resizePolicy = new HashMap<>();
        for (JsonNode policy : json.path("resizePolicy")) {
            resizePolicy.put(
                    JsonFields.textOrEmpty(policy, "resourceName"),
                    JsonFields.constant(policy, "restartPolicy", ResizePolicy.NOT_REQUIRED));
        }
        return new Container(
                role,
                JsonFields.textOrEmpty(json, "name"),
                JsonFields.text(json, "image"),
                JsonFields.textOrEmpty(json, "imagePullPolicy"),
                JsonFields.texts(json, "command"),
                JsonFields.texts(json, "args"),
                JsonFields.text(json, "workingDir"),
                JsonFields.list(json, "env", EnvVar::of),
                JsonFields.list(json, "envFrom", EnvFromSource::of),
                JsonFields.list(
                        json,
                        "ports",
                        port -> new Port(
                                JsonFields.text(port, "name"),
                                port.path("containerPort").asInt(),
                                JsonFields.textOrEmpty(port, "protocol"),
                                JsonFields.textOrEmpty(port, "hostIP"),
                                port.path("hostPort").asInt())),
                ResourceRequirements.of(json.path("resources")),
                JsonFields.list(json.path("resources"), "claims", PodResourceClaim.Use::of),
                Map.copyOf(resizePolicy),
                JsonFields.text(json, "restartPolicy").map(RestartPolicy::of),
                JsonFields.list(json, "restartPolicyRules", RestartRule::of),
                JsonFields.object(json, "startupProbe", Probe::of),
                JsonFields.object(json, "livenessProbe", Probe::of),
                JsonFields.object(json, "readinessProbe", Probe::of),
                Lifecycle.of(json.path("lifecycle")),
                JsonFields.textOrEmpty(json, "terminationMessagePath"),
                JsonFields.constant(json, "terminationMessagePolicy", TerminationMessagePolicy.FILE),
                SecurityContext.of(json.path("securityContext")),
                JsonFields.list(json, "volumeMounts", VolumeMount::of),
                JsonFields.list(
                        json,
                        "volumeDevices",
                        device -> new VolumeDevice(
                                JsonFields.textOrEmpty(device, "name"), JsonFields.textOrEmpty(device, "devicePath"))),
                json.path("stdin").asBoolean(),
                json.path("stdinOnce").asBoolean(),
                json.path("tty").asBoolean(),
                JsonFields.text(json, "targetContainerName"));
    }

    public boolean mounts(Volume volume) {
        return volumeMounts.stream().anyMatch(mount -> mount.name().equals(volume.name()));
    }

    public boolean hasAsDevice(Volume volume) {
        return volumeDevices.stream().anyMatch(device -> device.name().equals(volume.name()));
    }

    /** Whether this is an init container that keeps running beside the app containers. */
    public boolean isSidecar() {
        return role == Role.INIT && restartPolicy.equals(Optional.of(RestartPolicy.ALWAYS));
    }

    public boolean isEphemeral() {
        return role == Role.EPHEMERAL;
    }

    /** Whether it mounts the volume, has it as a device, or takes a variable from a file in it. */
    public boolean uses(Volume volume) {
        return mounts(volume)
                || hasAsDevice(volume)
                || fileKeyRefs().stream().anyMatch(it -> it.volumeName().equals(volume.name()));
    }

    public List<EnvVar.FileKeyRef> fileKeyRefs() {
        return env.stream()
                .flatMap(it -> it.valueFrom().stream())
                .filter(EnvVar.FileKeyRef.class::isInstance)
                .map(EnvVar.FileKeyRef.class::cast)
                .toList();
    }

    /** That of the first restart rule that matches. */
    public Optional<RestartRule.Action> actionAfter(int exitCode) {
        return restartRules.stream()
                .filter(it -> it.matches(exitCode))
                .findFirst()
                .map(RestartRule::action);
    }
}
