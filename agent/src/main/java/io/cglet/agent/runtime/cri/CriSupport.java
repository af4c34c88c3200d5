package io.cglet.agent.runtime.cri;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.InnerPaths;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.agent.model.api.PodNamespaces;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.Volume;
import io.cglet.agent.model.config.ImageConfig;
import io.cglet.agent.runtime.Support;
import io.cglet.agent.runtime.VolumeSupport;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Which of a pod's fields cglet passes to a container runtime. What depends on that runtime is in {@link FeatureChecks}. */
public final class CriSupport {

    /** Without a cluster these have nobody to act on them. */
    private static final Map<String, String> FOR_CLUSTERS = Map.of(
            "schedulerName",
            "default-scheduler",
            "serviceAccount",
            "default",
            "serviceAccountName",
            "default",
            "automountServiceAccountToken",
            "false",
            "schedulingGates",
            "",
            "topologySpreadConstraints",
            "",
            "nodeName",
            "");

    private final Pod pod;
    private final JsonNode spec;
    private final List<String> refusals = new ArrayList<>();
    private final List<String> ignored = new ArrayList<>();

    private CriSupport(Pod pod) {
        this.pod = pod;
        this.spec = pod.document().path("spec");
    }

    public static Support of(Pod pod, ImageConfig config) {
        CriSupport check = new CriSupport(pod);
        check.checkPod();
        check.refusals.addAll(Sysctls.refusals(pod.spec(), config.allowedUnsafeSysctls()));
        check.refusals.addAll(VolumeSupport.refusals(pod));
        for (String list : List.of("initContainers", "containers")) {
            for (int i = 0; i < check.spec.path(list).size(); i++) {
                check.checkContainer(
                        "spec." + list + "[" + i + "]", check.spec.path(list).path(i));
            }
        }
        return new Support(List.copyOf(check.refusals), List.copyOf(check.ignored));
    }

    private void checkPod() {
        if (pod.clusterUid().isEmpty()) {
            new TreeMap<>(FOR_CLUSTERS).forEach((field, usual) -> {
                if (Support.asksForSomething(spec.path(field))
                        && (usual.isEmpty() || !spec.path(field).asText().equals(usual))) {
                    ignored.add("spec." + field);
                }
            });
            Stream.of("podAffinity", "podAntiAffinity")
                    .filter(field ->
                            Support.asksForSomething(spec.path("affinity").path(field)))
                    .forEach(field -> ignored.add("spec.affinity." + field));
            pod.spec().volumes().stream()
                    .filter(Volume::isApiAccess)
                    .forEach(it -> ignored.add("the volume " + it.name()));
        }
        if (!spec.path("ephemeralContainers").isEmpty()) {
            ignored.add("spec.ephemeralContainers");
        }
        if (!spec.path("resourceClaims").isEmpty()) {
            refusals.add("spec.resourceClaims: cglet has no dynamic resource allocation (DRA)");
        }
        if (spec.at("/os/name").asText().equals("windows")) {
            refusals.add("spec.os.name: this is a Linux machine");
        }
        PodNamespaces shared = pod.spec().namespaces();
        if (!shared.hostUsers() && (shared.hostNetwork() || shared.hostPid() || shared.hostIpc())) {
            refusals.add("spec.hostUsers: false cannot be combined with hostNetwork, hostPID or hostIPC");
        }
        PodAnnotations.BANDWIDTH.forEach(this::checkBandwidth);
        checkContext("spec.securityContext", spec.path("securityContext"));
    }

    private void checkBandwidth(String key) {
        try {
            long bits = Quantity.parse(pod.metadata().annotations().getOrDefault(key, "1M"))
                    .value();
            if (bits < 1000 || bits > 1_000_000_000_000_000L) {
                refusals.add(key + ": must be from 1k to 1P bits a second");
            } else if (pod.spec().hostNetwork() && pod.metadata().annotations().containsKey(key)) {
                refusals.add(key + ": a pod with hostNetwork has no interface of its own to limit");
            }
        } catch (IllegalArgumentException e) {
            refusals.add(key + ": must be bits a second, such as 10M");
        }
    }

    private void checkContainer(String path, JsonNode container) {
        refusals.addAll(VolumeSupport.refusals(pod, path, container));
        if (container.at("/securityContext/procMount").asText().equals("Unmasked")
                && pod.spec().namespaces().hostUsers()) {
            refusals.add(path + ".securityContext.procMount: Unmasked needs hostUsers: false");
        }
        checkContext(path + ".securityContext", container.path("securityContext"));
    }

    private void checkContext(String path, JsonNode context) {
        if (Support.asksForSomething(context.path("windowsOptions"))) {
            ignored.add(path + ".windowsOptions");
        }
        if (Support.asksForSomething(context.path("seLinuxChangePolicy"))) {
            ignored.add(path + ".seLinuxChangePolicy");
        }
        String profile = context.at("/seccompProfile/localhostProfile").asText();
        if (!InnerPaths.staysWithin(profile)) {
            refusals.add(path
                    + ".seccompProfile.localhostProfile: must be a relative path within seccomp/ in the state folder");
        }
    }
}
