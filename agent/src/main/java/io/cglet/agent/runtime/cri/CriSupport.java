package io.cglet.agent.runtime.cri;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.InnerPaths;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.agent.model.api.PodNamespaces;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.SecurityContext;
import io.cglet.agent.model.config.ImageConfig;
import io.cglet.agent.runtime.PodSupport;
import io.cglet.agent.runtime.Support;
import java.util.Optional;
import java.util.stream.Stream;

/** Which of a pod's fields cglet passes to a container runtime. What depends on that runtime is in {@link FeatureChecks}. */
public final class CriSupport {
    private final Pod pod;
    private final PodSupport findings;

    private CriSupport(Pod pod) {
        this.pod = pod;
        this.findings = new PodSupport(pod);
    }

    public static Support of(Pod pod, ImageConfig config) {
        return of(pod, config, Optional.empty());
    }

    static Support of(Pod pod, ImageConfig config, Optional<RuntimeFacts> runtime) {
        CriSupport check = new CriSupport(pod);
        // A kubelet rejects such a pod, so that its controller tries elsewhere. One from a file waits for a newer
        // runtime.
        runtime.filter(any -> pod.clusterUid().isPresent())
                .flatMap(facts -> FeatureChecks.lackOfStrictGroups(pod.spec(), facts))
                .ifPresent(lack -> check.findings.refuse("spec.securityContext.supplementalGroupsPolicy", lack));
        if (runtime.filter(facts -> !facts.hasAppArmor()).isPresent()
                && pod.clusterUid().isPresent()
                && asksForAppArmor(pod)) {
            check.findings.refuse("spec.securityContext.appArmorProfile", "AppArmor is not enabled on the host");
        }
        check.checkPod();
        check.findings.refuseAll(Sysctls.refusals(pod.spec(), config.allowedUnsafeSysctls()));
        check.findings.forEachContainer(check::checkContainer);
        return check.findings.result();
    }

    /** The API server turns the older annotations into these fields. */
    private static boolean asksForAppArmor(Pod pod) {
        return Stream.concat(
                        Stream.of(pod.spec().securityContext().defaults()),
                        pod.spec().allContainers().stream().map(Container::securityContext))
                .flatMap(it -> it.appArmorProfile().stream())
                .anyMatch(it -> it.type() != SecurityContext.Profile.Type.UNCONFINED);
    }

    private void checkPod() {
        PodNamespaces shared = pod.spec().namespaces();
        if (!shared.hostUsers() && (shared.hostNetwork() || shared.hostPid() || shared.hostIpc())) {
            findings.refuse("spec.hostUsers", "false cannot be combined with hostNetwork, hostPID or hostIPC");
        }
        PodAnnotations.BANDWIDTH.forEach(this::checkBandwidth);
        checkContext("spec.securityContext", findings.spec().path("securityContext"));
    }

    private void checkBandwidth(String key) {
        try {
            long bits = Quantity.parse(pod.metadata().annotations().getOrDefault(key, "1M"))
                    .value();
            if (bits < 1000 || bits > 1_000_000_000_000_000L) {
                findings.refuse(key, "must be from 1k to 1P bits a second");
            } else if (pod.spec().hostNetwork() && pod.metadata().annotations().containsKey(key)) {
                findings.notice(key, "a pod with hostNetwork has no interface of its own to limit");
            }
        } catch (IllegalArgumentException e) {
            findings.refuse(key, "must be bits a second, such as 10M");
        }
    }

    private void checkContainer(String path, JsonNode container) {
        if (container.at("/securityContext/procMount").asText().equals("Unmasked")
                && pod.spec().namespaces().hostUsers()) {
            findings.refuse(path + ".securityContext.procMount", "Unmasked needs hostUsers: false");
        }
        checkContext(path + ".securityContext", container.path("securityContext"));
    }

    private void checkContext(String path, JsonNode context) {
        if (!InnerPaths.staysWithin(
                context.at("/seccompProfile/localhostProfile").asText())) {
            findings.refuse(
                    path + ".seccompProfile.localhostProfile",
                    "must be a relative path within seccomp/ in the state folder");
        }
    }
}
