package io.cglet.agent.inspect;

import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.cgroupfs.Setting;
import java.util.Optional;
import java.util.regex.Pattern;

/** Where a cgroup's settings come from, in the words of whoever manages it. */
final class SettingSources {
    private static final Pattern SHELL_WORD = Pattern.compile("[\\w@%+=:,./][\\w@%+=:,./-]*");

    private SettingSources() {}

    /** Ends a sentence that starts "raise" or "lower". */
    static String of(Setting setting, CgroupIdentity identity) {
        Optional<String> field = field(setting, identity);
        if (field.isEmpty()) {
            return "the " + label(setting) + " of " + identity.fullName();
        }
        String name = SHELL_WORD.matcher(identity.name()).matches()
                ? identity.name()
                : "'" + identity.name().replace("'", "'\\''") + "'";
        String user = identity.path().parent().names().stream().anyMatch(it -> it.startsWith("user@")) ? " --user" : "";
        return switch (identity.manager()) {
            case SYSTEMD ->
                "its " + label(setting) + " (systemctl" + user + " set-property " + name + " " + field.get() + "...)";
            case DOCKER, PODMAN ->
                "its " + label(setting) + " (" + identity.manager() + " update " + field.get() + " ... " + name + ")";
            default ->
                field.get()
                        + switch (identity.kind()) {
                            case CONTAINER -> setting == Setting.IO_MAX ? " of its pod" : " of " + identity.fullName();
                            case POD ->
                                (field.get().startsWith("resources") ? " of the containers in " : " of ")
                                        + identity.fullName();
                            default -> "";
                        };
        };
    }

    /** The manifest's field, the unit's property or the engine's option that sets it here, if there is one. */
    static Optional<String> field(Setting setting, CgroupIdentity identity) {
        String field = switch (identity.kind()) {
            case POD, CONTAINER -> identity.pod().isPresent() ? ofPod(setting, identity) : ofEngine(setting);
            case UNIT, SLICE -> ofUnit(setting);
            case PODS ->
                setting == Setting.MEMORY_MAX || setting == Setting.CPU_WEIGHT || setting == Setting.PIDS_MAX
                        ? "what kubeReserved and systemReserved leave for pods"
                        : "";
            default -> "";
        };
        return field.isEmpty() ? Optional.empty() : Optional.of(field);
    }

    private static String ofPod(Setting setting, CgroupIdentity identity) {
        boolean ours = identity.manager() == CgroupIdentity.Manager.CGLET;
        return switch (setting) {
            case CPU_WEIGHT -> "resources.requests.cpu";
            case CPU_QUOTA -> "resources.limits.cpu";
            case MEMORY_MAX -> "resources.limits.memory";
            case MEMORY_MIN, MEMORY_LOW, MEMORY_HIGH -> "resources.requests.memory";
            case PIDS_MAX ->
                identity.kind() != CgroupIdentity.Kind.POD
                        ? ""
                        : ours ? PodAnnotations.PIDS + " or podPidsLimit" : "the kubelet's podPidsLimit";
            case IO_MAX -> PodAnnotations.IO;
            case CPU_BURST -> ours ? PodAnnotations.CPU_BURST : "";
            case HUGE_PAGES_MAX -> "resources.limits.hugepages";
            case SWAP_MAX, OOM_GROUP, CPUSET -> "";
        };
    }

    private static String ofEngine(Setting setting) {
        return switch (setting) {
            case CPU_WEIGHT -> "--cpu-shares";
            case CPU_QUOTA -> "--cpus";
            case MEMORY_MAX -> "--memory";
            case SWAP_MAX -> "--memory-swap";
            case PIDS_MAX -> "--pids-limit";
            default -> "";
        };
    }

    private static String ofUnit(Setting setting) {
        return switch (setting) {
            case CPU_WEIGHT -> "CPUWeight=";
            case CPU_QUOTA -> "CPUQuota=";
            case MEMORY_MAX -> "MemoryMax=";
            case MEMORY_MIN -> "MemoryMin=";
            case MEMORY_LOW -> "MemoryLow=";
            case CPUSET -> "AllowedCPUs=";
            case MEMORY_HIGH -> "MemoryHigh=";
            case SWAP_MAX -> "MemorySwapMax=";
            case PIDS_MAX -> "TasksMax=";
            default -> "";
        };
    }

    static String label(Setting setting) {
        return switch (setting) {
            case CPU_WEIGHT -> "cpu weight";
            case CPU_QUOTA -> "cpu limit";
            case CPU_BURST -> "cpu burst";
            case MEMORY_MAX -> "memory limit";
            case MEMORY_MIN -> "memory floor";
            case MEMORY_HIGH -> "memory throttle";
            case SWAP_MAX -> "swap limit";
            case OOM_GROUP -> "OOM kill";
            case PIDS_MAX -> "pids limit";
            case IO_MAX -> "IO limit";
            case MEMORY_LOW -> "memory reserve";
            case HUGE_PAGES_MAX -> "huge pages";
            case CPUSET -> "cpuset";
        };
    }
}
