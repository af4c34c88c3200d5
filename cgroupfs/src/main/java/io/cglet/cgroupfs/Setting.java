package io.cglet.cgroupfs;

import java.util.Optional;

/**
 * The parts of {@link CgroupSettings}, with what each is called. {@code ControlFiles} says which files hold it, and
 * writing, reading back, drift repair and the views all follow from these two.
 */
public enum Setting {
    CPU_WEIGHT(Controller.CPU, "cpu weight", "CPUWeight", "--cpu-shares"),
    /** The quota and its period. */
    CPU_QUOTA(Controller.CPU, "cpu limit", "CPUQuota", "--cpus"),
    CPU_BURST(Controller.CPU, "cpu burst", "", ""),
    MEMORY_MAX(Controller.MEMORY, "memory limit", "MemoryMax", "--memory"),
    MEMORY_MIN(Controller.MEMORY, "memory floor", "MemoryMin", ""),
    MEMORY_LOW(Controller.MEMORY, "memory reserve", "MemoryLow", ""),
    MEMORY_HIGH(Controller.MEMORY, "memory throttle", "MemoryHigh", ""),
    SWAP_MAX(Controller.MEMORY, "swap limit", "MemorySwapMax", "--memory-swap"),
    OOM_GROUP(Controller.MEMORY, "OOM kill", "", ""),
    PIDS_MAX(Controller.PIDS, "pids limit", "TasksMax", "--pids-limit"),
    IO_MAX(Controller.IO, "IO limit", "", ""),
    HUGE_PAGES_MAX(Controller.HUGETLB, "huge pages", "", ""),
    /** CPUs and memory nodes. */
    CPUSET(Controller.CPUSET, "cpuset", "AllowedCPUs", "");

    private final Controller controller;
    private final String label;
    private final String unitProperty;
    private final String engineOption;

    Setting(Controller controller, String label, String unitProperty, String engineOption) {
        this.controller = controller;
        this.label = label;
        this.unitProperty = unitProperty;
        this.engineOption = engineOption;
    }

    public Controller controller() {
        return controller;
    }

    /** For messages and views. */
    public String label() {
        return label;
    }

    /** The property of a systemd unit that sets it. */
    public Optional<String> unitProperty() {
        return Optional.of(unitProperty).filter(name -> !name.isEmpty());
    }

    /** The option of Docker and Podman that sets it. */
    public Optional<String> engineOption() {
        return Optional.of(engineOption).filter(name -> !name.isEmpty());
    }
}
