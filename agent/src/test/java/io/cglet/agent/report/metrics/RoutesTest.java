package io.cglet.agent.report.metrics;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Json;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.events.Subject;
import io.cglet.agent.report.measure.Measure;
import io.cglet.agent.report.measure.Measurements;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RoutesTest {
    private static final String APP =
            "container=\"app\",id=\"/pods/burstable/podu1/app\",image=\"nginx\",name=\"u1-app-3\","
                    + "namespace=\"shop\",pod=\"web\"";
    private static final Subject VICTIM = new Subject("Pod", new NamespacedName("shop", "web"), "u1", "app", false);

    private final SampleNode sample;
    private final Measurements measurements = new Measurements();
    private final AgentMetrics own;
    private final Routes routes;

    RoutesTest(@TempDir Path root) throws IOException {
        sample = new SampleNode(root);
        own = new AgentMetrics(sample.node);
        routes = new Routes(sample.node, own, measurements, pause -> {
            sample.clock.advance(pause);
            sample.useCpu(SampleNode.APP, 2_250_000);
        });
    }

    private String get(String path) {
        sample.clock.advance(Duration.ofSeconds(2));
        Routes.Answer answer = routes.get(path);
        String body = new String(answer.body(), UTF_8);
        assertThat(answer.status()).as(body).isEqualTo(200);
        return body;
    }

    private JsonNode summary() throws IOException {
        return Json.MAPPER.readTree(get("/stats/summary"));
    }

    @Test
    void cadvisorsNamesCarryTheKernelsFigures() {
        assertThat(get("/metrics/cadvisor").lines())
                .contains(
                        "container_memory_working_set_bytes{" + APP + "} 2500.0",
                        "container_spec_memory_limit_bytes{" + APP + "} 8192.0",
                        "container_spec_cpu_shares{" + APP + "} 237.0",
                        "container_spec_cpu_quota{" + APP + "} 50000.0",
                        "container_cpu_cfs_throttled_seconds_total{" + APP + "} 0.5",
                        "container_pressure_memory_waiting_seconds_total{" + APP + "} 2.5",
                        "container_pressure_memory_stalled_seconds_total{" + APP + "} 1.25",
                        "container_processes{" + APP + "} 2.0",
                        "container_fs_writes_bytes_total{" + APP.replace(",id", ",device=\"254:16\",id") + "} 1024.0")
                .noneMatch(line -> line.contains("device=\"7:0\""))
                .anyMatch(line -> line.matches("machine_cpu_cores\\{boot_id=.+,machine_id=.+,system_uuid=.+} 2.0"));
    }

    @Test
    void onlyACgroupWithAQuotaHasThrottlingFigures() {
        List<String> lines = get("/metrics/cadvisor").lines().toList();

        assertThat(lines)
                .filteredOn(line -> line.startsWith("container_cpu_usage_seconds_total"))
                .hasSize(5);
        assertThat(lines)
                .filteredOn(line -> line.startsWith("container_cpu_cfs_periods_total"))
                .hasSize(1);
    }

    @Test
    void aLabelsValueCannotEndItsLine() {
        sample.pods.set(0, SampleNode.pod("u1", "web", "a\"} 1\nfake{b=\"\\"));

        assertThat(get("/metrics/cadvisor"))
                .contains("image=\"a\\\"} 1\\nfake{b=\\\"\\\\\"")
                .doesNotContain("\nfake");
    }

    @Test
    void aContainerWithoutAnImageStillPassesTheUsualFilter() {
        sample.pods.set(0, SampleNode.pod("u1", "web", ""));

        assertThat(get("/metrics/cadvisor")).contains(APP.replace("nginx", "host"));
    }

    @Test
    void twoPodsOfOneNameGiveOneSeries() {
        sample.pods.add(SampleNode.pod("u2", "web", "nginx"));

        assertThat(get("/metrics/resource").lines())
                .filteredOn(line -> line.startsWith("container_cpu"))
                .hasSize(1);
    }

    @Test
    void resourceMetricsAreTimed() {
        String text = get("/metrics/resource");

        long now = sample.clock.now().epochMillis();
        assertThat(text.lines())
                .contains(
                        "container_cpu_usage_seconds_total{container=\"app\",namespace=\"shop\",pod=\"web\"} 2.0 "
                                + now,
                        "pod_cpu_usage_seconds_total{namespace=\"shop\",pod=\"web\"} 2.0 " + now,
                        "node_memory_working_set_bytes 2000.0 " + now,
                        "resource_scrape_error 0.0");
    }

    @Test
    void theSummaryHasARateFromTheFirstRequestOn() throws IOException {
        JsonNode first = summary();
        sample.useCpu(SampleNode.APP, 3_250_000);
        JsonNode second = summary();

        assertThat(first.at("/pods/0/containers/0/cpu/usageNanoCores").asLong()).isEqualTo(250_000_000);
        assertThat(second.at("/pods/0/containers/0/cpu/usageNanoCores").asLong())
                .isEqualTo(500_000_000);
        assertThat(second.at("/pods/0/containers/0/memory/availableBytes").asLong())
                .isEqualTo(8192 - 2500);
        assertThat(second.at("/pods/0/containers/0/memory/psi/some/total").asLong())
                .isEqualTo(2_500_000);
        assertThat(second.at("/pods/0/process_stats/process_count").asInt()).isEqualTo(2);
        assertThat(second.at("/node/systemContainers/0/name").asText()).isEqualTo("pods");
    }

    @Test
    void aRestartedContainerHasNoRateAgainstTheRunBefore() throws IOException {
        summary();
        sample.pods.get(0).object().withObject("/status/containerStatuses/0").put("containerID", "host://u1-app-4");

        assertThat(summary().at("/pods/0/containers/0/cpu").fieldNames())
                .toIterable()
                .containsExactly("time", "usageCoreNanoSeconds", "psi");
    }

    @Test
    void podsLoseWhatCouldBeAPassword() {
        ObjectNode pod = sample.pods.get(0).object();
        ObjectNode container = pod.withArray("/spec/containers").addObject();
        container.putArray("env").addObject().put("name", "PASSWORD").put("value", "hunter2");
        container
                .withArray("/livenessProbe/httpGet/httpHeaders")
                .addObject()
                .put("name", "Key")
                .put("value", "hunter2");
        pod.withObject("/status/containerStatuses/0/lastState/terminated").put("message", "hunter2");

        assertThat(get("/pods")).contains("PASSWORD").doesNotContain("hunter2");
        assertThat(pod.toString()).as("the original").contains("hunter2");
    }

    @Test
    void aFloodOfRequestsAsksTheLoopOnceASecond() {
        for (int i = 0; i < 50; i++) {
            List.of("/pods", "/metrics", "/metrics/cadvisor").forEach(routes::get);
        }

        assertThat(sample.listings).hasValue(1);
    }

    @Test
    void aStuckLoopShowsInHealthAndMetrics() {
        own.passTook(Duration.ofMillis(3));
        assertThat(get("/healthz")).isEqualTo("ok");
        sample.loopAnswers = false;
        sample.clock.advance(Duration.ofSeconds(56));

        assertThat(get("/metrics").lines())
                .contains("cglet_loop_last_pass_age_seconds 60.0", "cglet_loop_duration_seconds_count 1");
        assertThat(routes.get("/healthz").status()).isEqualTo(500);
        assertThat(routes.get("/pods").status()).isEqualTo(503);
    }

    @Test
    void killsAreCountedFromZeroAndForgottenWithTheirPod() {
        String series = "cglet_container_oom_kills_total{container=\"app\",namespace=\"shop\",pod=\"web\"} ";
        EventLog events = new EventLog(sample.clock, "n", own::count);
        assertThat(get("/metrics")).contains(series + "0.0");

        events.warning(VICTIM, "OOMKilled", "killed");
        events.warning(VICTIM, "OOMKilled", "killed");
        assertThat(get("/metrics"))
                .contains(series + "2.0", "cglet_events_total{reason=\"OOMKilled\",type=\"Warning\"} 2.0");

        MeteredPod gone = sample.pods.remove(0);
        sample.clock.advance(Duration.ofMinutes(2));
        assertThat(get("/metrics")).doesNotContain(series);
        sample.pods.add(gone);
        assertThat(get("/metrics")).contains(series + "0.0");
    }

    @Test
    void nothingIsMeasuredUntilItIsServedAndAPodsProbesGoWithIt() {
        measurements.count(Measure.EVICTIONS, "memory.available");
        measurements.startKeeping();
        measurements.count(Measure.EVICTIONS, "memory.available");
        measurements.observe(Measure.POD_START, Duration.ofSeconds(2));
        measurements.observe(Measure.POD_START, Duration.ofHours(2));
        measurements.count(Measure.PROBES, "shop", "web", "app", "Liveness", "u1", "failed");

        assertThat(get("/metrics").lines())
                .contains(
                        "kubelet_evictions{eviction_signal=\"memory.available\"} 1.0",
                        "kubelet_pod_start_duration_seconds_bucket{le=\"1.0\"} 0",
                        "kubelet_pod_start_duration_seconds_bucket{le=\"2.0\"} 1",
                        "kubelet_pod_start_duration_seconds_bucket{le=\"+Inf\"} 2",
                        "kubelet_pod_start_duration_seconds_sum 7202.0")
                .noneMatch(line -> line.contains("prober_"));
        assertThat(get("/metrics/probes"))
                .contains(
                        "prober_probe_total{container=\"app\",namespace=\"shop\",pod=\"web\",pod_uid=\"u1\",probe_type=\"Liveness\",result=\"failed\"} 1.0");

        measurements.forget(new NamespacedName("shop", "web"), Optional.empty());
        assertThat(get("/metrics/probes")).isEmpty();
    }

    @Test
    void theSlisFollowTheHealthCheck() {
        get("/healthz");
        sample.clock.advance(Duration.ofMinutes(1));
        assertThat(routes.get("/healthz").status()).isEqualTo(500);

        assertThat(get("/metrics/slis").lines())
                .contains(
                        "kubernetes_healthcheck{name=\"syncloop\",type=\"healthz\"} 0.0",
                        "kubernetes_healthchecks_total{name=\"syncloop\",status=\"error\",type=\"healthz\"} 1.0",
                        "kubernetes_healthchecks_total{name=\"ping\",status=\"success\",type=\"healthz\"} 2.0");
    }
}
