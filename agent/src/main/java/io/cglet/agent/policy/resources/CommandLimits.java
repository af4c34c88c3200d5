package io.cglet.agent.policy.resources;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.model.api.AnnotationSyntax;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.IoLimit;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.Setting;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Function;
import java.util.stream.Stream;

/** The limits of {@code cglet limit}. Their values are those of a pod that has one container with the same limits. */
public record CommandLimits(
        Optional<Quantity> cpu, Optional<Quantity> memory, OptionalLong pids, List<PodAnnotations.IoRule> io) {
    /** No process starts in less. */
    private static final long LEAST_MEMORY_BYTES = 1 << 20;

    /** From the text of the options. */
    public static CommandLimits parse(
            Optional<String> cpu, Optional<String> memory, Optional<String> pids, Optional<String> io) throws Refusal {
        if (Stream.of(cpu, memory, pids, io).allMatch(Optional::isEmpty)) {
            throw Refusal.ofBadInput("no limit is given; add --cpu, --memory, --pids or --io");
        }
        return new CommandLimits(
                option(Setting.CPU_QUOTA, cpu, CommandLimits::cpu),
                option(Setting.MEMORY_MAX, memory, CommandLimits::memory),
                option(
                                Setting.PIDS_MAX,
                                pids,
                                text -> PodAnnotations.of(Map.of(PodAnnotations.PIDS, text))
                                        .pids())
                        .orElse(OptionalLong.empty()),
                option(Setting.IO_MAX, io, AnnotationSyntax::io).orElse(List.of()));
    }

    private static <T> Optional<T> option(Setting setting, Optional<String> text, Function<String, T> parser)
            throws Refusal {
        try {
            return text.map(parser);
        } catch (IllegalArgumentException e) {
            throw Refusal.ofBadInput(optionOf(setting) + ": " + e.getMessage());
        }
    }

    private static Quantity cpu(String text) {
        String expected = "a number of cores above zero, such as 2, 0.5 or 500m";
        // Kubernetes would read 500M as five hundred million cores, and so as no limit.
        if (!text.matches(".*[0-9.m]")) {
            throw invalid(text, expected);
        }
        return positive(text, expected);
    }

    private static Quantity memory(String text) {
        Quantity bytes = positive(text, "an amount of memory above zero, such as 512Mi or 1Gi");
        if (bytes.value() < LEAST_MEMORY_BYTES) {
            String meant =
                    text.matches("[0-9]+m?") ? "did you mean " + text.replace("m", "") + "Mi?" : "allow at least 1Mi";
            throw new IllegalArgumentException("\"" + text + "\" is " + bytes.value()
                    + (bytes.value() == 1 ? " byte" : " bytes") + ", too little for a program to start in; " + meant);
        }
        return bytes;
    }

    private static Quantity positive(String text, String expected) {
        Quantity amount;
        try {
            amount = Quantity.parse(text);
        } catch (IllegalArgumentException e) {
            throw invalid(text, expected);
        }
        if (amount.signum() <= 0) {
            throw invalid(text, expected);
        }
        return amount.roundedUpToMillis();
    }

    private static IllegalArgumentException invalid(String text, String expected) {
        return new IllegalArgumentException("\"" + text + "\" is not " + expected);
    }

    /** The option that asks for a setting. */
    public static String optionOf(Setting setting) {
        return "--" + setting.controller().kernelName(CgroupVersion.V2);
    }

    /**
     * The values of the command's one cgroup. Where a limit is not given, its controller keeps the kernel's defaults.
     *
     * @param enclosingIo the IO limits of the cgroup above, which v1 does not apply to this one by itself
     */
    public CgroupSettings settings(
            CgroupVersion version, Bytes pageSize, DiskResolver disks, Map<BlockDevice, IoLimit> enclosingIo)
            throws Refusal {
        IoLimits disksLimited = IoLimits.of(io, List.of(), disks);
        if (!disksLimited.refusals().isEmpty()) {
            throw Refusal.ofBadInput(optionOf(Setting.IO_MAX) + ": "
                    + disksLimited.refusals().get(0).cause());
        }
        Map<BlockDevice, IoLimit> byDisk = new HashMap<>(disksLimited.byDisk());
        if (!version.limitsIoOfDescendants()) {
            enclosingIo.forEach(
                    (disk, limit) -> byDisk.merge(disk, limit, (a, b) -> IoLimits.combine(a, b, Limit::min)));
        }
        NodeResources node =
                new NodeResources(OptionalLong.empty(), OptionalLong.empty(), OptionalLong.empty(), pageSize);
        CgroupSettings settings = new ResourcePlanner(NodeConfig.DEFAULTS, node, version, disks)
                .planPod(asPod())
                .containers()
                .get(0)
                .cgroup()
                .settings()
                .withPidsMax(new Limit(pids))
                .withIoLimits(byDisk);
        CgroupSettings usual = CgroupSettings.DEFAULTS;
        if (cpu.isEmpty()) {
            settings = settings.withCpuShares(usual.cpuShares(), usual.weightCurve());
        }
        return memory.isPresent()
                ? settings
                : settings.withSwapMax(usual.swapMax()).withOomGroup(usual.oomGroup());
    }

    private Pod asPod() {
        ObjectNode pod = JsonNodeFactory.instance.objectNode();
        pod.putObject("metadata").put("name", "command");
        ObjectNode limits = pod.putObject("spec")
                .putArray("containers")
                .addObject()
                .put("name", "command")
                .putObject("resources")
                .putObject("limits");
        cpu.ifPresent(cores -> limits.put(ResourceRequirements.CPU, cores.toString()));
        memory.ifPresent(bytes -> limits.put(ResourceRequirements.MEMORY, bytes.toString()));
        return Pod.of(pod);
    }
}
