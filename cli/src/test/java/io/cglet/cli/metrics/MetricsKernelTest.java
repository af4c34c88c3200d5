package io.cglet.cli.metrics;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.cli.kernel.Cgroup;
import io.cglet.cli.kernel.TestAgent;
import io.cglet.cli.kernel.TestPod;
import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import io.cglet.testing.RealKernel;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The metrics of cglet's own pods, on either cgroup version. */
@RealKernel
class MetricsKernelTest {
    private static final int PORT = 10259;

    @AutoClose
    private TestAgent agent;

    @Test
    void throttlingKillsAndRepairsAreCounted() throws Exception {
        agent = new TestAgent("readOnlyPort: " + PORT);
        agent.write(TestPod.onHost("killed")
                .running("exec " + TestPod.FILL)
                .limit("memory", "16Mi")
                .neverRestarted());
        Cgroup capped = agent.start()
                .run(TestPod.onHost("capped")
                        .running(TestPod.BUSY)
                        .limit("cpu", "20m")
                        .limit("memory", "32Mi"));
        capped.write(Cgroup.memoryLimitFile(), "24M");

        awaitAbove(0, "/metrics", "cglet_drift_repairs_total", "capped");
        awaitAbove(0, "/metrics", "cglet_container_oom_kills_total", "killed");
        Scrape cadvisor = awaitAbove(10, "/metrics/cadvisor", "container_cpu_cfs_throttled_periods_total", "capped");
        assertThat(value(cadvisor, "container_spec_memory_limit_bytes", "capped"))
                .isEqualTo(32 << 20);
        assertThat(value(cadvisor, "container_spec_cpu_quota", "capped")).isEqualTo(2000);
        assertThat(value(cadvisor, "container_memory_working_set_bytes", "capped"))
                .isStrictlyBetween(0.0, 32.0 * (1 << 20));
        if (Guest.isV2()) {
            assertThat(value(cadvisor, "container_pressure_cpu_waiting_seconds_total", "capped"))
                    .isPositive();
        }
        agent.stop();
    }

    private static Scrape awaitAbove(double bound, String route, String metric, String pod) throws Exception {
        return Await.value(metric, () -> Scrape.parse(Guest.get(PORT, route)), it -> value(it, metric, pod) > bound);
    }

    /** The greatest among the pod's series, or 0. */
    private static double value(Scrape scrape, String metric, String pod) {
        return scrape.samples().entrySet().stream()
                .filter(it -> it.getKey().name().equals(metric)
                        && it.getKey().label("pod").equals(pod))
                .mapToDouble(Map.Entry::getValue)
                .max()
                .orElse(0);
    }
}
