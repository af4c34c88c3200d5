package io.cglet.agent.pods;

import static io.cglet.agent.pods.TestNode.MI;
import static io.cglet.agent.pods.TestNode.pod;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.policy.eviction.NodeCondition;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.stats.Pressure;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The node has 4096Mi. */
class EvictionTest {
    private static final String HARD =
            "evictionHard: {memory.available: 500Mi}\nevictionPressureTransitionPeriod: 30s\n";

    private TestNode node = new TestNode();

    private static String requesting(String name, String memory, String fields) {
        return pod(
                name,
                fields + "containers: [{name: app, command: [stubborn], resources: {requests: {memory: " + memory
                        + "}}}]");
    }

    private static String bestEffort(String name) {
        return requesting(name, "0", "");
    }

    private void use(String pod, long heldMi, long cacheMi) {
        node.kernel.setMemoryUse(
                node.run(pod + "/app").launch.cgroup(), new Bytes(heldMi * MI), new Bytes(cacheMi * MI));
    }

    private Set<NodeCondition> conditions() {
        return node.reconciler.queries().pressure().holding();
    }

    @ParameterizedTest
    @EnumSource(CgroupVersion.class)
    void aGrowingPodIsKilledWithinATwentiethOfASecondOfTheThreshold(CgroupVersion version) {
        node = new TestNode(version);
        node.configure(HARD);
        node.want(requesting("steady", "1Gi", ""), bestEffort("hog"));
        use("steady", 1000, 0);
        node.advanceSeconds(5);

        long held = 0;
        for (; node.running().contains("hog/app"); node.advance(Duration.ofMillis(10))) {
            use("hog", ++held, 0);
        }
        node.advanceSeconds(5);

        assertThat(held).isBetween(2597L, 2602L);
        assertThat(node.running()).containsExactly("steady/app");
        assertThat(node.status("hog", "/phase") + node.status("hog", "/reason")).isEqualTo("FailedEvicted");
        assertThat(node.condition("hog", "DisruptionTarget")).isEqualTo("True TerminationByKubelet");
        assertThat(node.messages("Evicted"))
                .singleElement()
                .asString()
                .startsWith("The node was low on resource: memory. memory.available is 49")
                .contains("This pod's use rose by", "no other pod was a cause");
        assertThat(node.sensors.memoryLooks).as("looks in 36 s").isLessThan(250);
    }

    @Test
    void podsThatFillTheNodeGoOneAtATimeInTheKubeletsOrderAndACriticalOneNever() {
        node.configure(HARD);
        node.want(
                requesting("within", "500Mi", ""),
                requesting("dear", "10Mi", "priority: 9,"),
                requesting("slightly", "100Mi", ""),
                requesting("far", "10Mi", ""),
                requesting("critical", "0", "priorityClassName: system-node-critical,"));
        Stream.of("within", "critical", "slightly", "far").forEach(pod -> use(pod, 110, 0));
        use("dear", 2500, 0);
        node.advanceSeconds(5);

        node.sensors.outsideBytes = 700 * MI;
        node.advanceSeconds(4);
        assertThat(node.running()).hasSize(4).doesNotContain("far/app");

        node.sensors.outsideBytes = 1000 * MI;
        node.advanceSeconds(2);
        assertThat(node.events.stream()
                        .filter(it -> it.reason().equals("Evicted"))
                        .map(it -> it.subject().toString()))
                .containsExactly("far", "slightly", "dear");
        assertThat(node.running()).containsExactlyInAnyOrder("critical/app", "within/app");
    }

    @Test
    void pageCacheIsReclaimedAndNobodyIsBlamedForIt() throws KernelException {
        node.configure(HARD);
        node.want(bestEffort("reader"));
        CgroupPath leaf = node.run("reader/app").launch.cgroup();
        use("reader", 100, 3800);
        node.kernel.rereadCache(leaf);

        node.advanceSeconds(5);

        assertThat(node.running()).containsExactly("reader/app");
        assertThat(conditions()).isEmpty();
        assertThat(Long.parseLong(node.read(leaf, "memory.current"))).isBetween(2000 * MI, 3596 * MI);
    }

