package io.cglet.cgroupfs;

import io.cglet.cgroupfs.control.KernelCgroups;
import io.cglet.cgroupfs.kernel.LinuxKernel;
import io.cglet.cgroupfs.mounts.CgroupMounts;
import io.cglet.cgroupfs.watch.Watcher;

/** Opens this machine's cgroups. Loads native code. */
public final class RealCgroups {
    private RealCgroups() {}

    /** The result may change any cgroup that permissions allow, until {@link Cgroups#confinedTo} narrows it. */
    public static Cgroups open(CgroupMounts mounts, Watcher watcher) {
        return KernelCgroups.over(new LinuxKernel(watcher), mounts);
    }
}
