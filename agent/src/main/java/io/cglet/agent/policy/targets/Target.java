package io.cglet.agent.policy.targets;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.ResourcePolicy;
import io.cglet.cgroupfs.CgroupPath;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A unit, a container or a kubelet's pod, which a policy may select.
 *
 * @param name a pod's is {@code namespace/name}
 * @param cgroup its outermost
 * @param inner a pod's containers, or the leaf in which crun limits a container
 * @param refusal why nothing may be set on it
 */
public record Target(
        ResourcePolicy.TargetKind kind,
        String name,
        CgroupPath cgroup,
        List<Inner> inner,
        Optional<KubeletPod> pod,
        Optional<String> refusal) {
    /**
     * A cgroup within the target.
     *
     * @param container its name in a pod, which the sandbox lacks
     */
    public record Inner(CgroupPath cgroup, Optional<String> container) {}

    /**
     * The pod that the target is.
     *
     * @param spec empty while neither the kubelet nor a manifest has told it
     */
    public record KubeletPod(NamespacedName key, String uid, Optional<Pod> spec) {}

    public static Target unit(CgroupPath cgroup, Optional<String> refusal) {
        return new Target(ResourcePolicy.TargetKind.UNIT, cgroup.name(), cgroup, List.of(), Optional.empty(), refusal);
    }

    /** Parents first. */
    public List<CgroupPath> cgroups() {
        return Stream.concat(Stream.of(cgroup), inner.stream().map(Inner::cgroup))
                .toList();
    }

    public Optional<Pod> spec() {
        return pod.flatMap(KubeletPod::spec);
    }

    /** Only of a kubelet's pod is that known. */
    public boolean isStopping() {
        return spec().filter(it -> it.document().path("metadata").has("deletionTimestamp"))
                .isPresent();
    }

    @Override
    public String toString() {
        return kind + " " + name;
    }
}
