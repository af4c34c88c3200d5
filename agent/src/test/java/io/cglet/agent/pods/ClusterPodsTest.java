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
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** How a cluster's pods differ from a file's in the loop. */
class ClusterPodsTest {
    private static final String UID = new UUID(1, 1).toString();

    private final TestNode node = new TestNode();
    private Set<String> spent = Set.of();

    @BeforeEach
    void allowHostPods() {
        node.configure("cglet: {allowHostPods: true}");
    }

    private static Pod pod(String uid, String container) {
        ObjectNode document = TestNode.desire(TestNode.pod("web", "containers: [{name: app, " + container + "}]"))
                .pods()
                .get(TestNode.key("web"))
                .pod()
                .document();
        document.withObjectProperty("metadata").put("uid", uid);
        return Pod.of(document);
    }

    private void offer(Map<String, Duration> over, Pod... pods) {
        Map<String, Grants> grants =
                Stream.of(pods).collect(Collectors.toMap(it -> it.clusterUid().orElseThrow(), it -> Grants.NONE));
        node.reconciler.offer(new SourceSnapshot(
                SourceKind.API_SERVER,
                Stream.of(pods)
                        .map(it -> Workload.of(it, SourceSnapshot.CLUSTER))
                        .toList(),
                new SourceSnapshot.Undecided(Set.of(), Set.of(), grants.keySet()),
                over,
                spent,
                new ConfigObjects(Map.of(), Map.of(), grants),
                Policies.NONE,
                DeclaredStorage.NONE));
        node.settle();
    }

    @Test
    void onlyACompleteListStopsAPod() {
        offer(Map.of(), pod(UID, "command: [a]"));
        node.restartAgent();
        node.want();
        node.advanceSeconds(600);
        assertThat(node.running()).containsExactly("web/app");
        assertThat(node.get("web").at("/metadata/uid").asText()).isEqualTo(UID);

        offer(Map.of());
        assertThat(node.views()).isEmpty();
    }

    @Test
    void aDeletionHasItsOwnGraceWhichCanOnlyShrinkAndThePodStaysToBeReported() {
        Pod pod = pod(UID, "command: [stubborn]");
        offer(Map.of(), pod);
        offer(Map.of(UID, Duration.ofSeconds(100)), pod);
        node.advanceSeconds(60);
        assertThat(node.running()).hasSize(1);

        offer(Map.of(UID, Duration.ofSeconds(5)), pod);
        node.advanceSeconds(5);
        assertThat(node.running()).isEmpty();
        assertThat(node.status("web", "/phase")).isEqualTo("Failed");
    }

    @Test
    void aSuccessorOfTheSameNameWaitsForItsPredecessor() {
        offer(Map.of(), pod(UID, "command: [stubborn]"));
        String next = new UUID(2, 2).toString();
        offer(Map.of(), pod(next, "command: [a]"));
        assertThat(node.run("web/app").id().podUid()).isEqualTo(UID);

        node.advanceSeconds(31);
        assertThat(node.run("web/app").id().podUid()).isEqualTo(next);
    }

    private static Pod once() {
        ObjectNode document = pod(UID, "command: [a]").document();
        document.withObjectProperty("spec").put("restartPolicy", "Never");
        return Pod.of(document);
    }

    @Test
    void aPodThatIsToRunOnceFailsIfARebootInterruptsIt() {
        offer(Map.of(), once());
        assertThat(node.running()).hasSize(1);
        node.reboot();
        offer(Map.of(), once());

        assertThat(node.running()).isEmpty();
        assertThat(node.status("web", "/phase")).isEqualTo("Failed");
    }

    @Test
    void aPodThatIsToRunOnceFailsIfOnlyTheClusterRemembersItsStart() {
        spent = Set.of(UID);
        offer(Map.of(), once());

        assertThat(node.running()).isEmpty();
        assertThat(node.status("web", "/phase")).isEqualTo("Failed");
    }

    @Test
    void aPodWithoutRoomFailsForGood() {
        node.want(TestNode.pod("own", "containers: [{name: app, command: [a], resources: {requests: {cpu: 3}}}]"));
        offer(Map.of(), pod(UID, "command: [a], resources: {requests: {cpu: 2}}"));
        node.want();
        node.advanceSeconds(600);

        assertThat(node.running()).isEmpty();
        assertThat(node.status("web", "/phase") + " " + node.status("web", "/reason"))
                .isEqualTo("Failed OutOfcpu");
        assertThat(node.status("web", "/message")).startsWith("Pod was rejected: ");
    }

    @Test
    void aPreemptedPodDoesNotComeBackEvenAfterAReboot() {
        Pod pod = pod(UID, "command: [a], resources: {requests: {cpu: 2}}");
        offer(Map.of(), pod);
        node.want(TestNode.pod(
                "own", "priority: 5, containers: [{name: app, command: [a], resources: {requests: {cpu: 3}}}]"));
        node.want();
        node.advanceSeconds(600);
        node.reboot();
        offer(Map.of(), pod);

        assertThat(node.running()).isEmpty();
        assertThat(node.status("web", "/reason")).isEqualTo("Preempting");
    }
}
