package io.cglet.agent.report.status;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.GoDuration;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.model.api.VolumeMount;
import io.cglet.agent.policy.lifecycle.ContainerState;
import io.cglet.agent.policy.lifecycle.Exit;
import io.cglet.agent.policy.lifecycle.Instance;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.RuntimeIds;
import io.cglet.agent.report.events.ApiTime;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** A pod's containers as core/v1 ContainerStatus. */
record ContainerJson(PodView view) {
    ObjectNode of(Container spec) {
        PodState pod = view.state();
        ContainerState container = pod.container(spec.name());
        Optional<Instance> running = container.instance().filter(it -> it.stage() != Instance.Stage.LAUNCHING);
        boolean plainInit = PodPhases.isPlainInit(pod.pod().spec(), spec.name());
        ObjectNode json = JsonNodeFactory.instance
                .objectNode()
                .put("name", spec.name())
                .put("image", spec.image().orElse(""))
                .put("imageID", container.latestIds().map(RuntimeIds::image).orElse(""))
                .put("restartCount", container.restartCount())
                .put(
                        "ready",
                        plainInit
                                ? PodPhases.hasPassed(pod, spec)
                                : running.filter(Instance::isReady).isPresent() && !spec.isEphemeral())
                .put(
                        "started",
                        running.filter(it -> it.stage() == Instance.Stage.STARTED)
                                .isPresent());
        if (container.starts() > 0) {
            PodJson.putUnlessEmpty(json, "containerID", id(spec, container.restartCount()));
        }
        ObjectNode state = json.putObject("state");
        Optional<Exit> last = container.lastExit();

        if (running.isPresent()) {
            state.putObject("running")
                    .put("startedAt", ApiTime.format(running.get().startedAt()));
        } else if (container.instance().isPresent() || last.isEmpty() || PodPhases.waitsToRun(pod, spec)) {
            StatusReason waiting = waiting(spec, container);
            PodJson.putUnlessEmpty(
                    state.putObject("waiting").put("reason", waiting.reason()), "message", waiting.message());
        } else {
            state.set("terminated", terminated(spec, last.get()));
            last = container.exitBefore();
        }
        if (!state.has("waiting")) { // an edit may have given it another image since
            container.latestIds().flatMap(RuntimeIds::imageName).ifPresent(image -> json.put("image", image));
        }
        ObjectNode lastState = json.putObject("lastState");
        last.ifPresent(exit -> lastState.set("terminated", terminated(spec, exit)));
        if (pod.allocation().isPresent() && !spec.isEphemeral()) {
            putQuantities(json, "allocatedResources", spec.resources().requests());
            ResourceRequirements actual =
                    container.instance().map(Instance::actual).orElse(spec.resources());
            ObjectNode resources = json.putObject("resources");
            putQuantities(resources, "requests", actual.requests());
            putQuantities(resources, "limits", actual.limits());
        }
        putDevices(json, spec);
        spec.lifecycle().stopSignal().ifPresent(signal -> json.put("stopSignal", signal));
        Optional<RuntimeIds.Facts> facts = container.latestIds().flatMap(RuntimeIds::facts);
        facts.flatMap(RuntimeIds.Facts::user)
                .ifPresent(user -> user.supplementalGroups()
                        .forEach(json.withObject("/user/linux")
                                .put("uid", user.uid())
                                .put("gid", user.gid())
                                .putArray("supplementalGroups")::add));
        spec.volumeMounts()
                .forEach(
                        mount -> putMount(json.withArrayProperty("volumeMounts").addObject(), mount, facts));
        return json;
    }

    /** What IfPossible comes to is left out until the runtime has been asked. */
    private void putMount(ObjectNode json, VolumeMount mount, Optional<RuntimeIds.Facts> facts) {
        json.put("name", mount.name()).put("mountPath", mount.mountPath());
        if (mount.readOnly()) {
            Optional<Boolean> recursive =
                    mount.recursiveReadOnly() == VolumeMount.RecursiveReadOnly.IF_POSSIBLE && view.fromImages()
                            ? facts.map(RuntimeIds.Facts::recursiveReadOnlyMounts)
                            : Optional.of(mount.recursiveReadOnly() != VolumeMount.RecursiveReadOnly.DISABLED);
            json.put("readOnly", true);
            recursive.ifPresent(it -> json.put("recursiveReadOnly", it ? "Enabled" : "Disabled"));
        }
    }

    private void putDevices(ObjectNode json, Container spec) {
        Map<String, Map<String, HeldDevice>> byResource = new TreeMap<>();
        view.devices().stream()
                .filter(it -> it.container().equals(spec.name()))
                .forEach(it -> byResource
                        .computeIfAbsent(it.resource(), any -> new TreeMap<>())
                        .put(it.id(), it));
        byResource.forEach((resource, devices) -> {
            ArrayNode list = json.withArrayProperty("allocatedResourcesStatus")
                    .addObject()
                    .put("name", resource)
                    .putArray("resources");
            devices.values()
                    .forEach(it -> PodJson.putUnlessEmpty(
                            list.addObject()
                                    .put("resourceID", it.id())
                                    .put("health", it.health().toString()),
                            "message",
                            it.message()));
        });
    }

    private StatusReason waiting(Container spec, ContainerState container) {
        PodState pod = view.state();
        if (view.backOffUntil(spec.name()).isPresent()) {
            return new StatusReason(
                    "CrashLoopBackOff",
                    "back-off " + GoDuration.format(container.backOff().delay(view.timing()))
                            + " restarting failed container=" + spec.name() + " pod="
                            + pod.key().name() + "_" + pod.key().namespace() + "(" + pod.uid() + ")");
        }
        boolean initializing =
                !pod.isInitialized() && !pod.pod().spec().initContainers().isEmpty() && !spec.isEphemeral();
        return Optional.ofNullable(view.startProblems().get(spec.name()))
                .or(() -> pod.desired()
                        .statusReason()
                        .filter(statusReason -> pod.allocation().isEmpty()))
                .orElse(new StatusReason(initializing ? "PodInitializing" : "ContainerCreating", ""));
    }

    private ObjectNode terminated(Container spec, Exit exit) {
        ObjectNode json = JsonNodeFactory.instance
                .objectNode()
                .put("exitCode", exit.code())
                .put("reason", exit.reason())
                .put("startedAt", ApiTime.format(exit.startedAt()))
                .put("finishedAt", ApiTime.format(exit.finishedAt()))
                .put("containerID", id(spec, exit.attempt()));
        PodJson.putUnlessEmpty(json, "message", exit.message());
        return json;
    }

    private String id(Container spec, int attempt) {
        return view.fromImages()
                ? view.state()
                        .container(spec.name())
                        .idsOf(attempt)
                        .map(RuntimeIds::container)
                        .orElse("")
                : "host://" + view.state().uid() + "-" + spec.name() + "-" + attempt;
    }

    static void putQuantities(ObjectNode parent, String field, Map<String, Quantity> quantities) {
        new TreeMap<>(quantities)
                .forEach((name, amount) -> parent.withObjectProperty(field).put(name, amount.toString()));
    }
}
