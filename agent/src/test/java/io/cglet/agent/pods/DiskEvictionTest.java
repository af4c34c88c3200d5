package io.cglet.agent.pods;

import static io.cglet.agent.pods.TestNode.MI;
import static io.cglet.agent.pods.TestNode.key;
import static io.cglet.agent.pods.TestNode.pod;
import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.ArgumentMatchers.any;
import static org.mockito.Mockito.doReturn;
import static org.mockito.Mockito.never;
import static org.mockito.Mockito.verify;

import io.cglet.agent.base.DiskUse;
import io.cglet.agent.base.StatusReason;
import io.cglet.agent.policy.eviction.NodeCondition;
import io.cglet.agent.runtime.PodStorage;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** Who is evicted for bytes or inodes, and what goes with it. */
class DiskEvictionTest extends EvictionScenario {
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
        node.reconciler.queries().restart(key("writer"));
        node.settle();
        assertThat(node.running()).containsExactly("quiet/app");
        assertThat(node.reconciler
                        .queries()
                        .waitsFor(key("writer"))
                        .map(StatusReason::message)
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
        assertThat(node.reconciler.queries().pressure().holding()).containsExactly(NodeCondition.DISK_PRESSURE);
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
        FakeImages images = node.stubbedImages();
        doReturn(new CompletableFuture<>()).when(images).prepare(any(), any(), any());
        CompletableFuture<Void> removal = new CompletableFuture<>();
        node.volumes.removal = removal;
        node.restartAgent();
        String spec = "containers: [{name: app, image: app, command: [x]}]";
        node.want(pod("large", spec), pod("larger", spec));
        String larger = node.get("larger").at("/metadata/uid").asText();
        doReturn(new PodStorage(Map.of("app", new Bytes(4000 * MI)), Map.of(), DiskUse.NONE))
                .when(images)
                .storage(any());
        doReturn(new PodStorage(Map.of("app", new Bytes(5100 * MI)), Map.of(), DiskUse.NONE))
                .when(images)
                .storage(larger);

        machine.freeDiskBytes = 900 * MI;
        node.advanceSeconds(60);
        assertThat(evicted()).containsExactly("larger");
        assertThat(node.status("larger", "/reason")).isEqualTo("Evicted");
        verify(images, never()).forgetPod(larger);

        machine.freeDiskBytes = 6000 * MI;
        doReturn(new PodStorage(Map.of(), Map.of(), DiskUse.NONE)).when(images).storage(larger);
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
}
