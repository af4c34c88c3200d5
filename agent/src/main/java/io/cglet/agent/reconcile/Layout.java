package io.cglet.agent.reconcile;

import io.cglet.agent.resources.QosClass;
import io.cglet.agent.state.Uids;
import io.cglet.cgroupfs.CgroupPath;

/** Maps the roles that a plan speaks of to paths, with the names of the kubelet's cgroupfs driver. */
record Layout(CgroupPath root) {
    private static final String POD_PREFIX = "pod";

    /** Keeps a container's name apart from the kernel's own files. No container's name can start with it. */
    private static final String ESCAPE = "_";

    CgroupPath tier(QosClass qos) {
        return switch (qos) {
            case GUARANTEED -> root;
            case BURSTABLE -> root.child("burstable");
            case BEST_EFFORT -> root.child("besteffort");
        };
    }

    CgroupPath pod(QosClass qos, String uid) {
        return tier(qos).child(POD_PREFIX + uid);
    }

    static boolean isPod(CgroupPath path) {
        return path.name().startsWith(POD_PREFIX) && Uids.isUid(path.name().substring(POD_PREFIX.length()));
    }

    static CgroupPath container(CgroupPath pod, String name) {
        return pod.child(CgroupPath.mayClashWithFile(name) ? ESCAPE + name : name);
    }

    static String containerName(CgroupPath container) {
        return container.name().startsWith(ESCAPE) ? container.name().substring(1) : container.name();
    }
}
