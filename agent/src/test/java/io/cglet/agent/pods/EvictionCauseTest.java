package io.cglet.agent.pods;

import static io.cglet.agent.pods.TestNode.MI;
import static io.cglet.agent.pods.TestNode.pod;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.policy.eviction.NodeCondition;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupTarget;
import io.cglet.cgroupfs.stats.Pressure;
import java.io.IOException;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Who is evicted for memory or pids, and when a pod comes back. */
class EvictionCauseTest extends EvictionScenario {
    @Test
    void aShortageOfMemoryFromOutsideEvictsNobodyAndNamesItsCgroup() throws IOException {
        node.want(bestEffort("cache"), requesting("above", "100Mi"), requesting("within", "1Gi"));
        use("cache", 400);
        use("above", 300);
        use("within", 900);
        node.kernel.cgroups().converge(List.of(new CgroupTarget(BACKUP, CgroupSettings.DEFAULTS)));
        long[] held = {0};

        repeat(245, () -> node.kernel.setMemoryUse(BACKUP, new Bytes(held[0] += 10 * MI), Bytes.ZERO));
        node.advanceSeconds(30);

        assertThat(evicted()).isEmpty();
        assertThat(causeOf(NodeCondition.MEMORY_PRESSURE))
                .contains("Pods hold 1600Mi of the 4050Mi", "/backup.service (2450Mi)");
    }

