package io.cglet.agent.policy.eviction;

import io.cglet.agent.model.api.Taint;
import io.cglet.agent.model.config.EvictionSignal;
import io.cglet.cgroupfs.stats.Pressure;
import java.util.Optional;

/** The kinds of pressure that a node can be under: the kubelet's three shortages, and contention by stall time. */
public enum NodeCondition {
    MEMORY_PRESSURE("MemoryPressure", "KubeletHasInsufficientMemory", "KubeletHasSufficientMemory", ""),
    DISK_PRESSURE("DiskPressure", "KubeletHasDiskPressure", "KubeletHasNoDiskPressure", ""),
    PID_PRESSURE("PIDPressure", "KubeletHasInsufficientPID", "KubeletHasSufficientPID", ""),
    CPU_CONTENTION("CPUContentionPressure", "NodeHasCPUContention", "NodeHasNoCPUContention", "cpu"),
    MEMORY_CONTENTION("MemoryContentionPressure", "NodeHasMemoryContention", "NodeHasNoMemoryContention", "memory"),
    DISK_CONTENTION("DiskContentionPressure", "NodeHasDiskContention", "NodeHasNoDiskContention", "disk");

    private final String type;
    private final String reasonIfTrue;
    private final String reasonIfFalse;
    private final String contended;

    NodeCondition(String type, String reasonIfTrue, String reasonIfFalse, String contended) {
        this.type = type;
        this.reasonIfTrue = reasonIfTrue;
        this.reasonIfFalse = reasonIfFalse;
        this.contended = contended;
    }

    public static NodeCondition of(EvictionSignal signal) {
        return switch (signal) {
            case MEMORY, ALLOCATABLE_MEMORY -> MEMORY_PRESSURE;
            case PIDS -> PID_PRESSURE;
            case NODE_SPACE, NODE_INODES, IMAGE_SPACE, IMAGE_INODES -> DISK_PRESSURE;
        };
    }

    public static NodeCondition of(Pressure.Resource resource) {
        return switch (resource) {
            case CPU -> CPU_CONTENTION;
            case MEMORY -> MEMORY_CONTENTION;
            case IO -> DISK_CONTENTION;
        };
    }

    public boolean isShortage() {
        return contended.isEmpty();
    }

    /** What a pod must tolerate to be admitted under contention. */
    public Optional<Taint> taint() {
        return isShortage()
                ? Optional.empty()
                : Optional.of(
                        new Taint("node.kubernetes.io/" + contended + "-contention-pressure", "", Taint.NO_SCHEDULE));
    }

    public String reason(boolean holds) {
        return holds ? reasonIfTrue : reasonIfFalse;
    }

    /** The kubelet's events say "Node" where its conditions say "Kubelet". */
    public String eventReason(boolean holds) {
        return reason(holds).replace("Kubelet", "Node");
    }

    @Override
    public String toString() {
        return type;
    }
}
