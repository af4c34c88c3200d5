package io.cglet.agent.pods;

import static io.cglet.agent.pods.TestNode.pod;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.cgroupfs.linux.KernelException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** An edit that needs another cgroup restarts the pod, and takes nothing from it. */
class RecreationTest {
    private static final String BURSTABLE = "requests: {cpu: 3}";
    private static final String GUARANTEED = "limits: {cpu: 3, memory: 64Mi}";

    private static final String VITAL =
            pod("vital", "priority: 9, containers: [{name: app, command: [x], resources: {" + BURSTABLE + "}}]");

    private final TestNode node = new TestNode();

    private static String web(String podFields, String command, String resources) {
        return pod(
                "web",
                podFields + "containers: [{name: app, command: [" + command + "], resources: {" + resources + "}}]");
    }

    private static String web(String resources) {
        return web("", "x", resources);
    }

    private String uid() {
        return node.get("web").at("/metadata/uid").asText();
    }

    private void assertRunsAsGuaranteed(String uid) throws KernelException {
        FakeRun run = node.run("web/app");
        assertThat(run.id().podUid()).isEqualTo(uid);
        assertThat(run.launch.cgroup().toString()).endsWith("/pods/pod" + uid + "/app");
        assertThat(node.podCgroups()).containsExactly(run.launch.cgroup().parent(), run.launch.cgroup());
        assertThat(node.read(run.launch.cgroup(), "memory.max")).isEqualTo(Long.toString(64 * TestNode.MI));
        assertThat(node.status("web", "/qosClass")).isEqualTo("Guaranteed");
        assertThat(node.departures)
                .as("pods whose files were removed")
                .noneMatch(gone -> gone.pod().uid().equals(uid));
    }

    @ParameterizedTest
    @ValueSource(strings = {"Always", "OnFailure", "Never"})
    void aNewQosClassRestartsTheSamePodInItsNewTier(String policy) throws KernelException {
        node.want(web("restartPolicy: " + policy + ", ", "x", BURSTABLE));
        String uid = uid();

        node.want(web("restartPolicy: " + policy + ", ", "x", GUARANTEED));

        assertRunsAsGuaranteed(uid);
        assertThat(node.done()).containsExactly("start web/app", "SIGTERM web/app", "start web/app");
        assertThat(node.status("web", "/containerStatuses/0/restartCount")).isEqualTo("1");
    }

    @Test
    void itsInitContainersRunAgain() {
        String init = "initContainers: [{name: init, command: [x]}], ";
        node.want(web(init, "x", ""));
        node.exit("web/init", 0);

        node.want(web(init, "x", BURSTABLE));

        assertThat(node.running()).containsExactly("web/init");
        node.exit("web/init", 0);
        assertThat(node.running()).containsExactly("web/app");
    }

    @Test
    void aWaitingPodDoesNotTakeItsPlaceMeanwhile() {
        String rival = pod("rival", "containers: [{name: app, command: [x], resources: {" + BURSTABLE + "}}]");
        node.want(web(BURSTABLE), rival);

        node.want(web(GUARANTEED), rival);

        assertThat(node.running()).containsExactly("web/app");
    }

    @Test
    void itIsNeitherFailedNorDeletedWhileItStops() {
        node.want(web("", "stubborn", BURSTABLE));

        node.want(web("", "stubborn", GUARANTEED));

        assertThat(node.status("web", "/phase")).isEqualTo("Pending");
        assertThat(node.get("web").path("metadata").has("deletionTimestamp")).isFalse();
    }

    @Test
    void aSecondEditAndACrashWhileItStopsLoseNothing() throws KernelException {
        node.want(web("", "stubborn", BURSTABLE));
        String uid = uid();
        node.want(web("", "stubborn", GUARANTEED));

        node.want(web("", "newer", GUARANTEED));
        node.restartAgent();
        node.advanceSeconds(31);

        assertRunsAsGuaranteed(uid);
        assertThat(node.run("web/app").launch.spec().command()).containsExactly("newer");
    }

    @Test
    void anEditMadeWhileTheMachineWasOffKeepsThePod() throws KernelException {
        node.want(web(BURSTABLE));
        String uid = uid();
        node.done();

        node.desired = TestNode.desire(web(GUARANTEED));
        node.reboot();
        node.settle();

        assertRunsAsGuaranteed(uid);
        assertThat(node.done()).containsExactly("start web/app");
    }

    @Test
    void anEditMadeWhileItsStateWasLostKeepsThePod() throws KernelException {
        node.want(web(BURSTABLE));
        String uid = uid();

        node.store.files.clear();
        node.desired = TestNode.desire(web(GUARANTEED));
        node.restartAgent();

        assertRunsAsGuaranteed(uid);
    }

    @Test
    void emptyDirsAreKeptForAsLongAsThePodIsToRunAgain() {
        node.stubbedImages();
        node.restartAgent();
        node.want(web(BURSTABLE));

        node.want(web(GUARANTEED));
        node.advanceSeconds(1);
        node.want(web(GUARANTEED), VITAL);
        node.advanceSeconds(1);
        node.want(web(GUARANTEED));
        node.advanceSeconds(1);

        assertThat(node.volumes.releases)
                .as("edited, preempted, and the other deleted")
                .containsExactly(StopKind.RESTART, StopKind.UNTIL_LATER, StopKind.FINAL);
    }

    @Test
    void aPodThatWasMadeSmallerWhileItStoppedReturnsBesideItsSuccessor() {
        node.want(web("", "stubborn", BURSTABLE));
        node.want(web("", "stubborn", BURSTABLE), VITAL);

        node.want(web("", "stubborn", "requests: {cpu: 500m}"), VITAL);
        node.advanceSeconds(31);

        assertThat(node.running()).containsExactlyInAnyOrder("vital/app", "web/app");
    }

    @Test
    void anEditOfAPreemptedPodKeepsThePod() throws KernelException {

        node.want(web("", "stubborn", BURSTABLE));
        String uid = uid();
        node.want(web("", "stubborn", BURSTABLE), VITAL);

        node.want(web(GUARANTEED));
        node.advanceSeconds(31);

        assertRunsAsGuaranteed(uid);
    }
}