    @Test
    void anEvictedPodReturnsEachTimeAfterALongerWait() {
        node.configure(HARD.replace("30s", "15s"));
        node.want(bestEffort("hog"));
        List<Long> secondsAway = new ArrayList<>();
        for (int round = 0; round < 4; round++) {
            use("hog", 3700, 0);
            while (!node.running().isEmpty()) {
                node.advance(Duration.ofMillis(50));
            }
            if (round == 3) {
                node.restartAgent();
            }
            long seconds = 0;
            for (; node.running().isEmpty(); seconds++) {
                node.advanceSeconds(1);
            }
            secondsAway.add(seconds);
        }

        assertThat(secondsAway).containsExactly(10L, 20L, 40L, 80L);
        assertThat(node.status("hog", "/containerStatuses/0/restartCount")).isEqualTo("4");
    }

    @Test
    void aSoftThresholdRaisesItsConditionAtOnceAndEvictsAfterItsGraceWithTimeToStop() {
        node.configure("""
                evictionSoft: {memory.available: 25%}
                evictionSoftGracePeriod: {memory.available: 1m}
                evictionMaxPodGracePeriod: 10
                """);
        node.want(bestEffort("hog"));
        use("hog", 3200, 0);
        node.done();

        node.advanceSeconds(59);
        node.want(bestEffort("hog"), bestEffort("late"), requesting("sized", "1Mi", ""));
        assertThat(conditions()).containsExactly(NodeCondition.MEMORY_PRESSURE);
        assertThat(node.status("late", "/message")).endsWith("the node has condition [MemoryPressure]");
        assertThat(node.done()).containsExactly("start sized/app");

        node.advanceSeconds(8);
        assertThat(node.done()).singleElement().asString().contains("TERM", "hog/app");
        node.advanceSeconds(5);
        assertThat(node.status("hog", "/containerStatuses/0/lastState/terminated/exitCode"))
                .isEqualTo("137");
        assertThat(node.running()).contains("sized/app");
    }

    @Test
    void aHardThresholdCutsTheGraceOfASoftOneShort() {
        node.configure(
                HARD
                        + "evictionSoft: {memory.available: 1Gi}\nevictionSoftGracePeriod: {memory.available: 1s}\nevictionMaxPodGracePeriod: 30");
        node.want(bestEffort("hog"), bestEffort("other"));
        use("hog", 3200, 0);
        node.advanceSeconds(5);
        use("hog", 3700, 0);

        node.advanceSeconds(1);

        assertThat(node.running()).containsExactly("other/app");
    }

    @Test
    void evictionGoesOnUntilTheMinimumIsReclaimed() {
        node.configure(HARD + "evictionMinimumReclaim: {memory.available: 300Mi}");
        node.want(bestEffort("a"), bestEffort("b"), bestEffort("c"), requesting("dear", "0", "priority: 9,"));
        use("a", 200, 0);
        use("b", 150, 0);
        use("c", 100, 0);
        node.advanceSeconds(5);
        use("dear", 3150, 0);

        node.advanceSeconds(3);

        assertThat(node.running()).containsExactlyInAnyOrder("c/app", "dear/app");
    }

    @Test
    void thePodsOwnShareOfMemoryHasTheSameThreshold() {
        node.configure(HARD + "systemReserved: {memory: 2Gi}");
        node.want(bestEffort("hog"));
        use("hog", 1600, 0);

        node.advanceSeconds(2);

        assertThat(node.messages("Evicted"))
                .singleElement()
                .asString()
                .contains("allocatableMemory.available is 448Mi");
    }

    @Test
    void thePodWithTheMostTasksGoesForPids() {
        node.configure("evictionHard: {pid.available: '100'}");
        node.want(bestEffort("calm"), bestEffort("forker"));
        node.sensors.outsideTasks = 29_850;
        node.advanceSeconds(6);
        IntStream.range(0, 60).forEach(i -> node.processes.fork(node.run("forker/app").mainPid));

        node.advanceSeconds(6);

        assertThat(node.running()).containsExactly("calm/app");
        assertThat(conditions()).containsExactly(NodeCondition.PID_PRESSURE);
    }

