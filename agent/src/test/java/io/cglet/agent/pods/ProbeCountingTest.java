package io.cglet.agent.pods;

import static io.cglet.agent.pods.TestNode.pod;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the outcomes of probes and hooks do to a container. */
class ProbeCountingTest {
    private final TestNode node = new TestNode();

    private void wantApp(Outcome answer, String fields) {
        node.answers.put("check", answer);
        node.want(pod("p", "restartPolicy: Never, containers: [{name: app, command: [x], " + fields + "}]"));
        node.done();
    }

    @Test
    void aProbeThatCannotBeRunIsTriedThreeTimesAndNotCounted() {
        wantApp(Outcome.errored("no pid"), "livenessProbe: {exec: {command: [check]}, failureThreshold: 1}");
        node.advanceSeconds(10);
        assertThat(node.done()).containsExactly("run check", "run check", "run check");
        assertThat(node.messages("Unhealthy"))
                .containsExactly("Liveness probe errored and resulted in unknown state: no pid");
        node.advanceSeconds(600);
        assertThat(node.running()).containsExactly("p/app");
    }

    @Test
    void anErrorLeavesTheStreakAndReadinessAsTheyWere() {
        wantApp(Outcome.PASSED, "readinessProbe: {exec: {command: [check]}, periodSeconds: 1, failureThreshold: 2}");
        node.advanceSeconds(1);
        node.answers.put("check", Outcome.failed("no"));
        node.advanceSeconds(1);
        node.answers.put("check", Outcome.errored("no pid"));
        node.advanceSeconds(5);
        assertThat(node.condition("p", "Ready")).isEqualTo("True");
        node.answers.put("check", Outcome.failed("no"));
        node.advanceSeconds(1);
        assertThat(node.condition("p", "Ready")).startsWith("False");
    }

    @Test
    void aWarningPassesAndIsReported() {
        wantApp(Outcome.warning("redirected"), "readinessProbe: {exec: {command: [check]}}");
        node.advanceSeconds(1);
        assertThat(node.condition("p", "Ready")).isEqualTo("True");
        assertThat(node.messages("ProbeWarning")).containsExactly("Readiness probe warning: redirected");
    }

    /** The latest that a kubelet kills is initialDelaySeconds + failureThreshold * periodSeconds. */
    @ParameterizedTest
    @CsvSource({
        "livenessProbe, 0, 3, 30",
        "livenessProbe, 10, 3, 40",
        "startupProbe, 0, 1, 11",
        "startupProbe, 0, 30, 301",
        "startupProbe, 5, 3, 35"
    })
    void aContainerGetsAllOfItsPeriods(String kind, int delay, int threshold, int killedAtSeconds) {
        wantApp(
                Outcome.failed("no"),
                kind + ": {exec: {command: [check]}, initialDelaySeconds: " + delay + ", failureThreshold: " + threshold
                        + "}");
        node.advanceSeconds(killedAtSeconds - 1);
        assertThat(node.running()).containsExactly("p/app");
        node.advanceSeconds(1);
        assertThat(node.running()).isEmpty();
    }

    @Test
    void aHookWaitsOutAShortageOfTheAgents() {
        wantApp(Outcome.errored("no pid"), "lifecycle: {postStart: {exec: {command: [check]}}}");
        node.advanceSeconds(30);
        assertThat(node.running()).containsExactly("p/app");
        assertThat(node.condition("p", "Ready")).startsWith("False");
        assertThat(node.messages("HookDelayed")).contains("Cannot run the hook yet: no pid");
        node.answers.put("check", Outcome.warning("fell back"));
        node.advanceSeconds(1);
        assertThat(node.condition("p", "Ready")).isEqualTo("True");
        assertThat(node.messages("LifecycleHTTPFallback")).containsExactly("fell back");
    }

    @Test
    void aPreStopHookThatCannotBeRunHoldsUpTheStopNoLongerThanTheGrace() {
        wantApp(Outcome.errored("no pid"), "lifecycle: {preStop: {exec: {command: [check]}}}");
        node.want();
        node.advanceSeconds(30);
        assertThat(node.running()).isEmpty();
    }
}