    @Test
    void aNewAgentUnderAShortageFromOutsideEvictsNobody() {
        node.want(bestEffort("cache"));
        use("cache", 500);
        node.killAgent();
        machine.outsideBytes = 3550 * MI;

        node.restartAgent();
        node.advanceSeconds(30);

        assertThat(evicted()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(longs = {2600, 3350, 3420})
    void aPodThatGrowsBesideALargeOutsiderGoesAndALargerSteadyOneStays(long outsideMi) {
        node.want(bestEffort("steady"), bestEffort("hog"));
        use("steady", 600);
        node.advanceSeconds(5);
        machine.outsideBytes = outsideMi * MI;
        node.advanceSeconds(5);
        long[] held = {0};

        repeat(400, () -> use("hog", held[0] += 5));
        node.advanceSeconds(5);

        assertThat(evicted()).containsExactly("hog");
        assertThat(held[0]).isLessThanOrEqualTo(Math.max(25, 4096 - 100 - 600 - outsideMi + 5));
    }

    @Test
    void aSlowLeakIsFoundAmongTheUpsAndDownsOfOthers() {
        node.want(bestEffort("leak"));
        for (int minute = 0; minute < 200 && evicted().isEmpty(); minute++) {
            use("leak", minute);
            machine.outsideBytes = (3850 + minute % 2 * 40) * MI;
            node.advanceSeconds(60);
            assertThat(minute).isLessThan(112);
        }
        assertThat(evicted()).containsExactly("leak");
    }

    @Test
    void aPodThatGrowsWithinItsRequestStaysBesideAnOutsiderAndGoesIfPodsHaveNearlyAll() {
        node.want(requesting("db", "3900Mi"));
        machine.outsideBytes = 2000 * MI;
        long[] held = {0};
        repeat(205, () -> use("db", held[0] += 10));
        assertThat(evicted()).isEmpty();

        machine.outsideBytes = 300 * MI;
        repeat(180, () -> use("db", held[0] += 10));
        assertThat(evicted()).containsExactly("db");
    }

    @Test
    void ofManySmallPodsThatFillTheNodeNoMoreGoThanIsNeeded() {
        List<String> names = IntStream.range(0, 100).mapToObj(i -> "p" + i).toList();
        node.want(names.stream().map(EvictionCauseTest::bestEffort).toArray(String[]::new));
        names.forEach(name -> use(name, 24));
        machine.outsideBytes = 1500 * MI;
        node.advanceSeconds(10);

        machine.outsideBytes += 130 * MI;
        node.advanceSeconds(5);

        assertThat(evicted()).hasSize(2);
    }

    @Test
    void aShortageOfPidsFromOutsideEvictsNobody() {
        node.configure("evictionHard: {pid.available: '100'}");
        node.want(bestEffort("threads"));
        IntStream.range(0, 200).forEach(i -> node.processes.fork(node.run("threads/app").mainPid));
        machine.outsideTasks = 29_750;

        node.advanceSeconds(30);

        assertThat(evicted()).isEmpty();
        assertThat(causeOf(NodeCondition.PID_PRESSURE)).contains("Pods hold 201 of the 29951");
    }

    @Test
    void aStallOnMemoryThatOthersHoldEvictsNobody() {
        node.configure("cglet: {evictOnMemoryStall: {above: 50%, for: 20s}}");
        node.want(bestEffort("small"));
        use("small", 200);
        node.advanceSeconds(5);
        machine.outsideBytes = 3500 * MI;
        machine.stall(CgroupPath.ROOT, Pressure.Resource.MEMORY, 70, 70);

        node.advanceSeconds(50);

        assertThat(evicted()).isEmpty();
        assertThat(causeOf(NodeCondition.MEMORY_PRESSURE)).contains("All work stalled", "Pods hold 200Mi");
    }

    @Test
    void aPodEvictedForMemoryComesBackThoughTheConditionLastsAndTheDiskIsFull() {
        node.want(bestEffort("hog"));
        machine.freeDiskBytes = 500 * MI;
        use("hog", 4050);

        node.advanceSeconds(17);

        assertThat(evicted()).containsExactly("hog");
        assertThat(node.running()).containsExactly("hog/app");
        assertThat(node.reconciler.queries().pressure().holding())
                .containsExactlyInAnyOrder(NodeCondition.MEMORY_PRESSURE, NodeCondition.DISK_PRESSURE);
    }

    @Test
    void aPodEvictedTwiceWaitsForRoomForAllThatItHad() {
        node.want(bestEffort("big"));
        machine.outsideBytes = 1500 * MI;
        for (int second = 0; second < 200; second++) {
            use("big", 2550);
            node.advanceSeconds(1);
        }
        assertThat(evicted()).containsExactly("big", "big");

        machine.outsideBytes = 1000 * MI;
        node.advanceSeconds(8);
        assertThat(node.running()).containsExactly("big/app");
    }

    @Test
    void aPodThatRanStartsAfterARebootOnADiskThatOthersHaveFilled() {
        node.want(bestEffort("db"));
        machine.freeDiskBytes = 900 * MI;

        node.reboot();
        node.advanceSeconds(5);

        assertThat(node.running()).containsExactly("db/app");
    }

    @Test
    void aRefusedForkNamesTheLimitAndIsNotReportedAgainByTheNextAgent() {
        node.want(pod("forker", "cglet/pids: '20'", "containers: [{name: app, command: [x]}]"));
        IntStream.range(0, 19).forEach(i -> node.processes.fork(node.run("forker/app").mainPid));
        node.kernel.recordPidsLimitHit(node.run("forker/app").launch.cgroup());
        node.advanceSeconds(70);
        node.restartAgent();
        node.advanceSeconds(70);

        assertThat(node.messages("PidsLimitHit")).singleElement().asString().contains("the pod is at its limit of 20");
    }

    @Test
    void aForkRefusedAtTheLimitOfAllPodsIsNotPutDownToThePods() {
        node.configure("systemReserved: {pid: '29950'}");
        node.want(pod("calm", "cglet/pids: '20'", "containers: [{name: app, command: [x]}]"), bestEffort("forker"));
        IntStream.range(0, 48).forEach(i -> node.processes.fork(node.run("forker/app").mainPid));
        node.kernel.recordPidsLimitHit(node.run("calm/app").launch.cgroup());
        node.advanceSeconds(70);

        assertThat(node.messages("PidsLimitHit"))
                .singleElement()
                .asString()
                .contains("shares with others, is at its limit of 50");
    }
}
