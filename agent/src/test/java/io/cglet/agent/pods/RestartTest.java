package io.cglet.agent.pods;

import static io.cglet.agent.pods.TestNode.key;
import static io.cglet.agent.pods.TestNode.pod;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.Refusal;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class RestartTest {
    private final TestNode node = new TestNode();

    private static String web(String annotations, String policy) {
        return pod("web", annotations, "restartPolicy: " + policy + ", containers: [{name: app, command: [x]}]");
    }

    /** Fails the container again and again, and notes how many seconds each restart took to come. */
    private List<Long> waits(int count) {
        List<Long> waits = new ArrayList<>();
        while (waits.size() < count) {
            Moment exitedAt = node.clock.now();
            node.exit("web/app", 1);
            while (node.running().isEmpty()) {
                node.advanceSeconds(1);
            }
            waits.add(node.run("web/app").startedAt().since(exitedAt).toSeconds());
        }
        return waits;
    }

    @Test
    void theDefaultSeriesDoublesUpToFiveMinutes() {
        node.want(web("", "Always"));
        assertThat(waits(8)).containsExactly(0L, 10L, 20L, 40L, 80L, 160L, 300L, 300L);
        assertThat(node.status("web", "/containerStatuses/0/restartCount")).isEqualTo("8");
    }

    @Test
    void theConfigurationShortensTheSeries() {
        node.configure(
                "{featureGates: {ReduceDefaultCrashLoopBackOffDecay: true}, crashLoopBackOff: {maxContainerRestartPeriod: 5s}}");
        node.want(web("", "Always"));
        assertThat(waits(6)).containsExactly(0L, 1L, 2L, 4L, 5L, 5L);
    }

    @Test
    void aLongRunStartsAPodsOwnSeriesAgain() {
        node.want(web("cglet/backoff: 'initial=3s max=7s reset=1m'", "Always"));
        assertThat(waits(4)).containsExactly(0L, 3L, 6L, 7L);
        node.advanceSeconds(59);
        assertThat(waits(1)).containsExactly(7L);
        node.advanceSeconds(61);
        assertThat(waits(2)).containsExactly(0L, 3L);
    }

    @Test
    void aStepOfTheWallClockMovesNoRestart() {
        node.want(web("", "Always"));
        waits(1);
        node.exit("web/app", 1);
        node.clock.stepWallClock(Duration.ofDays(1));
        node.advanceSeconds(9);
        assertThat(node.status("web", "/containerStatuses/0/state/waiting/reason"))
                .isEqualTo("CrashLoopBackOff");
        node.clock.stepWallClock(Duration.ofDays(-2));
        node.advanceSeconds(1);
        assertThat(node.running()).containsExactly("web/app");
    }

    @Test
    void theRestartCommandClearsTheBackOff() throws Refusal {
        node.want(web("", "Always"));
        waits(3);
        node.exit("web/app", 1);
        node.reconciler.queries().restart(key("web"));
        node.settle();
        assertThat(waits(2)).containsExactly(0L, 10L);
    }

    @ParameterizedTest
    @CsvSource({
        "Always, 0, Running",
        "OnFailure, 0, Succeeded",
        "OnFailure, 3, Running",
        "Never, 0, Succeeded",
        "Never, 3, Failed"
    })
    void thePolicyDecidesWhatFollowsAnExit(String policy, int code, String phase) throws KernelException {
        node.want(web("", policy));
        node.exit("web/app", code);
        assertThat(node.status("web", "/phase")).isEqualTo(phase);
        assertThat(node.podCgroups()).hasSize(phase.equals("Running") ? 2 : 0);
    }

    @ParameterizedTest
    @EnumSource(CgroupVersion.class)
    void onlyAKillThatTheKernelCountedIsOomKilled(CgroupVersion version) {
        TestNode on = new TestNode(version);
        on.want(pod("web", "containers: [{name: app, command: [x], resources: {limits: {memory: 64Mi}}}]"));
        on.kernel.recordOomKill(on.run("web/app").launch.cgroup());
        on.exit("web/app", 137);
        assertThat(on.status("web", "/containerStatuses/0/lastState/terminated/reason"))
                .isEqualTo("OOMKilled");
        on.exit("web/app", 137);
        assertThat(on.status("web", "/containerStatuses/0/lastState/terminated/reason"))
                .isEqualTo("Error");
        assertThat(on.messages("OOMKilled")).hasSize(1);
    }

    @Test
    void aProgramThatCannotStartBacksOffToo() {
        node.want(pod("web", "containers: [{name: app, command: [missing]}]"));
        node.advanceSeconds(29);
        assertThat(node.status("web", "/containerStatuses/0/restartCount")).isEqualTo("2");
        assertThat(node.status("web", "/containerStatuses/0/lastState/terminated/reason"))
                .isEqualTo("StartError");
    }
}
