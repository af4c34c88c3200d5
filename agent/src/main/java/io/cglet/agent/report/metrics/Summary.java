package io.cglet.agent.report.metrics;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.report.events.ApiTime;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.stats.MemoryStats;
import io.cglet.cgroupfs.stats.Pressure;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/** {@code /stats/summary}: the kubelet's stats/v1alpha1 Summary, as far as cgroups tell it. Not thread-safe. */
final class Summary {
    /** An older reading would make a rate that says little of the present. */
    private static final Duration OLDEST_BASELINE = Duration.ofMinutes(2);

    private static final Duration FIRST_WINDOW = Duration.ofSeconds(1);

    /** A restarted container may have the path of the one before. */
    private record RunId(CgroupPath path, String containerId) {
        static RunId of(Reading reading) {
            return new RunId(
                    reading.path(), reading.container().path("containerID").asText());
        }
    }

    private record CpuTime(Moment at, Duration usage) {}

    private final MeteredNode node;
    private final Consumer<Duration> sleep;
    private Map<RunId, CpuTime> baseline = Map.of();

    Summary(MeteredNode node, Consumer<Duration> sleep) {
        this.node = node;
        this.sleep = sleep;
    }

    ObjectNode of(List<MeteredPod> pods) {
        Moment now = node.clock().now();
        if (baseline.values().stream().noneMatch(it -> now.isBefore(it.at().plus(OLDEST_BASELINE)))) {
            remember(Reading.ofAll(node, pods));
            sleep.accept(FIRST_WINDOW);
        }
        List<Reading> readings = Reading.ofAll(node, pods);
        Set<CgroupPath> roots = pods.stream()
                .flatMap(pod -> pod.cgroup().map(path -> Reading.rootOf(pod, path)).stream())
                .collect(Collectors.toSet());
        ObjectNode summary = JsonNodeFactory.instance.objectNode();
        ObjectNode machine = summary.putObject("node")
                .put("nodeName", node.name())
                .put("startTime", ApiTime.format(Instant.ofEpochMilli(now.epochMillis() - now.bootMillis())));
        ArrayNode items = summary.putArray("pods");
        Map<CgroupPath, ArrayNode> containersOf = new HashMap<>();
        Map<MeteredVolume, VolumeUsage> usages = MeteredVolume.measure(pods);
        for (Reading reading : readings) {
            if (reading.isPod()) {
                ObjectNode pod = items.addObject();
                containersOf.put(reading.path(), putPod(pod, reading));
                reading.pod()
                        .orElseThrow()
                        .volumes()
                        .forEach(volume -> Optional.ofNullable(usages.get(volume))
                                .ifPresent(usage -> putVolume(
                                        pod.withArrayProperty("volume").addObject(), volume, usage)));
            } else if (reading.isContainer()) {
                reading.pod()
                        .flatMap(MeteredPod::cgroup)
                        .map(containersOf::get)
                        .ifPresent(list -> putFigures(list.addObject().put("name", reading.containerName()), reading));
            } else if (reading.path().equals(node.cgroups().top())) {
                putMachine(machine, reading);
            } else if (roots.contains(reading.path())) {
                putFigures(
                        machine.withArrayProperty("systemContainers")
                                .addObject()
                                .put("name", "pods"),
                        reading);
            }
        }
        remember(readings);
        return summary;
    }

    private void remember(List<Reading> readings) {
        baseline = new HashMap<>();
        for (Reading reading : readings) {
            reading.stats()
                    .cpu()
                    .ifPresent(cpu -> baseline.put(RunId.of(reading), new CpuTime(reading.at(), cpu.usage())));
        }
    }

    private void putMachine(ObjectNode json, Reading reading) {
        putFigures(json, reading);
        reading.stats()
                .pids()
                .ifPresent(pids -> timed(json, "rlimit", reading)
                        .put("maxpid", node.machine().pidLimit())
                        .put("curproc", pids.current()));
    }

