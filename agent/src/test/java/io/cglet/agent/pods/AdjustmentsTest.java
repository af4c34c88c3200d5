package io.cglet.agent.pods;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.model.document.Problem;
import io.cglet.agent.model.manifest.ManifestReader;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.report.history.Recommendation;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.stats.Pressure;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class AdjustmentsTest extends AdjustedNodeTest {
    private static final String READY_WHEN_CHECKED = ", readinessProbe: {exec: {command: [check]}, periodSeconds: 1}";
    private static final String QUOTA =
            "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {%s}}}";

    private void use(String pod, long heldMi, long cacheMi) {
        node.kernel.setMemoryUse(cgroup(pod), new Bytes(heldMi * TestNode.MI), new Bytes(cacheMi * TestNode.MI));
        node.kernel.recordShortage(cgroup(pod));
        node.advance(Duration.ofMillis(100));
    }

    @ParameterizedTest
    @EnumSource(CgroupVersion.class)
    void everyRunStartsWithTheRaisedCpuLimitAndLosesItWhenFirstReady(CgroupVersion version) {
        node = new TestNode(version);
        String file = version == CgroupVersion.V2 ? "cpu.max" : "cpu.cfs_quota_us";
        List<String> atStart = new ArrayList<>();
        node.runtime.beforeStart = launch -> atStart.add(
                read(launch.cgroup(), file) + "," + read(launch.cgroup().parent(), file));
        node.answers.put("check", Outcome.failed("no"));
        node.want(pod("web", "cglet/startup-cpu: '2'", "limits: {cpu: 100m}", READY_WHEN_CHECKED));
        node.advanceSeconds(5);
        node.restartAgent();
        assertThat(both("web", file)).allMatch(it -> it.startsWith("200000"));

        node.answers.put("check", Outcome.PASSED);
        node.advanceSeconds(2);
        node.answers.put("check", Outcome.failed("no"));
        node.advanceSeconds(5);
        assertThat(both("web", file)).allMatch(it -> it.matches("10000( 100000)?"));

        node.exit("web/app", 1);
        node.advanceSeconds(100);
        assertThat(atStart).hasSize(2).allMatch(it -> it.matches("200000.*,200000.*"));
        assertThat(both("web", file)).allMatch(it -> it.startsWith("200000"));
        node.advanceSeconds(40);
        assertThat(node.messages("Adjusted")).hasSize(4).last().asString().endsWith("since it has run for 2m0s");
    }

    @Test
    void raisedLimitsStayWithinAQuotaAndCountAgainstIt() {
        node.want(
                QUOTA.formatted("limits.cpu: 700m"),
                pod("a", "cglet/startup-cpu: '2 for=10s'", "limits: {cpu: 100m}", ""));
        assertThat(read(cgroup("a"), "cpu.max")).isEqualTo("70000 100000");

        node.want(
                QUOTA.formatted("limits.cpu: 700m"),
                pod("a", "cglet/startup-cpu: '2 for=10s'", "limits: {cpu: 100m}", ""),
                pod("b", "cglet/startup-cpu: '2'", "limits: {cpu: 600m}", ""));
        assertThat(node.running()).containsExactly("a/app");
        node.advanceSeconds(10);
        assertThat(read(cgroup("b"), "cpu.max")).isEqualTo("60000 100000");
        assertThat(node.messages("AdjustmentRefused"))
                .singleElement()
                .asString()
                .contains("quota of limits.cpu");
    }

    @Test
    void theMemoryLimitFollowsWhatIsHeldUpToTheCeilingAndComesBack() {
        node.want(pod("web", "cglet/memory-ceiling: 200Mi", "limits: {memory: 64Mi}", ""));
        assertThat(read(cgroup("web"), "memory.high")).isEqualTo(mebibytes(56));
        use("web", 10, 46);
        assertThat(both("web", "memory.max")).containsOnly(mebibytes(64));

        use("web", 56, 0);
        assertThat(both("web", "memory.max")).containsOnly(mebibytes(96));
        use("web", 84, 0);
        use("web", 126, 0);
        assertThat(both("web", "memory.max")).containsOnly(mebibytes(200));
        assertThat(read(cgroup("web"), "memory.high"))
                .as("so that a leak is killed at once")
                .isEqualTo("max");

        node.kernel.setMemoryUse(cgroup("web"), new Bytes(20 * TestNode.MI), new Bytes(150 * TestNode.MI));
        node.advanceSeconds(130);
        assertThat(both("web", "memory.max")).containsOnly(mebibytes(64));
        assertThat(read(cgroup("web"), "memory.high")).isEqualTo(mebibytes(56));
        assertThat(node.messages("Adjusted")).hasSize(4);
    }

    @Test
    void aDeadAgentLeavesTheRaisedLimitAndNoThrottleAndANewRunBeginsAgain() {
        node.want(pod("web", "cglet/memory-ceiling: 1Gi", "limits: {memory: 64Mi}", ""));
        use("web", 56, 0);
        node.killAgent();
        assertThat(List.of(read(cgroup("web"), "memory.max"), read(cgroup("web"), "memory.high")))
                .containsExactly(mebibytes(96), "max");

        node.restartAgent();
        assertThat(read(cgroup("web"), "memory.high")).isEqualTo(mebibytes(84));
        node.exit("web/app", 1);
        node.advanceSeconds(20);
        assertThat(both("web", "memory.max")).containsOnly(mebibytes(64));
    }

    @Test
    void aLimitIsNotRaisedIntoMemoryThatOthersHaveRequestedOrPastALimitRange() {
        String web = pod("web", "cglet/memory-ceiling: 1Gi", "limits: {memory: 64Mi}", "");
        node.want(web, pod("big", "", "requests: {memory: 3932Mi}", ""));
        use("web", 56, 0);
        assertThat(List.of(read(cgroup("web"), "memory.max"), read(cgroup("web"), "memory.high")))
                .containsExactly(mebibytes(64), "max");

        node.want(
                web,
                "{apiVersion: v1, kind: LimitRange, metadata: {name: r}, spec: {limits: [{type: Container, max: {memory: 100Mi}}]}}");
        node.advanceSeconds(10);
        use("web", 84, 0);
        assertThat(read(cgroup("web"), "memory.max")).isEqualTo(mebibytes(96));
        assertThat(node.messages("AdjustmentRefused"))
                .hasSize(2)
                .satisfiesExactly(
                        it -> assertThat(it).contains("allocatable memory"),
                        it -> assertThat(it).contains("100Mi"));
    }

    @Test
    void useThatComesAndGoesStopsMovingTheLimit() {
        node.want(pod("web", "cglet/memory-ceiling: 1Gi", "limits: {memory: 64Mi}", ""));
        for (int cycle = 0; cycle < 30; cycle++) {
            use("web", 55, 0);
            node.advanceSeconds(10);
            use("web", 10, 0);
            node.advanceSeconds(290);
        }
        assertThat(node.messages("Adjusted")).hasSizeBetween(3, 7);
    }

    @Test
    void withoutAFailsafeNothingIsThrottled() {
        node.failsafeWorks = false;
        node.want(pod("web", "cglet/memory-ceiling: 1Gi", "limits: {memory: 64Mi}", ""));
        node.advanceSeconds(1);
        assertThat(read(cgroup("web"), "memory.high")).isEqualTo("max");
        assertThat(node.messages("AdjustmentRefused"))
                .singleElement()
                .asString()
                .contains("no pid is free");

        node.failsafeWorks = true;
        node.advanceSeconds(20);
        assertThat(read(cgroup("web"), "memory.high")).isEqualTo(mebibytes(56));
    }

    @Test
    void coldMemoryIsTakenUntilThePodStalls() {
        node.want(pod("web", "cglet/reclaim: 'true'", "", ""));
        node.kernel.setMemoryUse(cgroup("web"), new Bytes(20 * TestNode.MI), new Bytes(380 * TestNode.MI));
        LongSupplier usedMi = () -> Long.parseLong(read(cgroup("web"), "memory.current")) / TestNode.MI;
        node.meter.loads.put(
                cgroup("web"),
                () -> new FakeMeter.Load(Map.of(Pressure.Resource.MEMORY, usedMi.getAsLong() < 200 ? 0.01 : 0), 1, 0));

        node.advanceSeconds(600);

        assertThat(usedMi.getAsLong()).isBetween(190L, 200L);
        assertThat(node.messages("Adjusted"))
                .singleElement()
                .asString()
                .matches("cglet/reclaim has taken back 20.Mi .*");
    }

    private void recommend(long cpuMillis, long memoryMi) {
        Recommendation.Sizes sizes = new Recommendation.Sizes(
                new Amounts(cpuMillis, memoryMi * TestNode.MI), new Amounts(0, 2 * memoryMi * TestNode.MI));
        Recommendation.Advice advice = new Recommendation.Advice(
                "app", false, Duration.ofHours(1), sizes, Optional.of(sizes), List.of(), List.of());
        node.meter.recommendations = () -> List.of(new Recommendation("default", "Pod", "web", List.of(advice)));
    }

    @Test
    void autosizeResizesInPlaceWithinItsBoundsAndTheNodeCountsTheNewRequests() {
        String web = pod(
                "web",
                "cglet/autosize: 'cpu=100m..3500m memory=64Mi..1Gi'",
                "requests: {cpu: 3, memory: 256Mi}, limits: {memory: 512Mi}",
                "");
        recommend(10, 2000);
        node.want(web, pod("next", "", "requests: {cpu: 2}", ""));
        node.advanceSeconds(1);
        assertThat(node.done()).containsExactly("start web/app", "start next/app");
        assertThat(both("web", "memory.max")).containsOnly(mebibytes(1024));
        assertThat(both("web", "cpu.weight")).containsOnly("4");
        assertThat(node.get("web")
                        .at("/spec/containers/0/resources/requests/cpu")
                        .asText())
                .isEqualTo("3");

        recommend(3000, 100);
        node.restartAgent();
        assertThat(node.messages("AdjustmentRefused"))
                .singleElement()
                .asString()
                .contains("other pods hold 2 of the allocatable 4");
        assertThat(node.done()).isEmpty();
    }

    @Test
    void underReportEachIsAnEventAndNothingIsWritten() {
        node.configure("cglet: {adjustments: report}");
        recommend(200, 100);
        node.want(pod(
                "web",
                "cglet/startup-cpu: '2', cglet/memory-ceiling: 1Gi, cglet/autosize: 'cpu=100m..2', cglet/reclaim: 'true'",
                "requests: {cpu: 100m}, limits: {cpu: 500m, memory: 64Mi}",
                ""));
        use("web", 50, 10);
        node.advanceSeconds(1800);

        assertThat(node.messages("Adjusted")).hasSize(4).allMatch(it -> it.startsWith("Reported only: cglet/"));
        assertThat(Stream.of("cpu.max", "cpu.weight", "memory.max", "memory.high", "memory.current")
                        .map(file -> read(cgroup("web"), file)))
                .containsExactly("50000 100000", "4", mebibytes(64), "max", mebibytes(60));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            V1 | cglet/memory-ceiling: 1Gi    | limits: {memory: 64Mi} | cglet/memory-ceiling: it needs cgroup v2
            V1 | cglet/protect: io            | limits: {memory: 64Mi} | cglet/protect: it needs cgroup v2
            V1 | cglet/reclaim: 'true'        | limits: {memory: 64Mi} | cglet/reclaim: it needs cgroup v2
            V2 | cglet/protect: cpu           | limits: {memory: 64Mi} | cglet/protect: this kernel reports no stalls
            V2 | cglet/startup-cpu: '2'       | limits: {memory: 64Mi} | cglet/startup-cpu: no container has a cpu limit
            V2 | cglet/autosize: cpu=1..2     | ``                     | cglet/autosize: a BestEffort pod
            """)
    void whatCannotBeHonouredIsRefusedByName(
            CgroupVersion version, String annotation, String resources, String message) {
        node = new TestNode(version);
        node.meter.reportsStalls = false;
        node.want(pod("web", annotation, resources, ""));

        assertThat(node.running()).isEmpty();
        assertThat(node.messages("CannotEnforce")).singleElement().asString().contains(message);
    }

    @Test
    void aNodeWhosePodsAskForNothingMeasuresNothing() {
        node.want(pod("web", "", "limits: {memory: 64Mi}", ""));
        node.advanceSeconds(600);
        assertThat(node.meter.readings).isZero();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            cglet/startup-cpu    | fast              | an amount of CPU
            cglet/startup-cpu    | 2 until=5m        | 2 for=5m
            cglet/memory-ceiling | 100m              | at least 1Mi
            cglet/autosize       | cpu=2..100m       | a least and a most
            cglet/autosize       | disk=1..2         | cpu=100m..2 memory=64Mi..1Gi
            cglet/protect        | cpu io            | separate several with commas
            cglet/reclaim        | always            | "true" or "false"
            """)
    void aMistakeInAnAnnotationIsAnErrorWithItsFix(String key, String value, String fix) {
        byte[] manifest = pod("web", key + ": '" + value + "'", "limits: {cpu: 1, memory: 64Mi}", "")
                .getBytes(UTF_8);

        assertThat(Problem.errors(
                        new ManifestReader(true).read("web.yaml", manifest).problems()))
                .contains("web.yaml:", key, fix);
    }

    @Test
    void anEditKeepsARaisedLimitWithinTheNewBounds() {
        node.want(pod("web", "cglet/memory-ceiling: 200Mi", "limits: {memory: 64Mi}", ""));
        use("web", 56, 0);
        use("web", 60, 0);
        node.want(pod("web", "cglet/memory-ceiling: 300Mi", "limits: {memory: 64Mi}", ""));
        assertThat(List.of(read(cgroup("web"), "memory.max"), read(cgroup("web"), "memory.high")))
                .containsExactly(mebibytes(96), mebibytes(84));

        node.want(pod("web", "cglet/memory-ceiling: 80Mi", "limits: {memory: 64Mi}", ""));
        assertThat(both("web", "memory.max")).containsOnly(mebibytes(80));

        node.want(pod("web", "cglet/memory-ceiling: 32Mi", "limits: {memory: 64Mi}", ""));
        assertThat(List.of(read(cgroup("web"), "memory.max"), read(cgroup("web"), "memory.high")))
                .containsExactly(mebibytes(64), "max");
        assertThat(node.messages("AdjustmentRefused"))
                .containsExactly(
                        "cglet/memory-ceiling does nothing, since there is no memory limit below 32Mi to raise");
    }
}
