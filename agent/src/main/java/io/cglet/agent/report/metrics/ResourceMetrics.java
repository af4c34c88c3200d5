package io.cglet.agent.report.metrics;

import io.cglet.cgroupfs.stats.CgroupStats;
import java.util.List;

/** {@code /metrics/resource}, as the kubelet's metrics/collectors/resource_metrics.go names it. */
final class ResourceMetrics {
    private ResourceMetrics() {}

    static Families of(MeteredNode node, List<Reading> readings) {
        Families families = new Families();
        boolean machineRead = false;
        for (Reading reading : readings) {
            // metrics-server works out rates from the samples' own times.
            Families.Series timed = families.at(reading.at());
            if (reading.isContainer()) {
                String[] labels = {
                    "container", reading.containerName(), "namespace", reading.namespace(), "pod", reading.podName()
                };
                usage(timed.with(labels), "container", reading.stats());
                reading.startedAt()
                        .ifPresent(start -> families.labelled(labels)
                                .add(
                                        "container_start_time_seconds",
                                        start.getEpochSecond(),
                                        "When the container started."));
            } else if (reading.isPod()) {
                usage(timed.with("namespace", reading.namespace(), "pod", reading.podName()), "pod", reading.stats());
            } else if (reading.path().equals(node.cgroups().top())) {
                usage(timed, "node", reading.stats());
                machineRead = true;
            }
        }
        families.labelled().add("resource_scrape_error", machineRead ? 0 : 1, "1 if the node's figures are missing.");
        return families;
    }

    private static void usage(Families.Series series, String of, CgroupStats stats) {
        stats.cpu().ifPresent(cpu -> series.add(of + "_cpu_usage_seconds_total", cpu.usage(), "CPU time used."));
        stats.memory().ifPresent(memory -> {
            series.add(of + "_memory_working_set_bytes", memory.workingSet(), "Memory in use, less inactive cache.");
            series.add(of + "_swap_usage_bytes", memory.swap(), "Swap in use.");
        });
    }
}
