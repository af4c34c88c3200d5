package io.cglet.agent.runtime.cri;

import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.model.api.Volume;
import io.cglet.agent.model.api.VolumeMount;
import io.cglet.agent.runtime.ContainerEdits;
import io.cglet.agent.runtime.NotReady;
import io.cglet.agent.runtime.PodContext;
import io.cglet.cgroupfs.systemd.Slices;
import io.cglet.wire.Cri;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** Keeps a pod from starting on a runtime that would pass over a field which it does not know. */
final class FeatureChecks {
    private final RuntimeFacts facts;
    private final List<String> lacks = new ArrayList<>();
    private final List<String> ignored = new ArrayList<>();

    private FeatureChecks(RuntimeFacts facts) {
        this.facts = facts;
    }

    /** Returns the fields that the pod can start without, each with the cause. What an ephemeral container asks for holds back only that one. */
    static List<String> require(PodContext context, Container starting, RuntimeFacts facts) {
        Pod pod = starting.isEphemeral() ? context.pod().withOnly(starting) : context.pod();
        Optional<String> noNetwork =
                facts.lack("NetworkReady").filter(any -> !pod.spec().hostNetwork());
        if (noNetwork.isPresent()) {
            throw NotReady.creating(
                    "NetworkNotReady",
                    "The pod does not use hostNetwork, and the container runtime's CNI network is not ready: "
                            + noNetwork.get() + "; see: cglet doctor");
        }
        FeatureChecks checks = new FeatureChecks(facts);

        checks.versions(pod, context.handler());
        checks.machine(pod);
        facts.driverMismatch(context.handler(), Slices.isSlice(context.cgroup()))
                .ifPresent(checks.lacks::add);
        if (!checks.lacks.isEmpty()) {
            throw new NotReady(
                    "CannotEnforce", "CannotEnforce", String.join("; ", checks.lacks), Duration.ofSeconds(30));
        }
        return checks.ignored;
    }

    /** Whether a change of the runtime's CNI configuration could have a field of the pod's dropped in silence. */
    static boolean needsNetworkPlugin(Pod pod) {
        return !pod.spec().hostNetwork()
                && (!pod.spec().scheduling().hostPorts().isEmpty() || asksForBandwidth(pod));
    }

    /** Which CDI devices a container has is known only once its plugins have answered. */
    static CompletableFuture<Void> requireCdi(ContainerEdits edits, RuntimeHealth health) {
        if (edits.cdiDevices().isEmpty()) {
            return CompletableFuture.completedFuture(null);
        }
        return health.require(false).thenAccept(facts -> {
            if (facts.name().equals("containerd")
                    && !facts.detail("config").path("enableCDI").asBoolean(facts.isAtLeast("2.0", ""))) {
                throw new NotReady(
                        "CannotEnforce",
                        "CannotEnforce",
                        "CDI device " + edits.cdiDevices().get(0)
                                + " needs containerd 1.7 with enable_cdi = true, or a later one, and this is " + facts,
                        Duration.ofSeconds(30));
            }
        });
    }

    private static boolean asksForBandwidth(Pod pod) {
        return PodAnnotations.BANDWIDTH.stream().anyMatch(pod.metadata().annotations()::containsKey);
    }

    private void versions(Pod pod, String handler) {
        PodSpec spec = pod.spec();
        Cri.RuntimeHandlerFeatures features = facts.featuresOf(handler);
        List<VolumeMount> mounts = spec.allContainers().stream()
                .flatMap(it -> it.volumeMounts().stream())
                .toList();
        List<String> images = pod.mountedVolumes().stream()
                .filter(it -> it.image().isPresent())
                .map(Volume::name)
                .toList();
        if (!spec.namespaces().hostUsers() && !features.getUserNamespaces()) {
            lack("spec.hostUsers: false", "containerd 2.0 or CRI-O 1.30, with runc 1.2 or crun 1.9");
        }
        lackOfStrictGroups(spec, facts).ifPresent(lack -> lacks.add("supplementalGroupsPolicy: " + lack));
        if (mounts.stream().anyMatch(it -> it.recursiveReadOnly() == VolumeMount.RecursiveReadOnly.ENABLED)
                && !features.getRecursiveReadOnly()) {
            lack("recursiveReadOnly: Enabled", "containerd 2.0 or CRI-O 1.30, on Linux 5.12");
        }
        if (!images.isEmpty() && !facts.isAtLeast("2.1", "1.31")) {
            lack("an image volume", "containerd 2.1 or CRI-O 1.31");
        }
        boolean part = mounts.stream()
                .anyMatch(it -> images.contains(it.name()) && !(it.subPath() + it.subPathExpr()).isEmpty());
        if (part && !facts.isAtLeast("2.2", "1.33")) {
            lack("a subPath of an image volume", "containerd 2.2 or CRI-O 1.33");
        }
    }

    static Optional<String> lackOfStrictGroups(PodSpec spec, RuntimeFacts facts) {
        return spec.securityContext().strictGroups()
                        && !facts.status().getFeatures().getSupplementalGroupsPolicy()
                ? Optional.of("Strict needs containerd 2.0 or CRI-O 1.31, and this is " + facts)
                : Optional.empty();
    }

    private void lack(String feature, String versions) {
        lacks.add(feature + " needs " + versions + ", and this is " + facts);
    }

    /** A cluster's network, such as Cilium, may read these from the API server, and then has no such plugin. */
    private void lackPlugin(Pod pod, String field, String plugin) {
        if (pod.clusterUid().isPresent()) {
            ignored.add(field + " (it has no CNI plugin " + plugin + "; the cluster's network may act on it instead)");
        } else {
            lacks.add(field + " needs the CNI plugin " + plugin);
        }
    }

    private void machine(Pod pod) {
        if (!pod.spec().hostNetwork()
                && !pod.spec().scheduling().hostPorts().isEmpty()
                && !facts.mayOffer("portMappings")) {
            lackPlugin(pod, "hostPort", "portmap, with the capability portMappings");
        }
        if (!pod.spec().hostNetwork() && asksForBandwidth(pod) && !facts.mayOffer("bandwidth")) {
            lackPlugin(pod, "a bandwidth annotation", "bandwidth, with the capability of that name");
        }
        // The type spc_t asks for no confinement, which is what a machine without SELinux gives.
        boolean labelled = Stream.concat(
                        Stream.of(pod.spec().securityContext().defaults()),
                        pod.spec().allContainers().stream().map(Container::securityContext))
                .flatMap(it -> it.seLinuxOptions().stream())
                .anyMatch(it -> !it.isEmpty() && !it.type().equals("spc_t"));
        if (labelled
                && !facts.detail("config")
                        .path("enableSelinux")
                        .asBoolean(Files.exists(Path.of("/sys/fs/selinux/enforce")))) {
            ignored.add("seLinuxOptions (" + facts.name() + " does not use SELinux here)");
        }
    }
}
