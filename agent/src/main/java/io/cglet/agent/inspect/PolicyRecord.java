package io.cglet.agent.inspect;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Failures;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.StateWarnings;
import io.cglet.agent.base.StoredFiles;
import io.cglet.agent.model.api.GoDuration;
import io.cglet.agent.model.config.BackOffTiming;
import io.cglet.agent.model.config.ConfigReader;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.policy.admission.NodePolicy;
import io.cglet.agent.policy.resources.Hardware;
import io.cglet.agent.policy.resources.NodeResources;
import io.cglet.agent.policy.resources.ResourcePlanner;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.machine.BlockDevices;
import io.cglet.cgroupfs.machine.Topology;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * What an agent plans with, kept in its state folder so that a view can plan the same way without it.
 *
 * @param configuration the fields that bear on cgroup values, as the JSON of a KubeletConfiguration
 */
public record PolicyRecord(
        JsonNode configuration,
        long cpuMillis,
        long memoryBytes,
        long pids,
        long pageBytes,
        long firstBackOffMillis,
        long longestBackOffMillis,
        long backOffResetMillis,
        long swapBytes,
        boolean hugePagesCountAsMemory) {
    private static final int FORMAT = 1;
    private static final String FILE = "policy.json";

    /** Call it whenever a policy comes into force. It writes only a change. */
    public static void keep(StateDir folder, NodePolicy policy, StateWarnings warnings) {
        PolicyRecord record = of(policy.config(), policy.capacity());
        try {
            if (!read(new Disk(Path.of("/")), folder)
                    .map(PolicyRecord::toString)
                    .equals(Optional.of(record.toString()))) {
                new StoredFiles<>(PolicyRecord.class, FORMAT, warnings)
                        .write(folder.path().resolve(FILE), record);
            }
        } catch (IOException e) {
            warnings.warn("cannot write to the state folder: " + Failures.describe(e));
        }
    }

    public static PolicyRecord of(NodeConfig config, NodeResources capacity) {
        ObjectNode fields = JsonNodeFactory.instance
                .objectNode()
                .put("cpuCFSQuota", config.cpu().cfsQuota())
                .put("cpuCFSQuotaPeriod", GoDuration.format(config.cpu().cfsQuotaPeriod()))
                .put("podPidsLimit", config.podPidsLimit().orElse(-1))
                .put("memoryThrottlingFactor", config.memory().throttlingFactor())
                .put("singleProcessOOMKill", config.memory().singleProcessOomKill());
        fields.putObject("featureGates").put("MemoryQoS", config.memory().qos());
        if (config.memory().reservation() != NodeConfig.MemoryReservation.HARD) {
            boolean tiered = config.memory().reservation() == NodeConfig.MemoryReservation.TIERED;
            fields.put("memoryReservationPolicy", tiered ? "TieredReservation" : "None");
        }
        fields.putArray("enforceNodeAllocatable").add(config.reservations().enforced() ? "pods" : "none");
        reserve(fields.putObject("kubeReserved"), config.reservations().kube());
        reserve(fields.putObject("systemReserved"), config.reservations().system());
        if (config.cpu().quadraticContainerWeight()) {
            fields.putObject("cglet").put("cpuWeight", "quadratic");
        }
        if (config.onlyReportsAdjustments()) {
            fields.withObjectProperty("cglet").put("adjustments", "report");
        }
        fields.withObjectProperty("cglet")
                .put("memoryLow", config.memory().low())
                .put(
                        "defaultIo",
                        config.defaultIo().stream().map(Object::toString).collect(Collectors.joining("; ")));
        fields.putObject("memorySwap").put("swapBehavior", config.memory().limitedSwap() ? "LimitedSwap" : "NoSwap");
        return new PolicyRecord(
                fields,
                capacity.cpuMillis().orElse(0),
                capacity.memoryBytes().orElse(0),
                capacity.pids().orElse(0),
                capacity.pageSize().value(),
                config.backOff().initial().toMillis(),
                config.backOff().max().toMillis(),
                config.backOff().reset().toMillis(),
                capacity.hardware().swap().value(),
                capacity.hardware().hugePagesCountAsMemory());
    }

    private static void reserve(ObjectNode field, NodeConfig.Reserved reserved) {
        field.put("cpu", reserved.cpuMillis() + "m")
                .put("memory", Long.toString(reserved.memoryBytes()))
                .put("pid", Long.toString(reserved.pids()));
    }

    static Optional<PolicyRecord> read(Disk disk, StateDir folder) {
        JsonNode envelope = disk.json(folder.path().resolve(FILE).toFile(), Set.of());
        JsonNode data = envelope.path("data");
        return envelope.path("version").asInt() != FORMAT
                        || data.path("pageBytes").asLong() <= 0
                ? Optional.empty()
                : Optional.of(new PolicyRecord(
                        data.path("configuration"),
                        data.path("cpuMillis").asLong(),
                        data.path("memoryBytes").asLong(),
                        data.path("pids").asLong(),
                        data.path("pageBytes").asLong(),
                        data.path("firstBackOffMillis").asLong(),
                        data.path("longestBackOffMillis").asLong(),
                        data.path("backOffResetMillis").asLong(),
                        Math.max(0, data.path("swapBytes").asLong()),
                        data.path("hugePagesCountAsMemory").asBoolean()));
    }

    ResourcePlanner planner(CgroupVersion version) {
        NodeConfig config = ConfigReader.read(FILE, configuration.toString().getBytes(StandardCharsets.UTF_8))
                .config()
                .orElse(NodeConfig.DEFAULTS);
        NodeResources capacity = new NodeResources(
                known(cpuMillis),
                known(memoryBytes),
                known(pids),
                new Bytes(pageBytes),
                OptionalLong.empty(),
                new Hardware(
                        "",
                        new Bytes(swapBytes),
                        Optional.empty(),
                        Topology.UNKNOWN,
                        hugePagesCountAsMemory,
                        Map.of()));
        return new ResourcePlanner(config, capacity, version, BlockDevices::diskOf);
    }

    private static OptionalLong known(long amount) {
        return amount > 0 ? OptionalLong.of(amount) : OptionalLong.empty();
    }

    BackOffTiming backOff() {
        return new BackOffTiming(
                Duration.ofMillis(firstBackOffMillis),
                Duration.ofMillis(longestBackOffMillis),
                Duration.ofMillis(backOffResetMillis));
    }
}
