package io.cglet.agent.reconcile;

import static io.cglet.agent.reconcile.TestNode.MI;
import static io.cglet.agent.reconcile.TestNode.key;
import static io.cglet.agent.reconcile.TestNode.pod;
import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.ArgumentMatchers.any;
import static org.mockito.ArgumentMatchers.eq;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.never;
import static org.mockito.Mockito.verify;
import static org.mockito.Mockito.when;

import io.cglet.agent.eviction.NodeCondition;
import io.cglet.agent.lifecycle.Obstacle;
import io.cglet.agent.runtime.ImageRuntime;
import io.cglet.agent.runtime.Support;
import io.cglet.agent.volume.DiskUse;
import io.cglet.agent.volume.KeptVolumes;
import io.cglet.agent.volume.PodDiskUse;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupTarget;
import io.cglet.cgroupfs.stats.Pressure;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Who is evicted, and when it comes back, under the default thresholds: 100Mi of 4096Mi, and 1000Mi of 10,000Mi of disk. */
class EvictionCauseTest {
    private static final CgroupPath BACKUP = CgroupPath.of("/backup.service");

    private final TestNode node = new TestNode();
    private final FakeSensors machine = node.sensors;

    @BeforeEach
    void asADaemon() {
        node.evictsByDefault = true;
        node.restartAgent();
    }

    private static String requesting(String name, String memory) {
        return pod(name, "containers: [{name: app, command: [x], resources: {requests: {memory: " + memory + "}}}]");
    }

    private static String bestEffort(String name) {
        return requesting(name, "0");
    }

    private void use(String pod, long heldMi) {
        if (node.running().contains(pod + "/app")) {
            node.kernel.setMemoryUse(node.run(pod + "/app").launch.cgroup(), new Bytes(heldMi * MI), Bytes.ZERO);
        }
    }

    private CgroupPath cgroupOf(String pod) {
        return node.run(pod + "/app").launch.cgroup().parent();
    }

    /** Does it each tenth of a second, and stops early at an eviction. Returns how often it did. */
    private int repeat(int times, Runnable step) {
        int before = evicted().size();
        int done = 0;
        for (; done < times && evicted().size() == before; done++) {
            step.run();
            node.advance(Duration.ofMillis(100));
        }
        return done;
    }

    private void write(CgroupPath writer, long mebibytes) {
        machine.written.merge(writer, mebibytes * MI, Long::sum);
        machine.freeDiskBytes -= mebibytes * MI;
    }

    private List<String> evicted() {
        return node.events.stream()
                .filter(it -> it.reason().equals("Evicted"))
                .map(it -> it.subject().toString())
                .toList();
    }

    /** The condition's message, which the one event about it must have too. */
    private String causeOf(NodeCondition condition) {
        String cause = node.reconciler
                .desk()
                .pressure()
                .states()
                .get(condition)
                .cause()
                .orElseThrow();
        assertThat(node.messages("NoPodEvicted")).containsExactly(condition + ": " + cause);
        return cause;
    }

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
    void aDiskThatAnotherFillsCostsNoPodThoughItHasLogsAndRewritesItsFilesFast() {
        node.want(bestEffort("db"));
        node.runtime.logBytes.put("db", 40 * MI);
        write(cgroupOf("db"), 43);

        repeat(950, () -> {
            write(BACKUP, 10);
            machine.written.merge(cgroupOf("db"), 30 * MI, Long::sum);
        });
        node.advanceSeconds(15);
        node.want(bestEffort("db"), requesting("late", "1Mi"));

        assertThat(node.running()).containsExactly("db/app");
        assertThat(evicted()).doesNotContain("db");
        assertThat(causeOf(NodeCondition.DISK_PRESSURE)).contains("layers take 40Mi", "/backup.service wrote most");
        assertThat(node.status("late", "/message")).endsWith("[DiskPressure]");
    }

