package io.cglet.agent.pods;

import static io.cglet.agent.pods.TestNode.pod;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.source.DesiredState;
import io.cglet.cgroupfs.linux.KernelException;
import org.junit.jupiter.api.Test;

class SurvivalTest {
    private static final String WEB =
            pod("web", "containers: [{name: app, command: [x], resources: {limits: {memory: 64Mi}}}]");
    private static final String ONCE = pod("once", "restartPolicy: Never, containers: [{name: app, command: [x]}]");
    private static final String APP = "/containerStatuses/0";

    private final TestNode node = new TestNode();

    @Test
    void theNextAgentAdoptsWhatRunsAndLearnsWhatEnded() {
        node.want(WEB, ONCE);
        JsonNode before = node.get("web");
        node.done();
        node.killAgent();
        node.run("once/app").exit(7);
        node.startAgent();
        node.advanceSeconds(60);
        assertThat(node.done()).isEmpty();
        assertThat(node.get("web")).isEqualTo(before);
        assertThat(node.status("once", APP + "/state/terminated/exitCode")).isEqualTo("7");
    }

    @Test
    void anOomKillWhileNoAgentRanIsStillReported() {
        node.want(WEB);
        node.killAgent();
        node.kernel.recordOomKill(node.run("web/app").launch.cgroup());
        node.run("web/app").exit(137);
        node.startAgent();
        node.settle();
        assertThat(node.status("web", APP + "/lastState/terminated/reason")).isEqualTo("OOMKilled");
    }

    @Test
    void aBackOffGoesOnWhereItWas() {
        node.want(WEB);
        node.exit("web/app", 1);
        node.exit("web/app", 1);
        node.advanceSeconds(4);
        node.restartAgent();
        node.advanceSeconds(5);
        assertThat(node.running()).isEmpty();
        node.advanceSeconds(1);
        assertThat(node.run("web/app").id().attempt()).isEqualTo(2);
    }

    @Test
    void aRebootStartsPodsAfreshAndRerunsNoFinishedOne() {
        node.want(
                WEB,
                ONCE,
                pod("setup", "initContainers: [{name: init, command: [x]}], containers: [{name: app, command: [x]}]"));
        node.exit("once/app", 0);
        node.exit("setup/init", 0);
        node.reboot();
        node.settle();
        assertThat(node.running()).containsExactlyInAnyOrder("web/app", "setup/init");
        assertThat(node.status("once", "/phase")).isEqualTo("Succeeded");
    }

    @Test
    void aPodWhoseStateWasLostIsAdoptedAllTheSame() {
        node.want(WEB);
        node.exit("web/app", 1);
        node.done();
        node.store.files.clear();
        node.restartAgent();
        assertThat(node.done()).isEmpty();
        assertThat(node.status("web", APP + "/restartCount")).isEqualTo("1");
    }

    @Test
    void aFullDiskStopsNoRestartAndIsCaughtUpWith() {
        node.store.full = true;
        node.want(WEB);
        node.exit("web/app", 1);
        assertThat(node.running()).containsExactly("web/app");
        assertThat(node.messages("StateNotSaved")).hasSize(1);
        node.store.full = false;
        node.advanceSeconds(5);
        assertThat(node.store.files).hasSize(1);
    }

    @Test
    void aPodIsAdoptedThoughItsStateIsFromTheBootBefore() {
        node.want(WEB);
        node.store.full = true;
        node.reboot();
        node.settle();
        FakeRun run = node.run("web/app");
        node.restartAgent();
        assertThat(node.run("web/app")).isSameAs(run);
    }

    @Test
    void whatBelongsToNoPodIsCollected() throws KernelException {
        node.want(WEB);
        node.killAgent();
        node.store.files.clear();
        node.desired = DesiredState.EMPTY;
        node.startAgent();
        node.advanceSeconds(1);
        assertThat(node.runtime.alive()).isEmpty();
        assertThat(node.podCgroups()).isEmpty();
        assertThat(node.runtime.podUids()).isEmpty();
    }

    @Test
    void aShutdownStopsCriticalPodsLastAndAllComeBackAfterIt() {
        node.configure("{shutdownGracePeriod: 20s, shutdownGracePeriodCriticalPods: 5s}");
        node.want(
                pod("vital", "priority: 2000000000, containers: [{name: app, command: [x]}]"),
                pod("slow", "restartPolicy: Never, containers: [{name: app, command: [stubborn]}]"));
        node.done();
        node.reconciler.shutDown();
        node.advanceSeconds(14);
        assertThat(node.done()).containsExactly("SIGTERM slow/app");
        node.advanceSeconds(1);
        assertThat(node.done()).containsExactly("SIGKILL slow/app", "SIGTERM vital/app");
        assertThat(node.reconciler.hasStopped()).isTrue();
        node.reboot();
        node.settle();
        assertThat(node.running()).containsExactlyInAnyOrder("vital/app", "slow/app");
    }

    @Test
    void anEditMadeWhileTheStateWasLostIsApplied() {
        node.want(WEB);
        node.killAgent();
        node.store.files.clear();
        node.desired = TestNode.desire(WEB.replace("[x]", "[edited]"));
        node.startAgent();
        node.settle();
        assertThat(node.run("web/app").launch.spec().command()).containsExactly("edited");
    }

    @Test
    void aShutdownGoesUpThePrioritiesAndGivesEachStageItsOwnTime() {
        node.configure("""
                shutdownGracePeriodByPodPriority:
                  - {priority: 1000, shutdownGracePeriodSeconds: 7}
                  - {priority: 500, shutdownGracePeriodSeconds: 60}
                  - {priority: 0, shutdownGracePeriodSeconds: 4}
                """);
        String stubborn = ", containers: [{name: app, command: [stubborn]}]";
        node.want(
                pod("below", "priority: -5" + stubborn),
                pod("between", "priority: 499" + stubborn),
                pod("above", "priority: 5000" + stubborn));
        node.done();
        node.reconciler.shutDown();
        node.advanceSeconds(3);
        assertThat(node.done()).containsExactlyInAnyOrder("SIGTERM below/app", "SIGTERM between/app");
        node.advanceSeconds(1);
        assertThat(node.done())
                .containsExactlyInAnyOrder("SIGKILL below/app", "SIGKILL between/app", "SIGTERM above/app");
        node.advanceSeconds(6);
        assertThat(node.reconciler.hasStopped()).isFalse();
        node.advanceSeconds(1);
        assertThat(node.reconciler.hasStopped()).isTrue();
    }
}
