package io.cglet.agent.pods;

import static io.cglet.agent.pods.TestNode.pod;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.policy.lifecycle.SourceKind;
import io.cglet.agent.source.DesiredState;
import io.cglet.agent.source.SourceSnapshot;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** What an agent cannot know when it starts, it takes neither for gone nor for done. */
class LostStateTest {
    private static final String WEB = pod("web", "containers: [{name: app, command: [x]}]");
    private static final String HOOKED = pod(
            "web",
            "restartPolicy: OnFailure, containers: [{name: app, command: [x], lifecycle: {postStart: {exec: {command: [warm]}}}}]");
    private static final String JOB = pod("job", "restartPolicy: Never, containers: [{name: app, command: [x]}]");

    private final TestNode node = new TestNode();

    private FakeRun loseStateAndManifest() {
        node.want(WEB);
        FakeRun run = node.run("web/app");
        node.store.files.clear();
        node.desired = new DesiredState(SourceSnapshot.local(
                List.of(),
                new SourceSnapshot.Undecided(Set.of("pods.yaml"), Set.of(), Set.of()),
                ConfigObjects.NONE,
                Policies.NONE));
        node.restartAgent();
        node.advanceSeconds(300);
        return run;
    }

    @Test
    void aPodWithoutStateOutlastsAManifestThatCannotBeRead() {
        FakeRun run = loseStateAndManifest();
        assertThat(node.running()).containsExactly("web/app");
        assertThat(node.messages("StateWarning")).singleElement().asString().contains("default/web");

        node.want(WEB);

        assertThat(node.run("web/app")).isSameAs(run);
        assertThat(node.status("web", "/phase")).isEqualTo("Running");
    }

    @Test
    void itGoesOnceItIsCertainThatNoManifestNamesIt() {
        loseStateAndManifest();

        node.want();
        node.advanceSeconds(61);

        assertThat(node.runtime.alive()).isEmpty();
        assertThat(node.runtime.podUids()).isEmpty();
    }

    @Test
    void aPodWithoutStateWaitsForTheClustersList() {
        node.want(WEB);
        node.killAgent();
        node.store.files.clear();
        node.desired = DesiredState.EMPTY;

        node.startAgent();
        node.reconciler.offer(SourceSnapshot.unread(SourceKind.API_SERVER, ConfigObjects.NONE, Policies.NONE));
        node.advanceSeconds(300);

        assertThat(node.running()).containsExactly("web/app");
    }

    @Test
    void anInterruptedPostStartHookRunsAgainBeforeTheContainerIsReady() {
        node.want(HOOKED);
        node.done();

        node.restartAgent();
        assertThat(node.done()).containsExactly("run warm");
        assertThat(node.condition("web", "Ready")).startsWith("False");

        node.answers.put("warm", Outcome.PASSED);
        node.restartAgent();
        assertThat(node.condition("web", "Ready")).isEqualTo("True");
        node.done();

        node.restartAgent();
        assertThat(node.done()).as("a hook that had ended").isEmpty();
    }

    @Test
    void itDoesNotRunForAContainerThatHasEndedMeanwhile() {
        node.want(HOOKED);
        node.killAgent();
        node.run("web/app").exit(0);
        node.answers.put("warm", Outcome.failed("no such container"));
        node.done();

        node.startAgent();
        node.settle();

        assertThat(node.done()).isEmpty();
        assertThat(node.status("web", "/phase")).isEqualTo("Succeeded");
    }

    private void stopPodsAndReinstall() {
        node.killAgent();
        node.startAgent();
        node.reconciler.drainUnfinished();
        node.advanceSeconds(60);
        assertThat(node.reconciler.hasStopped()).isTrue();
        assertThat(node.runtime.alive()).isEmpty();
        node.store.files.putAll(node.store.aside);
        node.store.aside.clear();
        node.done();
        node.restartAgent();
    }

    @Test
    void stoppingThePodsDoesNotForgetWhichHadFinished() {
        node.want(WEB, JOB);
        node.exit("job/app", 0);
        String uid = node.get("job").at("/metadata/uid").asText();

        stopPodsAndReinstall();

        assertThat(node.done()).containsExactly("start web/app");
        assertThat(node.status("job", "/phase")).isEqualTo("Succeeded");
        assertThat(node.runtime.podUids()).as("logs").contains(uid);
    }

    @Test
    void norOneThatFinishedWhileNoAgentRan() {
        node.want(JOB);
        node.killAgent();
        node.run("job/app").exit(0);
        node.clock.advance(Duration.ofSeconds(5));

        stopPodsAndReinstall();

        assertThat(node.done()).isEmpty();
    }

    @Test
    void aJobThatWasCutShortRunsAgain() {
        node.want(JOB);

        stopPodsAndReinstall();

        assertThat(node.done()).containsExactly("start job/app");
    }
}
