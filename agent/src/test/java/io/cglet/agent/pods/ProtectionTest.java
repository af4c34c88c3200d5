package io.cglet.agent.pods;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.stats.Pressure;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** {@code cglet/protect}. */
class ProtectionTest extends AdjustedNodeTest {
    private long iopsLimit(String pod) {
        Matcher limit = Pattern.compile("riops=(\\d+)").matcher(read(cgroup(pod).parent(), "io.max"));
        return limit.find() ? Long.parseLong(limit.group(1)) : Long.MAX_VALUE;
    }

    /** The hog wants 3200 IOPS, and each one above 400 slows the database's. */
    private AtomicBoolean contendForDisk(boolean hogMatters) {
        node.want(
                pod("db", "cglet/protect: io", "limits: {cpu: 1, memory: 1Gi}", ""),
                pod("hog", "", "", ""),
                pod("peer", "", "limits: {cpu: 1, memory: 1Gi}", ""));
        AtomicBoolean busy = new AtomicBoolean(true);
        LongSupplier hogIops = () -> Math.min(3200, iopsLimit("hog"));
        node.meter.loads.put(cgroup("hog"), () -> new FakeMeter.Load(Map.of(), 0, hogIops.getAsLong()));
        node.meter.loads.put(cgroup("peer"), () -> new FakeMeter.Load(Map.of(), 0, 500));
        node.meter.loads.put(
                cgroup("db"),
                () -> !busy.get()
                        ? FakeMeter.Load.IDLE
                        : new FakeMeter.Load(
                                Map.of(
                                        Pressure.Resource.IO,
                                        0.05 + (hogMatters ? Math.max(0, hogIops.getAsLong() - 400) / 4000.0 : 0)),
                                0,
                                50));
        return busy;
    }

    @Test
    void protectedMemoryIsProtectedAtEveryLevel() {
        String other = pod("other", "", "requests: {memory: 32Mi}", "");
        node.want(pod("db", "cglet/protect: memory", "requests: {memory: 64Mi}", ""), other);
        CgroupPath tier = cgroup("db").parent().parent();
        assertThat(both("db", "memory.low")).containsOnly(mebibytes(64));
        assertThat(List.of(read(tier, "memory.low"), read(tier.parent(), "memory.low")))
                .containsOnly(mebibytes(64));
        assertThat(both("other", "memory.low")).containsOnly("0");

        node.want(other);

        assertThat(read(tier, "memory.low")).isEqualTo("0");
    }

    @Test
    void aHogSettlesAtWhatTheProtectedPodCanSpareAndIsFreeOnceThatIsIdle() {
        AtomicBoolean busy = contendForDisk(true);
        node.advanceSeconds(2);
        assertThat(List.of(iopsLimit("hog"), iopsLimit("peer"))).containsExactly(50L, Long.MAX_VALUE);

        node.advanceSeconds(3600);
        assertThat(iopsLimit("hog")).isEqualTo(400);
        assertThat(node.messages("Adjusted")).as("in an hour").hasSizeLessThan(25);

        busy.set(false);
        node.advanceSeconds(3);
        assertThat(read(cgroup("hog").parent(), "io.max")).isEmpty();
        assertThat(node.messages("Adjusted")).last().asString().endsWith("default/db has become idle");
    }

    @Test
    void aHoldThatDoesNotHelpIsGivenUpAndTriedEverMoreRarely() {
        contendForDisk(false);
        int heldSeconds = 0;
        for (int second = 0; second < 3600; second++) {
            node.advanceSeconds(1);
            heldSeconds += iopsLimit("hog") < Long.MAX_VALUE ? 1 : 0;
        }
        assertThat(heldSeconds).isBetween(1, 40);
    }

    @Test
    void aCpuHogIsFreeWhenTheAgentDiesOrTheProtectedPodGoes() {
        String hog = pod("hog", "", "requests: {cpu: 1}", "");
        node.want(pod("db", "cglet/protect: cpu", "limits: {cpu: 1, memory: 1Gi}", ""), hog);
        List<String> free = List.of(
                read(cgroup("hog").parent(), "cpu.max"), read(cgroup("hog").parent(), "cpu.weight"));
        Supplier<List<String>> now = () -> List.of(
                read(cgroup("hog").parent(), "cpu.max"), read(cgroup("hog").parent(), "cpu.weight"));
        node.meter.loads.put(cgroup("hog"), () -> new FakeMeter.Load(Map.of(), 1.6, 0));
        node.meter.loads.put(
                cgroup("db"),
                () -> new FakeMeter.Load(Map.of(Pressure.Resource.CPU, now.get().equals(free) ? 0.2 : 0), 0.3, 0));
        node.advanceSeconds(2);
        assertThat(now.get()).containsExactly("5000 100000", "1");

        node.killAgent();
        assertThat(now.get()).isEqualTo(free);
        node.restartAgent();
        node.advanceSeconds(2);
        assertThat(now.get()).isNotEqualTo(free);
        node.want(hog);
        assertThat(now.get()).isEqualTo(free);
        assertThat(node.undos).isEmpty();
    }

    @ParameterizedTest
    @EnumSource(names = {"IO", "MEMORY"})
    void aStallThatNoHogCausesHoldsNobodyForLong(Pressure.Resource resource) {
        node.want(pod("db", "cglet/protect: 'io,memory'", "limits: {cpu: 1, memory: 1Gi}", ""), pod("hog", "", "", ""));
        node.kernel.setMemoryUse(cgroup("hog"), new Bytes(TestNode.MI), new Bytes(500 * TestNode.MI));
        node.meter.loads.put(cgroup("hog"), () -> new FakeMeter.Load(Map.of(), 1, 3200));
        node.meter.loads.put(cgroup("db"), () -> new FakeMeter.Load(Map.of(resource, 0.5), 0.1, 0));
        node.meter.hitsMemoryLimit = cgroup("hog").parent()::equals;

        node.advanceSeconds(20);

        assertThat(node.messages("Adjusted")).hasSize(2).last().asString().endsWith("stalls as much without it");
    }

    @Test
    void aPodThatWaitsForItsOwnIoLimitHoldsNobodyBack() {
        node.want(
                pod("db", "cglet/protect: io, cglet/io: /data riops=50", "limits: {cpu: 1, memory: 1Gi}", ""),
                pod("hog", "", "", ""));
        node.meter.loads.put(cgroup("hog"), () -> new FakeMeter.Load(Map.of(), 0, 3200));
        node.meter.loads.put(cgroup("db"), () -> new FakeMeter.Load(Map.of(Pressure.Resource.IO, 0.9), 0, 50));

        node.advanceSeconds(20);

        assertThat(node.running()).hasSize(2);
        assertThat(node.messages("Adjusted")).isEmpty();
    }
}
