package io.cglet.agent.policy.lifecycle;

import io.cglet.agent.base.Uids;
import io.cglet.agent.policy.resources.QosClass;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.systemd.Slices;

/** Maps the roles that a plan speaks of to paths, with the kubelet's names: slices below a slice, else plain cgroups. */
public record CgroupLayout(CgroupPath root) {
    private static final String POD_PREFIX = "pod";

    /** Keeps a container's name apart from the kernel's own files. No container's name can start with it. */
    private static final String ESCAPE = "_";

    public CgroupPath tier(QosClass qos) {
        return switch (qos) {
            case GUARANTEED -> root;
            case BURSTABLE -> child(root, "burstable");
            case BEST_EFFORT -> child(root, "besteffort");
        };
    }

    public CgroupPath pod(QosClass qos, String uid) {
        return child(tier(qos), POD_PREFIX + uid);
    }

    public static boolean isPod(CgroupPath path) {
        String name = ownName(path);
        return name.startsWith(POD_PREFIX) && Uids.isUid(name.substring(POD_PREFIX.length()));
    }

    /** That of the container's latest run. */
    public static CgroupPath container(CgroupPath pod, PodState state, String name) {
        return state.container(name)
                .latestIds()
                .map(ids -> pod.child(ids.cgroupName()))
                .orElseGet(() -> child(pod, name));
    }

    private static CgroupPath child(CgroupPath parent, String name) {
        if (Slices.isSlice(parent)) {
            return Slices.child(parent, name);
        }
        return parent.child(CgroupPath.mayClashWithFile(name) ? ESCAPE + name : name);
    }

    /** The name that a cgroup of cglet's own making was given. */
    public static String ownName(CgroupPath path) {
        if (Slices.isSlice(path)) {
            return Slices.ownName(path);
        }
        return path.name().startsWith(ESCAPE) ? path.name().substring(1) : path.name();
    }
}