    @Test
    void defaultThresholdsCountOnlyForADaemonAndTakeNoPodThatHoldsNothing() {
        node.want(bestEffort("quiet"));
        node.sensors.freeDiskBytes = 0;
        node.advanceSeconds(10);
        assertThat(conditions()).isEmpty();

        node.evictsByDefault = true;
        node.restartAgent();
        node.advanceSeconds(10);
        assertThat(conditions()).containsExactly(NodeCondition.DISK_PRESSURE);
        assertThat(node.running()).containsExactly("quiet/app");
    }

    @Test
    void aPodPastItsStorageLimitIsEvictedWithNoPressureAtAll() {
        node.want(
                pod(
                        "loud",
                        "containers: [{name: app, command: [x], resources: {requests: {ephemeral-storage: 0}, limits: {ephemeral-storage: 10Mi}}}]"));
        node.runtime.logBytes.put("loud", 10 * MI);
        node.advanceSeconds(5);
        assertThat(node.running()).hasSize(1);

        node.runtime.logBytes.put("loud", 11 * MI);
        node.advanceSeconds(3);
        assertThat(node.status("loud", "/message")).contains("exceeds the total limit of containers 10Mi");
        assertThat(node.condition("loud", "DisruptionTarget")).isEmpty();
        assertThat(node.runtime.podUids()).isEmpty();
    }

    @Test
    void contentionNeedsBothAveragesToBeginAndTheLongOneToEnd() {
        node.configure("cglet: {contention: {cpu: 40%}}");
        List<Boolean> seen = new ArrayList<>();
        for (int[] averages : new int[][] {{90, 30}, {30, 50}, {50, 50}, {0, 41}, {90, 39}}) {
            node.sensors.stall(CgroupPath.ROOT, Pressure.Resource.CPU, averages[0], averages[1]);
            node.advanceSeconds(2);
            seen.add(conditions().contains(NodeCondition.CPU_CONTENTION));
        }
        assertThat(seen).containsExactly(false, false, true, true, false);
    }

    @Test
    void contentionClosesAdmissionButAPodAtItsOwnLimitIsNone() {
        node.configure("cglet: {contention: {io: 40%}}");
        String slowed = pod("slowed", "cglet/io: '/dev/sda wbps=1Mi'", "containers: [{name: app, command: [x]}]");
        node.want(slowed);
        node.sensors.stall(CgroupPath.ROOT, Pressure.Resource.IO, 90, 90);
        node.sensors.stall(node.run("slowed/app").launch.cgroup().parent(), Pressure.Resource.IO, 90, 90);
        node.advanceSeconds(4);
        assertThat(conditions()).isEmpty();

        node.sensors.stall(CgroupPath.of("/system.slice"), Pressure.Resource.IO, 60, 60);
        node.advanceSeconds(2);
        node.want(slowed, bestEffort("late"), requesting("hardy", "0", "tolerations: [{operator: Exists}],"));
        assertThat(node.running()).containsExactly("slowed/app", "hardy/app");
        assertThat(node.status("late", "/message")).endsWith("node.kubernetes.io/disk-contention-pressure:NoSchedule");
    }

    @Test
    void aLastingStallOnMemoryEvictsOnlyOnRequest() {
        node.want(bestEffort("thrasher"), bestEffort("small"));
        use("thrasher", 100, 0);
        node.sensors.stall(CgroupPath.ROOT, Pressure.Resource.MEMORY, 70, 70);
        node.advanceSeconds(60);
        node.configure("cglet: {evictOnMemoryStall: {above: 50%, for: 20s}}");
        node.advanceSeconds(19);
        assertThat(node.running()).hasSize(2);

        node.advanceSeconds(10);
        assertThat(node.running()).containsExactly("small/app");
    }
}
