package io.cglet.agent.runtime.host;

import static io.cglet.agent.runtime.Support.asksForSomething;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.runtime.Support;
import io.cglet.agent.runtime.VolumeSupport;
import io.cglet.cgroupfs.linux.Identity;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Which of a pod's fields a plain process can honour. */
final class HostSupport {
    private static final String NO_ISOLATION =
            "the host runtime limits resources, mounts volumes, and isolates nothing else";

    /** Fields that cglet acts on, or that ask for what a host process has anyway. */
    private static final Set<String> POD_FIELDS = Set.of(
            "containers",
            "initContainers",
            "restartPolicy",
            "terminationGracePeriodSeconds",
            "activeDeadlineSeconds",
            "overhead",
            "resources",
            "priority",
            "preemptionPolicy",
            "nodeSelector",
            "tolerations",
            "affinity",
            "runtimeClassName",
            "readinessGates",
            "securityContext",
            "os",
            "hostNetwork",
            "hostPID",
            "hostIPC",
            "hostUsers",
            "shareProcessNamespace",
            "volumes",
            "resourceClaims");

    /** What a control plane acts on. */
    private static final Set<String> FOR_CLUSTERS =
            Set.of("nodeName", "schedulerName", "schedulingGates", "topologySpreadConstraints", "enableServiceLinks");

    private static final Set<String> CONTAINER_FIELDS = Set.of(
            "name",
            "image",
            "imagePullPolicy",
            "command",
            "args",
            "workingDir",
            "env",
            "envFrom",
            "ports",
            "resources",
            "resizePolicy",
            "restartPolicy",
            "startupProbe",
            "livenessProbe",
            "readinessProbe",
            "lifecycle",
            "terminationMessagePath",
            "terminationMessagePolicy",
            "volumeMounts",
            "volumeDevices",
            "securityContext");

    /** What the API server fills in unasked, and so is not worth a warning. */
    private static final Map<String, String> POD_DEFAULTS = Map.of(
            "dnsPolicy", "ClusterFirst",
            "schedulerName", "default-scheduler",
            "enableServiceLinks", "true",
            "serviceAccount", "default",
            "serviceAccountName", "default");

    private final PodSpec pod;
    private final Identity agent;
    private final Set<String> refusals = new LinkedHashSet<>();
    private final List<String> ignored = new ArrayList<>();

    private HostSupport(PodSpec pod, Identity agent) {
        this.pod = pod;
        this.agent = agent;
    }

    static Support of(Pod pod, Identity agent) {
        HostSupport check = new HostSupport(pod.spec(), agent);
        ObjectNode document = pod.document();
        ObjectNode spec = document.withObjectProperty("spec");
        if (document.path("metadata").has("ownerReferences")
                && spec.path("hostname").isTextual()
                && pod.key().name().startsWith(spec.path("hostname").asText())) {
            // Its controller set these, to the name that HOSTNAME has anyway.
            spec.remove(List.of("hostname", "subdomain"));
        }
        check.checkPod(spec, pod.clusterUid().isPresent());
        check.refusals.addAll(VolumeSupport.refusals(pod));
        check.refusals.addAll(MountSupport.refusals(pod, agent));
        for (String list : List.of("initContainers", "containers")) {
            for (int i = 0; i < spec.path(list).size(); i++) {
                check.checkContainer(
                        pod, "spec." + list + "[" + i + "]", spec.path(list).path(i));
            }
        }
        return new Support(List.copyOf(check.refusals), List.copyOf(check.ignored));
    }

    private void checkPod(JsonNode spec, boolean inCluster) {
        if (!spec.path("resourceClaims").isEmpty()) {
            refuse("spec.resourceClaims", "cglet has no dynamic resource allocation (DRA)");
        }
        spec.properties().forEach(field -> {
            boolean usual = field.getValue().asText().equals(POD_DEFAULTS.get(field.getKey()))
                    || (field.getKey().equals("priorityClassName") && (pod.priority() != 0 || spec.has("priority")));
            if (!POD_FIELDS.contains(field.getKey())
                    && !usual
                    && !(inCluster && FOR_CLUSTERS.contains(field.getKey()))
                    && asksForSomething(field.getValue())) {
                ignored.add("spec." + field.getKey());
            }
        });
        for (String field : List.of("podAffinity", "podAntiAffinity")) {
            if (!inCluster && asksForSomething(spec.path("affinity").path(field))) {
                ignored.add("spec.affinity." + field);
            }
        }
        if (!spec.path("hostUsers").asBoolean(true)) {
            refuse("spec.hostUsers", NO_ISOLATION);
        }
        if (spec.path("os").path("name").asText().equals("windows")) {
            refuse("spec.os.name", "this is a Linux machine");
        }
        checkConfinement("spec.securityContext", spec.path("securityContext"));
        if (!agent.isRoot() && extraGroups()) {
            refuse(
                    "spec.securityContext.supplementalGroups or fsGroup",
                    "only an agent that is root can change groups");
        }
    }

    private boolean extraGroups() {
        return Credentials.extraGroups(pod).stream().anyMatch(group -> group != agent.gid());
    }

    private void checkContainer(Pod whole, String path, JsonNode json) {
        Container container = pod.container(json.path("name").asText()).orElseThrow();
        json.properties().forEach(field -> {
            if (!CONTAINER_FIELDS.contains(field.getKey()) && asksForSomething(field.getValue())) {
                ignored.add(path + "." + field.getKey());
            }
        });
        for (JsonNode port : json.path("ports")) {
            if (port.path("hostPort").asInt() != 0 && !port.path("hostPort").equals(port.path("containerPort"))) {
                ignored.add("the forwarding of " + path + ".ports[].hostPort");
            }
        }
        if (container.command().isEmpty()) {
            refuse(path + ".command", "the host runtime has no image to take an entry point from; add a command");
        }
        checkConfinement(path + ".securityContext", json.path("securityContext"));
        checkUser(path + ".securityContext", container);
        refusals.addAll(VolumeSupport.refusals(whole, path, json));
        refusals.addAll(MountSupport.refusals(whole, path, container));
    }

    private void checkConfinement(String path, JsonNode context) {
        for (String field : List.of("seLinuxOptions", "sysctls")) {
            if (asksForSomething(context.path(field))) {
                refuse(path + "." + field, NO_ISOLATION);
            }
        }
        for (String field : List.of("seLinuxChangePolicy", "windowsOptions")) {
            if (asksForSomething(context.path(field))) {
                ignored.add(path + "." + field);
            }
        }
        for (String profile : List.of("seccompProfile", "appArmorProfile")) {
            if (!context.path(profile).path("type").asText("Unconfined").equals("Unconfined")) {
                refuse(path + "." + profile, NO_ISOLATION);
            }
        }
    }

    private void checkUser(String path, Container container) {
        long uid = Credentials.uidOf(pod, container, agent);
        boolean otherUser = uid != agent.uid();
        boolean otherGroup = Credentials.askedGid(pod, container).orElse(agent.gid()) != agent.gid();
        boolean mustNotBeRoot =
                pod.securityContext().effectiveFor(container).runAsNonRoot().orElse(false);
        if (mustNotBeRoot && uid == 0) {
            refuse(path + ".runAsNonRoot", "the container would run as root; set runAsUser");
        }
        if (!agent.isRoot() && (otherUser || otherGroup)) {
            refuse(
                    path + (otherUser ? ".runAsUser" : ".runAsGroup"),
                    "only an agent that is root can change it, and this one is " + agent.uid() + ":" + agent.gid());
        }
    }

    private void refuse(String field, String cause) {
        refusals.add(field + ": " + cause);
    }
}