    @Test
    void aPodWhoseLogsFillTheDiskLosesThemAndNoOtherGoes() {
        node.want(bestEffort("quiet"), bestEffort("loud"));
        machine.freeDiskBytes = 2500 * MI;
        node.advanceSeconds(10);

        repeat(200, () -> {
            node.runtime.logBytes.merge("loud", 10 * MI, Long::sum);
            machine.freeDiskBytes -= 10 * MI;
        });
        assertThat(machine.freeDiskBytes).isGreaterThan(940 * MI);
        node.advanceSeconds(5);

        assertThat(node.running()).containsExactly("quiet/app");
        assertThat(node.runtime.podUids()).hasSize(1);
    }

    @Test
    void aSecondLargePodStaysIfRemovingTheFirstOnesFilesIsEnough() {
        node.want(bestEffort("large"), bestEffort("larger"));
        node.runtime.logBytes.put("large", 4000 * MI);
        node.runtime.logBytes.put("larger", 5100 * MI);

        for (int tenth = 0; tenth < 100; tenth++) {
            machine.freeDiskBytes = (node.runtime.podUids().size() == 2 ? 900 : 6000) * MI;
            node.advance(Duration.ofMillis(100));
        }

        assertThat(evicted()).containsExactly("larger");
    }

    @Test
    void aPodThatIsFillingTheDiskElsewhereGoesAndWaitsUntilItsFilesAreRemoved() throws IOException {
        node.want(bestEffort("quiet"), bestEffort("writer"));
        machine.freeDiskBytes = 2500 * MI;
        node.advanceSeconds(10);
        CgroupPath writer = cgroupOf("writer");

        repeat(200, () -> write(writer, 10));
        assertThat(machine.freeDiskBytes).isGreaterThan(940 * MI);
        node.advanceSeconds(30);
        assertThat(causeOf(NodeCondition.DISK_PRESSURE)).contains("Pod default/writer was seen to add 15");
        node.advanceSeconds(600);
        node.reconciler.desk().restart(key("writer"));
        node.settle();
        assertThat(node.running()).containsExactly("quiet/app");
        assertThat(node.reconciler
                        .desk()
                        .waitsFor(key("writer"))
                        .map(Obstacle::message)
                        .orElseThrow())
                .contains("DiskPressure", "once nodefs.available is 1250Mi or more");

        machine.freeDiskBytes = 2500 * MI;
        node.advanceSeconds(3);
        assertThat(node.running()).hasSize(2);
    }

    @Test
    void aPodThatHasStoppedWritingElsewhereStays() {
        node.want(bestEffort("writer"));
        machine.freeDiskBytes = 2500 * MI;
        node.advanceSeconds(10);
        repeat(148, () -> write(cgroupOf("writer"), 10));
        node.advanceSeconds(20);

        write(BACKUP, 30);
        node.advanceSeconds(30);

        assertThat(evicted()).isEmpty();
        assertThat(causeOf(NodeCondition.DISK_PRESSURE)).contains("Pod default/writer was seen to add");
    }

    @Test
    void aSlowWriterThatOnceInAWhileWritesABurstStays() {
        node.want(bestEffort("db"));
        machine.freeDiskBytes = 1500 * MI;
        node.advanceSeconds(10);

        for (int burst = 0; burst < 35; burst++) {
            repeat(8, () -> write(cgroupOf("db"), 2));
            node.advance(Duration.ofMinutes(15));
        }
        repeat(150, () -> {
            machine.written.merge(cgroupOf("db"), MI / 10, Long::sum);
            machine.freeDiskBytes -= MI / 10;
        });

        assertThat(evicted()).isEmpty();
        assertThat(node.reconciler.desk().pressure().holding()).containsExactly(NodeCondition.DISK_PRESSURE);
    }

    @Test
    void aSteadyPodStaysWhateverACriticalOneHolds() {
        node.want(
                bestEffort("steady"),
                pod("vital", "priorityClassName: system-node-critical, containers: [{name: app, command: [x]}]"));
        use("steady", 400);
        node.advanceSeconds(5);

        use("vital", 3650);
        node.advanceSeconds(10);

        assertThat(evicted()).isEmpty();
        assertThat(node.messages("NoPodEvicted")).isNotEmpty().allMatch(it -> it.contains("default/vital"));
    }

