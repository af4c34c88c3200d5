package io.cglet.agent.pods;

import static io.cglet.agent.pods.TestNode.pod;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.policy.lifecycle.CgroupLayout;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.watch.Watch;
import java.util.OptionalInt;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LifecycleTest {
    private static final String SIDECARS = """
            initContainers: [
              {name: first, restartPolicy: Always, command: [x], startupProbe: {exec: {command: [up]}, periodSeconds: 1, failureThreshold: 9}},
              {name: setup, command: [x]},
              {name: second, restartPolicy: Always, command: [x]}],""";

    private final TestNode node = new TestNode();

    private void wantApp(String podFields, String containerFields) {
        node.want(pod("p", podFields + " containers: [{name: app, " + containerFields + "}]"));
    }

    @Test
    void sidecarsStartInOrderAndStopLastInReverse() {
        node.answers.put("up", Outcome.failed("not yet"));
        wantApp(SIDECARS, "command: [stubborn]");
        node.advanceSeconds(3);
        assertThat(node.running()).containsExactly("p/first");
        node.answers.put("up", Outcome.PASSED);
        node.advanceSeconds(1);
        assertThat(node.running()).containsExactly("p/first", "p/setup");
        assertThat(node.condition("p", "Initialized")).isEqualTo("False ContainersNotInitialized");
        node.exit("p/setup", 0);
        assertThat(node.running()).containsExactly("p/first", "p/second", "p/app");
        assertThat(node.condition("p", "Ready")).isEqualTo("True");

        node.done();
        node.want();
        assertThat(node.done()).containsExactly("SIGTERM p/app");
        node.exit("p/app", 0);
        assertThat(node.done()).containsExactly("SIGTERM p/second", "SIGTERM p/first");
        assertThat(node.views()).isEmpty();
    }

    @Test
    void aSidecarRestartsUnderNeverAndDoesNotKeepItsPodFromSucceeding() {
        wantApp(
                "restartPolicy: Never, initContainers: [{name: side, restartPolicy: Always, command: [x]}],",
                "command: [x]");
        node.exit("p/side", 1);
        assertThat(node.running()).containsExactly("p/app", "p/side");
        node.exit("p/app", 0);
        assertThat(node.running()).isEmpty();
        assertThat(node.status("p", "/phase")).isEqualTo("Succeeded");
    }

    @Test
    void aFailedInitContainerFailsAPodThatNeverRestarts() {
        wantApp("restartPolicy: Never, initContainers: [{name: setup, command: [x]}],", "command: [x]");
        node.exit("p/setup", 2);
        assertThat(node.done()).containsExactly("start p/setup");
        assertThat(node.status("p", "/phase")).isEqualTo("Failed");
    }

    @Test
    void livenessRestartsAfterItsThresholdAndReadinessOnlyReports() {
        node.answers.put("live", Outcome.PASSED);
        node.answers.put("ready", Outcome.PASSED);
        wantApp("", """
                command: [x], livenessProbe: {exec: {command: [live]}, periodSeconds: 5, failureThreshold: 2},
                readinessProbe: {exec: {command: [ready]}, periodSeconds: 1}""");
        FakeRun first = node.run("p/app");
        assertThat(node.condition("p", "Ready")).isEqualTo("False ContainersNotReady");
        node.advanceSeconds(5);
        assertThat(node.condition("p", "Ready")).isEqualTo("True");
        node.answers.put("ready", Outcome.failed("busy"));
        node.answers.put("live", Outcome.failed("stuck"));
        node.advanceSeconds(9);
        assertThat(node.condition("p", "Ready")).isEqualTo("False ContainersNotReady");
        assertThat(node.run("p/app")).isSameAs(first);
        node.advanceSeconds(1);
        assertThat(node.run("p/app")).isNotSameAs(first);
        assertThat(node.messages("Unhealthy")).contains("Liveness probe failed: stuck");
    }

    @Test
    void aProbeThatNeverAnswersFailsAtItsTimeout() {
        wantApp(
                "restartPolicy: Never,",
                "command: [x], livenessProbe: {exec: {command: [hangs]}, periodSeconds: 1, timeoutSeconds: 3, failureThreshold: 1}");
        node.advanceSeconds(4);
        assertThat(node.messages("Unhealthy")).containsExactly("Liveness probe failed: timed out after 3s");
        assertThat(node.status("p", "/phase")).isEqualTo("Failed");
    }

    @Test
    void secretsAreBlankedInALogsTailButNotInAContainersOwnTerminationMessage() {
        String message = "{\"image\":\"postgres:16\"}";
        node.want(
                "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {user: postgres}}",
                pod("p", "restartPolicy: Never, containers: [{name: a, command: [x]}, {name: b, command: [x]}]"));

        node.run("p/a").finish(OptionalInt.of(0), message, false);
        node.run("p/b").finish(OptionalInt.of(1), message, true);
        node.settle();

        assertThat(node.status("p", "/containerStatuses/0/state/terminated/message"))
                .isEqualTo(message);
        assertThat(node.status("p", "/containerStatuses/1/state/terminated/message"))
                .doesNotContain("postgres")
                .contains("[secret]");
    }

    @Test
    void aFailedPostStartHookStopsItsContainer() {
        wantApp("restartPolicy: Never,", "command: [x], lifecycle: {postStart: {exec: {command: ['false']}}}");
        assertThat(node.done()).containsExactly("start p/app", "run false", "SIGTERM p/app");
        assertThat(node.messages("FailedPostStartHook")).hasSize(1);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 7})
    void theStopSignalFollowsThePreStopSleep(int seconds) {
        wantApp(
                "os: {name: linux},",
                "command: [x], lifecycle: {stopSignal: SIGUSR1, preStop: {sleep: {seconds: " + seconds + "}}}");
        FakeRun run = node.run("p/app");
        node.want();
        node.advanceSeconds(20);
        assertThat(node.done()).containsExactly("start p/app", "SIGUSR1 p/app");
        assertThat(run.end().orElseThrow().at().since(run.startedAt())).hasSeconds(seconds);
    }

    @Test
    void aHungHookAndAnIgnoredSignalEndInSigkillAndDelayNoOtherPod() {
        wantApp(
                "terminationGracePeriodSeconds: 10,",
                "command: [stubborn], lifecycle: {preStop: {exec: {command: [hangs]}}}");
        node.done();
        node.want(pod("other", "containers: [{name: app, command: [x]}]"));
        node.advanceSeconds(9);
        assertThat(node.done()).containsExactlyInAnyOrder("run hangs", "start other/app");
        node.advanceSeconds(2);
        assertThat(node.done()).containsExactly("SIGTERM p/app");
        node.advanceSeconds(1);
        assertThat(node.done()).containsExactly("SIGKILL p/app");
    }

    @Test
    void theActiveDeadlineFailsAPodForGood() {
        wantApp("activeDeadlineSeconds: 30,", "command: [x]");
        node.advanceSeconds(29);
        assertThat(node.running()).hasSize(1);
        node.advanceSeconds(1);
        assertThat(node.running()).isEmpty();
        assertThat(node.status("p", "/reason")).isEqualTo("DeadlineExceeded");
    }

    @Test
    void aContainerWaitsForItsSecretWhichNoViewThenShows() {
        String pod = pod(
                "p",
                "restartPolicy: Never, containers: [{name: app, command: [x], envFrom: [{secretRef: {name: s}}]}]");
        node.want(pod);
        assertThat(node.status("p", "/containerStatuses/0/state/waiting/reason"))
                .isEqualTo("CreateContainerConfigError");
        node.want(pod, "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {KEY: hunter2}}");
        assertThat(node.run("p/app").launch.invocation().env()).containsEntry("KEY", "hunter2");
        node.run("p/app").finish(OptionalInt.of(1), "bad key hunter2", true);
        node.settle();
        assertThat(node.status("p", "/containerStatuses/0/state/terminated/message"))
                .isEqualTo("bad key [secret]");
    }

    @Test
    void aPodThatDoesNotFitStartsWhenThereIsRoom() {
        String big = "containers: [{name: app, command: [x], resources: {requests: {cpu: 3}}}]";
        node.want(pod("a", big), pod("b", big));
        assertThat(node.running()).containsExactly("a/app");
        assertThat(node.status("b", "/reason")).isEqualTo("OutOfcpu");
        node.want(pod("b", big));
        assertThat(node.running()).containsExactly("b/app");
    }

    @Test
    void nothingStartsWithoutItsLimits() {
        Watch fault = node.kernel.failWrites(
                (path, file) -> file.equals("cpu.max") && CgroupLayout.isPod(path), Errno.EACCES);
        wantApp("", "command: [x], resources: {limits: {cpu: 200m}}");
        node.advanceSeconds(20);
        assertThat(node.done()).isEmpty();
        assertThat(node.status("p", "/containerStatuses/0/state/waiting/message"))
                .contains("cpu.max", "EACCES");
        fault.close();
        node.advanceSeconds(5);
        assertThat(node.running()).containsExactly("p/app");
    }
}