    /** Returns the list for its containers. */
    private ArrayNode putPod(ObjectNode json, Reading reading) {
        json.putObject("podRef")
                .put("name", reading.podName())
                .put("namespace", reading.namespace())
                .put("uid", reading.pod().orElseThrow().uid());
        putFigures(json, reading);
        // As in the kubelet, a sandbox's process is not counted.
        int processes = reading.pod().orElseThrow().running().values().stream()
                .flatMap(container -> node.cgroups().subtree(container).stream())
                .mapToInt(path -> node.cgroups().processes(path).size())
                .sum();
        json.putObject("process_stats").put("process_count", processes);
        return json.putArray("containers");
    }

    private static void putVolume(ObjectNode json, MeteredVolume volume, VolumeUsage usage) {
        json.put("name", volume.name())
                .put("time", ApiTime.format(usage.at().wall()))
                .put("availableBytes", usage.bytes().available())
                .put("capacityBytes", usage.bytes().capacity())
                .put("usedBytes", usage.bytes().used());
        usage.inodes()
                .ifPresent(it -> json.put("inodesFree", it.available())
                        .put("inodes", it.capacity())
                        .put("inodesUsed", it.used()));
        volume.claim()
                .ifPresent(it -> json.putObject("pvcRef").put("name", it.name()).put("namespace", it.namespace()));
    }

    private void putFigures(ObjectNode json, Reading reading) {
        reading.startedAt().ifPresent(start -> json.put("startTime", ApiTime.format(start)));
        reading.stats().cpu().ifPresent(cpu -> putCpu(timed(json, "cpu", reading), reading, cpu.usage()));
        reading.stats().memory().ifPresent(memory -> {
            putMemory(timed(json, "memory", reading), reading, memory);
            putSwap(timed(json, "swap", reading), reading, memory.swap().value());
        });
        reading.stats().pressure().forEach((resource, pressure) -> {
            ObjectNode psi = timed(json, resource.name().toLowerCase(Locale.ROOT), reading)
                    .putObject("psi");
            putStall(psi.putObject("full"), pressure.full());
            putStall(psi.putObject("some"), pressure.some());
        });
    }

    private void putCpu(ObjectNode json, Reading reading, Duration usage) {
        CpuTime before = baseline.get(RunId.of(reading));
        if (before != null
                && before.at().isBefore(reading.at())
                && before.usage().compareTo(usage) <= 0) {
            double elapsedSeconds = Families.seconds(reading.at().since(before.at()));
            json.put("usageNanoCores", Math.round(usage.minus(before.usage()).toNanos() / elapsedSeconds));
        }
        json.put("usageCoreNanoSeconds", usage.toNanos());
    }

    private void putMemory(ObjectNode json, Reading reading, MemoryStats memory) {
        Limit limit = reading.path().isRoot()
                ? Limit.of(node.machine().memory())
                : reading.limits().memoryMax();
        limit.value()
                .ifPresent(bytes -> json.put(
                        "availableBytes",
                        Math.max(0, bytes - memory.workingSet().value())));
        json.put("usageBytes", memory.usage().value())
                .put("workingSetBytes", memory.workingSet().value())
                .put("rssBytes", memory.anon().value())
                .put("pageFaults", memory.pageFaults())
                .put("majorPageFaults", memory.majorFaults());
    }

    private void putSwap(ObjectNode json, Reading reading, long usedBytes) {
        Limit limit = reading.path().isRoot()
                ? Limit.of(node.machine().swap())
                : reading.limits().swapMax();
        limit.value().ifPresent(bytes -> json.put("swapAvailableBytes", Math.max(0, bytes - usedBytes)));
        json.put("swapUsageBytes", usedBytes);
    }

    /** The total is in microseconds, as the kernel gives it and kubelet 1.33 passes it on. */
    private static void putStall(ObjectNode json, Pressure.Stall stall) {
        json.put("total", stall.total().toNanos() / 1000)
                .put("avg10", stall.avg10())
                .put("avg60", stall.avg60())
                .put("avg300", stall.avg300());
    }

    private static ObjectNode timed(ObjectNode parent, String field, Reading reading) {
        return parent.withObjectProperty(field)
                .put("time", ApiTime.format(reading.at().wall()));
    }
}
