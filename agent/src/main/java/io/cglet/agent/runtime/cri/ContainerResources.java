package io.cglet.agent.runtime.cri;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.ControlValue;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.settings.Storable;
import io.cglet.wire.Cri;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * The part of a container's cgroup settings that its runtime is told. Stored in the run's record. Zero is no limit.
 *
 * @param unified files of cgroup v2 that CRI has no field for, where they differ from the kernel's defaults
 */
record ContainerResources(
        long cpuShares,
        long cpuPeriodMicros,
        long cpuQuotaMicros,
        long memoryBytes,
        String cpus,
        String memoryNodes,
        Map<String, String> unified) {
    private static final Set<Setting> UNIFIED = EnumSet.of(
            Setting.MEMORY_MIN, Setting.MEMORY_LOW, Setting.MEMORY_HIGH, Setting.SWAP_MAX, Setting.OOM_GROUP);

    static ContainerResources of(CgroupSettings settings) {
        return new ContainerResources(
                settings.cpuShares().value(),
                settings.cpuPeriodMicros(),
                Storable.quotaMicros(settings).orElse(0),
                settings.memoryMax().orElse(0),
                settings.cpuset().cpus().toString(),
                settings.cpuset().memoryNodes().toString(),
                files(settings, value -> !value.isDefault()));
    }

    private static Map<String, String> files(CgroupSettings settings, Predicate<ControlValue> chosen) {
        return CgroupVersion.V2.render(settings, new Bytes(1)).stream()
                .filter(value -> UNIFIED.contains(value.setting()) && chosen.test(value))
                .collect(Collectors.toMap(ControlValue::file, ControlValue::text));
    }

    /** Of the files of cgroup v2, only those of the {@code possible} settings are named. */
    Cri.LinuxContainerResources.Builder forCreation(Set<Setting> possible) {
        Cri.LinuxContainerResources.Builder resources = Cri.LinuxContainerResources.newBuilder()
                .setCpuShares(cpuShares)
                .setCpuPeriodMicros(cpuPeriodMicros)
                .setCpuQuotaMicros(cpuQuotaMicros)
                .setMemoryBytes(memoryBytes)
                .setCpus(cpus)
                .setMemoryNodes(memoryNodes);
        Map<String, String> files = new HashMap<>(unified);
        files.keySet().retainAll(defaults(possible).keySet());
        return resources.putAllUnified(files);
    }

    private static Map<String, String> defaults(Set<Setting> possible) {
        return files(CgroupSettings.DEFAULTS, value -> possible.contains(value.setting()));
    }

    /**
     * For what an update leaves out, a runtime writes the old value again, and an old memory limit could kill. So this
     * states everything. CRI-O refuses -1 for memory, and the kernel takes the largest number for no limit.
     */
    Cri.LinuxContainerResources forUpdate(Set<Setting> possible) {
        Cri.LinuxContainerResources.Builder resources = forCreation(possible)
                .setCpuQuotaMicros(cpuQuotaMicros > 0 ? cpuQuotaMicros : -1)
                .setMemoryBytes(memoryBytes > 0 ? memoryBytes : Long.MAX_VALUE);
        defaults(possible).forEach((file, usual) -> resources.putUnified(file, unified.getOrDefault(file, usual)));
        return resources.build();
    }
}
