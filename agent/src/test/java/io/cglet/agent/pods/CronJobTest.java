package io.cglet.agent.pods;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.workload.WorkloadState;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The clock begins at midnight on 1 January 2026, UTC. */
class CronJobTest {
    private static final long FIRST_MINUTE = 29_453_760;

    private final TestNode node = new TestNode();

    private void want(String fields) {
        node.want(Workloads.cronJob("schedule: '*/10 * * * *', timeZone: Etc/UTC, " + fields, "backoffLimit: 0,"));
    }

    private static String pod(long minute) {
        return "cron-" + (FIRST_MINUTE + minute) + "-0";
    }

    private void advanceMinutes(long minutes) {
        node.advance(Duration.ofMinutes(minutes));
    }

    @ParameterizedTest
    @CsvSource({"Allow, 10 20", "Forbid, 10", "Replace, 20"})
    void theConcurrencyPolicyDecidesWhatOverlaps(String policy, String minutes) {
        want("concurrencyPolicy: " + policy + ",");
        advanceMinutes(9);
        assertThat(node.running()).isEmpty();

        advanceMinutes(11);

        assertThat(node.podNames())
                .containsExactlyElementsOf(Stream.of(minutes.split(" "))
                        .map(it -> pod(Long.parseLong(it)))
                        .toList());
    }

    @Test
    void historyKeepsTheLatestOfEachOutcome() {
        want("successfulJobsHistoryLimit: 2,");
        List<Integer> codes = List.of(0, 1, 0, 1, 0);
        for (int i = 0; i < codes.size(); i++) {
            advanceMinutes(10);
            node.exit(pod(10L * (i + 1)) + "/app", codes.get(i));
        }

        assertThat(node.podNames()).containsExactly(pod(30), pod(40), pod(50));
        assertThat(node.workload("CronJob", "cron")
                        .at("/status/lastSuccessfulTime")
                        .asText())
                .isEqualTo("2026-01-01T00:50:00Z");
    }

    @ParameterizedTest
    @CsvSource({"'', true", "'startingDeadlineSeconds: 300,', true", "'startingDeadlineSeconds: 60,', false"})
    void ofTheRunsMissedWhileTheMachineWasOffOnlyTheLastIsMadeUp(String fields, boolean runs) {
        want(fields);
        node.killAgent();
        node.clock.advance(Duration.ofMinutes(3002));
        node.reboot();
        node.settle();

        assertThat(node.podNames()).isEqualTo(runs ? List.of(pod(3000)) : List.of());
        assertThat(node.messages("MissSchedule")).hasSize(runs ? 0 : 1);
    }

    @Test
    void aJobThatWasStartedAndNotStoredIsNotStartedAgain() {
        want("");
        node.settle();
        Map<Workload.Id, WorkloadState> before = Map.copyOf(node.workloads.files);
        advanceMinutes(10);
        node.exit(pod(10) + "/app", 0);

        node.want(Workloads.cronJob("schedule: '*/10 * * * *',", "").replace("[work]", "[other]"));
        node.workloads.files.putAll(before);
        node.restartAgent();

        assertThat(node.runtime.runs).hasSize(1);
        assertThat(node.workload("Job", "cron-" + (FIRST_MINUTE + 10))
                        .at("/status/succeeded")
                        .asInt())
                .isOne();
    }

    @Test
    void itFollowsAClockThatIsSet() {
        want("concurrencyPolicy: Replace,");
        node.clock.stepWallClock(Duration.ofDays(365));
        node.advanceSeconds(10);
        assertThat(node.podNames()).containsExactly(pod(365L * 24 * 60));

        node.clock.stepWallClock(Duration.ofDays(-365));
        advanceMinutes(10);

        assertThat(node.podNames()).containsExactly(pod(10));
    }

    @Test
    void aJobThatIsDeletedMakesWayForTheNext() {
        want("concurrencyPolicy: Forbid,");
        advanceMinutes(21);

        assertThat(node.reconciler.workloads().deleteScheduledJob(TestNode.key("cron-" + (FIRST_MINUTE + 10))))
                .isPresent();
        node.settle();

        assertThat(node.podNames()).containsExactly(pod(20));
    }

    @Test
    void aSuspendedOneStartsNothing() {
        want("suspend: true,");
        advanceMinutes(11);
        assertThat(node.podNames()).isEmpty();

        want("");

        assertThat(node.podNames()).containsExactly(pod(10));
    }
}
