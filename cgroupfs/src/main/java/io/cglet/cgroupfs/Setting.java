package io.cglet.cgroupfs;

/** Names the parts of {@link CgroupSettings}, whatever files hold them. */
public enum Setting {
    CPU_WEIGHT(Controller.CPU),
    /** The quota and its period. */
    CPU_QUOTA(Controller.CPU),
    CPU_BURST(Controller.CPU),
    MEMORY_MAX(Controller.MEMORY),
    MEMORY_MIN(Controller.MEMORY),
    MEMORY_LOW(Controller.MEMORY),
    MEMORY_HIGH(Controller.MEMORY),
    SWAP_MAX(Controller.MEMORY),
    OOM_GROUP(Controller.MEMORY),
    PIDS_MAX(Controller.PIDS),
    IO_MAX(Controller.IO),
    HUGE_PAGES_MAX(Controller.HUGETLB),
    /** CPUs and memory nodes. */
    CPUSET(Controller.CPUSET);

    private final Controller controller;

    Setting(Controller controller) {
        this.controller = controller;
    }

    public Controller controller() {
        return controller;
    }
}
