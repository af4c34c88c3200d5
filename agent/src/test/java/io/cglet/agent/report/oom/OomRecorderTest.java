package io.cglet.agent.report.oom;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.events.OomKill;
import io.cglet.agent.report.events.Subject;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Limit;
import io.cglet.testing.ManualClock;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OomRecorderTest {
    private static final CgroupPath APP = CgroupPath.of("/pods/burstable/pod1/app");

    private final ManualClock clock = new ManualClock();
    private final EventLog events = new EventLog(clock, "node", event -> {});
    private final FakeEvidence evidence = new FakeEvidence(clock);
    private final Target target = new Target(
            new Subject("Pod", new NamespacedName("default", "web"), "1", "app", false),
            "run-1",
            APP,
            APP.parent(),
            Optional.of(clock.now()),
            Limit.of(8 << 20));

    private OomRecorder begin(long kills) {
        evidence.limits.put(APP, Limit.of(8 << 20));
        evidence.limits.put(APP.parent(), Limit.of(16 << 20));
        evidence.limits.put(CgroupPath.of("/pods"), Limit.of(1 << 30));
        OomRecorder recorder = new OomRecorder(events, evidence, CgroupPath.of("/pods"), clock);
        recorder.begin(target, kills);
        return recorder;
    }

    @ParameterizedTest
    @CsvSource({
        "/pods/burstable/pod1/app, the container hit its limit of 8Mi",
        "/pods/burstable/pod1, the pod hit its limit of 16Mi",
        "/pods, the pods in /pods together hit its limit of 1Gi",
        "/, the machine ran out of memory"
    })
    void theCountsOfEitherVersionAndTheLogAgreeOnWhoseLimitWasHit(String limited, String cause) {
        long kills = 0;
        for (boolean v1 : List.of(false, true)) {
            evidence.inherited = v1;
            OomRecorder recorder = begin(kills);
            evidence.runShort(CgroupPath.of(limited), APP);
            recorder.count(target, ++kills, false);
        }
        OomRecorder recorder = begin(kills);
        evidence.log(42, "dd", APP, CgroupPath.of(limited));
        recorder.count(target, ++kills, false);

        String unnamed = "Out of memory: the kernel killed a process in container app; " + cause;
        assertThat(events.kills())
                .map(Event::message)
                .containsExactly(unnamed, unnamed, unnamed.replace("a process", "process 42 (dd, 5Mi resident)"));
    }

    @Test
    void eachKillIsOneEventWhicheverAgentCountsIt() {
        OomRecorder first = begin(0);
        evidence.log(1, "one", APP, APP);
        first.count(target, 1, false);
        evidence.log(2, "two", APP, APP);
        evidence.log(9, "neighbour", CgroupPath.of("/pods/pod2/app"), CgroupPath.ROOT);
        evidence.log(3, "three", APP, APP);
        clock.advance(Duration.ofHours(1));

        assertThat(begin(3).count(target, 3, false)).isEqualTo(2);
        assertThat(begin(3).count(target, 3, false)).isZero();
        assertThat(events.kills())
                .map(it -> it.kill().flatMap(OomKill::victim).orElseThrow().name())
                .containsExactly("one", "two", "three");
    }

    @Test
    void aGroupsDeathIsOneKillThoughTheCountGoesOnRising() {
        OomRecorder recorder = begin(0);
        recorder.count(target, 2, true);
        recorder.count(target, 5, true);
        assertThat(events.kills())
                .singleElement()
                .satisfies(event -> assertThat(event.count()).isOne());
    }

    @Test
    void aFloodOfKillsIsCountedInFullWithABoundedNumberOfEvents() {
        begin(5000).count(target, 5000, false);
        assertThat(events.kills()).hasSize(100);
        assertThat(events.kills().stream().mapToInt(Event::count).sum()).isEqualTo(5000);
    }
}
