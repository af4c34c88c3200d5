package io.cglet.cgroupfs.subtree;

import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.mounts.CgroupMounts;
import io.cglet.cgroupfs.systemd.Systemd;

/** How this process could obtain a subtree. */
sealed interface DelegationMode {
    CgroupMounts mounts();

    /** The cgroup whose controllers the subtree would inherit. */
    CgroupPath parent();

    /** From a systemd manager. {@code agentIsOutside} is for a user's manager that this process does not run under. */
    record Scope(CgroupMounts mounts, Systemd manager, CgroupPath managerCgroup, boolean agentIsOutside)
            implements DelegationMode {
        @Override
        public CgroupPath parent() {
            return managerCgroup;
        }
    }

    record Nest(Origin origin) implements DelegationMode {
        @Override
        public CgroupMounts mounts() {
            return origin.mounts();
        }

        @Override
        public CgroupPath parent() {
            return origin.cgroup();
        }
    }
}
