package io.cglet.agent.pods;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.DeclaredStorage;
import io.cglet.agent.model.api.Grants;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.lifecycle.SourceKind;
import io.cglet.agent.source.SourceSnapshot;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What Kubernetes' node tests since 1.20 ask of a cluster's pod. test-fixtures/conformance runs the older ones. */
class NodeConformanceTest {
    private static final String UID = new UUID(1, 1).toString();
    private static final String READY_TO_START = "PodReadyToStartContainers";
    private static final String APP = "containers: [{name: app, image: a, command: [x]}]";

    private final TestNode node = new TestNode();
    private final FakeImages images = node.stubbedImages();
    private Pod pod;

    @BeforeEach
    void runImages() {
        node.restartAgent();
    }

    private void bind(String spec) {
        ObjectNode document = TestNode.desire(TestNode.pod("p", spec))
                .pods()
                .get(TestNode.key("p"))
                .pod()
                .document();
        document.withObjectProperty("metadata").put("uid", UID);
        pod = Pod.of(document);
        offer(Map.of());
    }

    private void delete(int graceSeconds) {
        offer(Map.of(UID, Duration.ofSeconds(graceSeconds)));
    }

    private void offer(Map<String, Duration> terminating) {
        node.publish(new SourceSnapshot(
                SourceKind.API_SERVER,
                List.of(Workload.of(pod, SourceSnapshot.CLUSTER)),
                new SourceSnapshot.Undecided(Set.of(), Set.of(), Set.of(UID)),
                terminating,
                Set.of(),
                new ConfigObjects(Map.of(), Map.of(), Map.of(UID, Grants.NONE)),
                Policies.NONE,
                DeclaredStorage.NONE));
        node.settle();
    }

    @Test
    void aPodIsReadyToStartContainersFromItsSandboxToItsEnd() {
        images.down = true;
        images.missing.add("a");
        bind("restartPolicy: Never, " + APP);
        assertThat(node.condition("p", READY_TO_START)).isEqualTo("False");
        assertThat(node.condition("p", "Initialized")).isEqualTo("True");

        images.down = false;
        node.advanceSeconds(30);
        assertThat(node.status("p", "/containerStatuses/0/state/waiting/reason"))
                .isEqualTo("ErrImagePull");
        assertThat(node.condition("p", READY_TO_START)).isEqualTo("True");

        images.missing.clear();
        node.advanceSeconds(30);
        node.exit("p/app", 0);
        assertThat(node.condition("p", READY_TO_START)).isEqualTo("False");
    }

    @Test
    void aRestartCountsWhenTheContainerRunsAndThePodIsReady() {
        bind(APP);
        List<String> seen = new ArrayList<>();
        Runnable look = () ->
                seen.add(node.status("p", "/containerStatuses/0/restartCount") + " " + node.condition("p", "Ready"));
        node.runtime.beforeStart = launch -> look.run();

        node.exit("p/app", 1);
        look.run();

        assertThat(seen).containsExactly("0 False ContainersNotReady", "1 True");
    }

    @Test
    void aPodThatIsDeletedWhilePendingFails() {
        images.missing.add("a");
        bind(APP);

        delete(30);

        assertThat(node.status("p", "/phase")).isEqualTo("Failed");
    }

    @ParameterizedTest
    @CsvSource({
        "Always, 0, Succeeded",
        "OnFailure, 0, Succeeded",
        "Never, 0, Succeeded",
        "Always, 137, Failed",
        "OnFailure, 137, Failed",
        "Never, 137, Failed"
    })
    void aDeletedPodsPhaseFollowsItsExitCodeWhateverItsPolicy(String policy, int code, String phase) {
        bind("restartPolicy: " + policy + ", " + APP.replace("[x]", "[stubborn]"));
        delete(30);

        node.exit("p/app", code);

        assertThat(node.status("p", "/phase")).isEqualTo(phase);
        assertThat(node.status("p", "/containerStatuses/0/state/terminated/exitCode"))
                .isEqualTo(Integer.toString(code));
        assertThat(node.status("p", "/containerStatuses/0/state/terminated/reason"))
                .isEqualTo(code == 0 ? "Completed" : "Error");
    }

