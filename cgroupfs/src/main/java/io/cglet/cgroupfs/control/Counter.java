package io.cglet.cgroupfs.control;

import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Controller;
import io.cglet.cgroupfs.linux.KernelException;

/** A line of an events file. */
record Counter(Controller controller, String file, String key) {
    static final Counter PIDS_LIMIT_HITS = new Counter(Controller.PIDS, "pids.events", "max");

    static Counter oomKills(CgroupVersion version) {
        return new Counter(
                Controller.MEMORY, version == CgroupVersion.V1 ? "memory.oom_control" : "memory.events", "oom_kill");
    }

    long read(Directory directory) throws KernelException {
        return directory.statistic(file, key);
    }
}