    @Test
    void aPodEvictedWhileItStopsForAnEditWaitsLikeAnyOther() {
        String spec = "containers: [{name: app, command: [stubborn], resources: {requests: {memory: %s}}}]";
        node.want(pod("hog", spec.formatted("0")));
        node.want(pod("hog", spec.formatted("1Mi")));

        use("hog", 4050);
        node.advanceSeconds(6);
        assertThat(node.status("hog", "/reason")).isEqualTo("Evicted");
        assertThat(node.running()).isEmpty();

        node.advanceSeconds(15);
        assertThat(node.running()).containsExactly("hog/app");
        assertThat(node.status("hog", "/qosClass")).isEqualTo("Burstable");
    }

    @Test
    void whileAnEmptyDirIsBeingRemovedItsPodWaitsAndNoOtherGoes() throws IOException {
        ImageRuntime images = mock(ImageRuntime.class);
        when(images.support(any())).thenReturn(new Support(List.of(), List.of()));
        when(images.prepare(any(), any(), any())).thenReturn(new CompletableFuture<>());
        when(images.layerUse(any())).thenReturn(DiskUse.NONE);
        when(images.diskUse(any())).thenReturn(PodDiskUse.NONE);
        when(images.stop(any(), any())).thenReturn(CompletableFuture.completedFuture(null));
        CompletableFuture<Void> removal = new CompletableFuture<>();
        when(images.stop(any(), eq(KeptVolumes.NONE))).thenReturn(removal);
        node.images = Optional.of(images);
        node.restartAgent();
        String spec = "containers: [{name: app, image: app, command: [x]}]";
        node.want(pod("large", spec), pod("larger", spec));
        String larger = node.get("larger").at("/metadata/uid").asText();
        when(images.podUids()).thenReturn(Set.of(larger));
        when(images.storage(any())).thenReturn(Map.of("app", new Bytes(4000 * MI)));
        when(images.storage(larger)).thenReturn(Map.of("app", new Bytes(5100 * MI)));

        machine.freeDiskBytes = 900 * MI;
        node.advanceSeconds(60);
        assertThat(evicted()).containsExactly("larger");
        assertThat(node.status("larger", "/reason")).isEqualTo("Evicted");
        verify(images, never()).forgetPod(larger);

        machine.freeDiskBytes = 6000 * MI;
        when(images.storage(larger)).thenReturn(Map.of());
        removal.complete(null);
        node.advanceSeconds(10);
        verify(images).forgetPod(larger);
        assertThat(evicted()).containsExactly("larger");
        assertThat(node.status("larger", "/phase")).isEqualTo("Pending");
    }

    @Test
    void aGrowingFileShowsItsWriterBesideABusierPod() {
        node.want(bestEffort("db"), bestEffort("writer"));
        machine.freeDiskBytes = 2500 * MI;
        node.advanceSeconds(10);

        repeat(200, () -> {
            write(cgroupOf("writer"), 10);
            machine.openFileBytes.merge(cgroupOf("writer"), 10 * MI, Long::sum);
            machine.written.merge(cgroupOf("db"), 50 * MI, Long::sum);
        });

        assertThat(evicted()).containsExactly("writer");
    }

    @Test
    void forInodesOnlyAPodThatIsSeenToCreateFilesGoes() {
        node.want(bestEffort("quiet"), bestEffort("litter"));
        machine.filesPerSecond.put(BACKUP, 1000L);
        repeat(955, () -> machine.freeInodes -= 100);
        node.advanceSeconds(15);
        assertThat(evicted()).isEmpty();
        assertThat(causeOf(NodeCondition.DISK_PRESSURE)).contains("/backup.service wrote most");

        machine.filesPerSecond.clear();
        machine.filesPerSecond.put(node.run("litter/app").launch.cgroup(), 1000L);
        repeat(40, () -> machine.freeInodes -= 100);
        node.advanceSeconds(5);

        assertThat(evicted()).containsExactly("litter");
    }

    @Test
    void aPodEvictedForMemoryComesBackThoughTheConditionLastsAndTheDiskIsFull() {
        node.want(bestEffort("hog"));
        machine.freeDiskBytes = 500 * MI;
        use("hog", 4050);

        node.advanceSeconds(17);

        assertThat(evicted()).containsExactly("hog");
        assertThat(node.running()).containsExactly("hog/app");
        assertThat(node.reconciler.desk().pressure().holding())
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