    @Test
    void whileAPodTerminatesReadinessIsProbedForEachContainerAndLivenessIsNot() {
        node.answers.putAll(Map.of("ready", Outcome.PASSED, "live", Outcome.PASSED));
        bind("""
                containers: [{name: a, image: a, command: [stubborn], lifecycle: {preStop: {sleep: {seconds: 20}}},
                  readinessProbe: {exec: {command: [ready]}, periodSeconds: 1}, livenessProbe: {exec: {command: [live]}, periodSeconds: 1}},
                 {name: b, image: a, command: [stubborn]}]""");
        node.advanceSeconds(5);
        delete(60);
        node.done();

        node.answers.put("ready", Outcome.failed("leaving"));
        node.advanceSeconds(10);

        assertThat(node.done()).containsOnly("run ready");
        assertThat(node.get("p").at("/status/containerStatuses").findValuesAsText("ready"))
                .containsExactly("false", "true");
    }

    @ParameterizedTest
    @ValueSource(strings = {"livenessProbe", "startupProbe"})
    void aFailedProbeRunsThePreStopHookAndHasItsOwnGracePeriod(String probe) {
        bind("""
                terminationGracePeriodSeconds: 500, containers: [{name: app, image: a, command: [stubborn], lifecycle: {preStop: {exec: {command: ['true']}}},
                  %s: {exec: {command: ['false']}, failureThreshold: 1, terminationGracePeriodSeconds: 5}}]""".formatted(probe));

        node.advanceSeconds(18);

        assertThat(node.done())
                .containsSubsequence("run false", "run true", "SIGTERM p/app", "SIGKILL p/app", "start p/app");
    }

    @Test
    void aStartupProbeHoldsBackLivenessAndReadinessFollowsItAtOnce() {
        node.answers.put("up", Outcome.failed("not yet"));
        bind("""
                containers: [{name: app, image: a, command: [x], startupProbe: {exec: {command: [up]}, periodSeconds: 5, failureThreshold: 99},
                  livenessProbe: {exec: {command: ['false']}, periodSeconds: 20}, readinessProbe: {exec: {command: ['true']}, periodSeconds: 30}}]""");
        node.advanceSeconds(32);
        assertThat(node.done()).containsOnly("start p/app", "run up");

        node.answers.put("up", Outcome.PASSED);
        node.advanceSeconds(6);

        assertThat(node.condition("p", "Ready")).isEqualTo("True");
    }

    @Test
    void aPostStartHookHoldsBackTheNextContainer() {
        bind(
                "containers: [{name: a, image: a, command: [x], lifecycle: {postStart: {sleep: {seconds: 5}}}}, {name: b, image: a, command: [x]}]");
        assertThat(node.running()).containsExactly("p/a");

        node.advanceSeconds(5);

        assertThat(node.running()).containsExactly("p/a", "p/b");
    }

    @Test
    void aSidecarHasHooksAndIsNotRestartedOnceItsPodTerminates() {
        node.answers.putAll(Map.of("hello", Outcome.PASSED, "bye", Outcome.PASSED));
        bind("""
                initContainers: [{name: first, image: a, command: [x], restartPolicy: Always, lifecycle: {postStart: {exec: {command: [hello]}}, preStop: {exec: {command: [bye]}}}},
                 {name: second, image: a, command: [x], restartPolicy: Always}],""" + APP.replace("[x]", "[stubborn]"));
        assertThat(node.done()).containsExactly("start p/first", "run hello", "start p/second", "start p/app");

        delete(30);
        node.exit("p/second", 1);
        node.exit("p/app", 0);

        assertThat(node.done())
                .containsSubsequence("run bye", "SIGTERM p/first")
                .doesNotContain("start p/second");
    }

    @Test
    void aNewImageNeitherInterruptsNorRepeatsAnInitContainerWhoseStatusKeepsTheOld() {
        String spec =
                "initContainers: [{name: done, image: old, command: [x]}, {name: busy, image: old, command: [x]}], "
                        + APP;
        bind(spec);
        node.exit("p/done", 0);
        node.done();

        bind(spec.replace("old", "new"));
        assertThat(node.done()).isEmpty();
        node.exit("p/busy", 0);
        node.exit("p/app", 1);

        assertThat(node.done()).containsExactly("start p/app", "start p/app");
        assertThat(node.get("p").at("/status/initContainerStatuses").findValuesAsText("image"))
                .containsExactly("old", "old");
    }

    @Test
    void aNewImageDoesMendAnInitContainerThatFails() {
        String spec = "initContainers: [{name: setup, image: old, command: [x]}], " + APP;
        bind(spec);
        node.exit("p/setup", 1);
        node.exit("p/setup", 1);

        bind(spec.replace("old", "new"));

        assertThat(node.run("p/setup").launch.spec().image()).hasValue("new");
    }
}
