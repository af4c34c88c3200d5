package io.cglet.agent.inspect;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.policy.resources.QosClass;
import io.cglet.cgroupfs.CgroupPath;
import java.util.Locale;
import java.util.Optional;

/**
 * What a cgroup is. Every name in it is someone else's text, and may hold any character.
 *
 * @param name short, for a list in which the parent is in sight: {@code default/web}, {@code app}, {@code ssh.service}
 * @param pod present for a pod, and for everything in it. A pod whose name cannot be found has an empty key
 * @param container its name, for a container and for the cgroups that it made below itself
 * @param containerId the runtime's, in full; cglet's host runtime has none
 */
public record CgroupIdentity(
        CgroupPath path,
        Kind kind,
        Manager manager,
        String name,
        Optional<PodRef> pod,
        Optional<String> container,
        Optional<String> containerId) {

    /** The part that a cgroup plays. */
    public enum Kind {
        MACHINE,
        /** The cgroup of all of one agent's pods. */
        PODS,
        /** The Burstable or the BestEffort pods. */
        TIER,
        POD,
        CONTAINER,
        /** The pause process that holds a pod's namespaces. */
        SANDBOX,
        SLICE,
        /** A service, scope, socket, mount or swap of systemd. */
        UNIT,
        OTHER;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /** Who made a cgroup. */
    public enum Manager {
        CGLET,
        KUBELET,
        DOCKER,
        PODMAN,
        SYSTEMD,
        UNKNOWN;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /** A pod, and its own cgroup. */
    public record PodRef(Optional<NamespacedName> key, String uid, QosClass qos, CgroupPath path) {
        /** {@code namespace/name}, or else the UID. */
        public String name() {
            return key.isPresent() ? key.get().toString() : "pod".concat(uid);
        }
    }

    static CgroupIdentity plain(CgroupPath path, Kind kind, Manager manager, String name) {
        return new CgroupIdentity(path, kind, manager, name, Optional.empty(), Optional.empty(), Optional.empty());
    }

    static CgroupIdentity ofPod(PodRef pod, Manager manager) {
        return new CgroupIdentity(
                pod.path(), Kind.POD, manager, pod.name(), Optional.of(pod), Optional.empty(), Optional.empty());
    }

    /** A cgroup directly in this pod. */
    CgroupIdentity child(CgroupPath at, Kind childKind, String childName, Optional<String> id) {
        Optional<String> asContainer = childKind == Kind.CONTAINER ? Optional.of(childName) : Optional.empty();
        return new CgroupIdentity(at, childKind, manager, childName, pod, asContainer, id);
    }

    Optional<NamespacedName> podKey() {
        return pod.flatMap(PodRef::key);
    }

    /** No namespace stands for all. */
    boolean isIn(Optional<String> namespace) {
        return namespace.isEmpty() || namespace.equals(podKey().map(NamespacedName::namespace));
    }

    /** A name that stands alone: {@code default/web/app}, {@code ssh.service}, or the path. */
    public String fullName() {
        return switch (kind) {
            case CONTAINER, SANDBOX -> pod.isPresent() ? pod.get().name() + "/" + name : name;
            case POD, UNIT, SLICE -> name;
            case MACHINE, PODS, TIER, OTHER -> path.toString();
        };
    }
}
