package io.cglet.agent.pods;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Containers with a restart policy or rules of their own. */
class RestartRulesTest {
    private static final String RESTART_ALL =
            "restartPolicyRules: [{action: RestartAllContainers, exitCodes: {operator: In, values: [88]}}]";

    private final TestNode node = new TestNode();

    private void want(String spec) {
        node.want(TestNode.pod("web", spec));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            Always | Never     |                              | 1  | Failed
            Always | Never     |                              | 0  | Succeeded
            Always | OnFailure |                              | 0  | Succeeded
            Never  | OnFailure |                              | 1  | Running
            Never  | Always    |                              | 0  | Running
            Never  | Never     | operator: In, values: [42]   | 42 | Running
            Never  | Never     | operator: In, values: [42]   | 43 | Failed
            Never  | Never     | operator: NotIn, values: [1] | 0  | Running
            Never  | Never     | operator: NotIn, values: [1] | 1  | Failed
            """)
    void aRuleBeatsTheContainersPolicyWhichBeatsThePods(
            String ofPod, String own, String codes, int code, String phase) {
        String rules = codes == null ? "" : "{action: Restart, exitCodes: {" + codes + "}}";
        want("restartPolicy: %s, containers: [{name: app, command: [a], restartPolicy: %s, restartPolicyRules: [%s]}]"
                .formatted(ofPod, own, rules));

        node.exit("web/app", code);
        node.advanceSeconds(30);

        assertThat(node.status("web", "/phase")).isEqualTo(phase);
        assertThat(node.running()).hasSize(phase.equals("Running") ? 1 : 0);
    }

    @Test
    void anAppContainerThatAlwaysRestartsIsNoSidecar() {
        want(
                "restartPolicy: Never, containers: [{name: once, command: [a]}, {name: app, command: [a], restartPolicy: Always}]");

        node.exit("web/once", 0);
        node.advanceSeconds(60);

        assertThat(node.running()).containsExactly("web/app");
    }

    @Test
    void anInitContainerThatNeverRestartsFailsAPodThatAlwaysDoes() {
        want(
                "initContainers: [{name: init, command: [a], restartPolicy: Never}], containers: [{name: app, command: [a]}]");

        node.exit("web/init", 1);

        assertThat(node.status("web", "/phase")).isEqualTo("Failed");
    }

    @Test
    void restartingAllRunsNoHookGivesNoGraceAndInitialisesAgain() {
        want("""
                restartPolicy: Never, initContainers: [{name: init, command: [a]}],
                containers: [{name: done, command: [a]}, {name: watcher, command: [a], restartPolicy: Never, %s},
                 {name: app, command: [stubborn], lifecycle: {preStop: {sleep: {seconds: 20}}}}]""".formatted(RESTART_ALL));
        node.exit("web/init", 0);
        node.exit("web/done", 0);
        assertThat(node.condition("web", "AllContainersRestarting")).isEqualTo("False");
        node.done();

        node.exit("web/watcher", 88);
        assertThat(node.condition("web", "AllContainersRestarting")).isEqualTo("True RestartAllContainersStarted");
        node.restartAgent();
        node.advanceSeconds(2);

        assertThat(node.done()).containsExactly("SIGTERM web/app", "SIGKILL web/app", "start web/init");
        assertThat(node.condition("web", "AllContainersRestarting")).isEqualTo("False");
        node.exit("web/init", 0);
        assertThat(node.running()).containsExactlyInAnyOrder("web/done", "web/watcher", "web/app");
    }

    @Test
    void anExitThatNoAgentSawRestartsAllToo() {
        want("containers: [{name: app, command: [a]}, {name: watcher, command: [a], restartPolicy: Never, %s}]"
                .formatted(RESTART_ALL));
        FakeRun watcher = node.run("web/watcher");

        node.killAgent();
        watcher.exit(88);
        node.startAgent();
        node.advanceSeconds(1);

        assertThat(node.running()).hasSize(2);
        assertThat(node.run("web/app").id().attempt()).isOne();
    }

    @Test
    void aContainerThatKeepsRestartingAllBacksOff() {
        want("containers: [{name: app, command: [a]}, {name: watcher, command: [a], restartPolicy: Never, %s}]"
                .formatted(RESTART_ALL));

        node.exit("web/watcher", 88);
        node.exit("web/watcher", 88);

        assertThat(node.running()).containsExactly("web/app");
        assertThat(node.status("web", "/containerStatuses/1/state/waiting/reason"))
                .isEqualTo("CrashLoopBackOff");
    }

    @Test
    void aSidecarThatIsStoppedAtThePodsEndRestartsNothing() {
        want("""
                restartPolicy: Never, containers: [{name: app, command: [a]}],
                initContainers: [{name: side, command: [a], restartPolicy: Always,
                 restartPolicyRules: [{action: RestartAllContainers, exitCodes: {operator: NotIn, values: []}}]}]""");

        node.exit("web/app", 0);
        node.advanceSeconds(60);

        assertThat(node.status("web", "/phase")).isEqualTo("Succeeded");
    }

    @Test
    void aReplicaThatHasFinishedIsReplacedAfterAWhile() {
        node.want(Workloads.replicas("Deployment", "", "v1", "restartPolicy: Never,"));
        String first = node.run("web-0/app").id().podUid();

        node.exit("web-0/app", 1);
        node.advanceSeconds(9);
        assertThat(node.running()).isEmpty();
        node.advanceSeconds(2);

        assertThat(node.run("web-0/app").id().podUid()).isNotEqualTo(first);
    }
}
