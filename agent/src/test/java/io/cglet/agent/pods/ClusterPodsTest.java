package io.cglet.agent.pods;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import io.cglet.agent.base.Io;
import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.DeclaredStorage;
import io.cglet.agent.model.api.Grants;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.lifecycle.SourceKind;
import io.cglet.agent.source.SourceSnapshot;
import io.cglet.cgroupfs.CgroupPath;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.assertj.core.api.InstanceOfAssertFactories;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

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

    private static Pod with(Pod pod, String pointer, String yaml) {
        ObjectNode document = pod.document();
        ((ObjectNode) document.at(pointer))
                .setAll((ObjectNode) Io.get(() -> new YAMLMapper().readTree("{" + yaml + "}")));
        return Pod.of(document);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            /spec              | hostClock: false                | spec.hostClock: cglet does not know this field
            /spec/containers/0 | ulimits: [{name: nofile}]       | add spec.containers.ulimits to cglet.ignoredPodFields
            /spec              | dnsPolicy: Mesh                 | spec.dnsPolicy: cglet does not know the value Mesh
            /spec/containers/0 | securityContext: {landlock: on} | spec.containers[0].securityContext.landlock
            """)
    void aFieldFromALaterKubernetesIsRefusedByName(String where, String field, String message) {
        offer(Map.of(), with(pod(UID, "command: [a]"), where, field));

        assertThat(node.running()).isEmpty();
        assertThat(node.status("web", "/reason")).isEqualTo("CannotEnforce");
        assertThat(node.status("web", "/message")).contains(message);
    }

    @Test
    void oneThatIsTheSchedulersOrIsConfiguredToBeIgnoredIsAnEvent() {
        node.configure("cglet: {allowHostPods: true, ignoredPodFields: [spec.containers.ulimits]}");
        Pod pod = with(
                pod(UID, "command: [a]"),
                "/spec",
                "tolerations: [{key: a, operator: Gt}], struct: {}, volumes: [{name: idle, tape: {id: 1}}]");

        offer(Map.of(), with(pod, "/spec/containers/0", "ulimits: [{name: nofile}]"));

        assertThat(node.running()).containsExactly("web/app");
        assertThat(node.messages("FieldsIgnored"))
                .singleElement(InstanceOfAssertFactories.STRING)
                .contains("spec.tolerations[0].operator", "spec.containers[0].ulimits")
                .doesNotContain("struct", "tape");
    }

    @Test
    void aPodThatAlreadyRunsWithoutOneIsToldAndCanStillBeEdited() {
        node.configure("cglet: {allowHostPods: true, ignoredPodFields: [spec.hostClock]}");
        Pod pod = with(pod(UID, "command: [a]"), "/spec", "hostClock: false");
        offer(Map.of(), pod);
        node.configure("cglet: {allowHostPods: true}");
        node.events.clear();

        node.restartAgent();
        offer(Map.of(), pod);
        assertThat(node.messages("FieldsIgnored"))
                .singleElement(InstanceOfAssertFactories.STRING)
                .contains("spec.hostClock");
        offer(Map.of(), with(pod, "/spec", "ephemeralContainers: [{name: debugger, command: [sh]}]"));

        assertThat(node.done()).containsExactly("start web/app", "start web/debugger");
    }

    @Test
    void anEphemeralContainerThatCannotRunHoldsBackOnlyItself() {
        Pod pod = with(pod(UID, "command: [a]"), "/spec", "volumes: [{name: nfs, nfs: {path: /, server: a}}]");
        offer(Map.of(), pod);

        offer(Map.of(), with(pod, "/spec", """
                ephemeralContainers: [{name: later, command: [sh], ulimits: [{name: nofile}]},
                 {name: mounting, command: [sh], volumeMounts: [{name: nfs, mountPath: /n}]},
                 {name: fine, command: [sh], targetContainerName: app}]"""));

        assertThat(node.running()).containsExactly("web/app", "web/fine");
        assertThat(node.status("web", "/ephemeralContainerStatuses/0/state/waiting/message"))
                .startsWith("spec.ephemeralContainers[0].ulimits");
        assertThat(node.status("web", "/ephemeralContainerStatuses/1/state/waiting/message"))
                .contains("spec.volumes[nfs]");
        assertThat(node.condition("web", "Ready")).isEqualTo("True");
    }

    @Test
    void aResizeOfThePodReachesTheContainersThatInheritItsLimit() throws IOException {
        Pod pod = with(pod(UID, "command: [a]"), "/spec", """
                containers: [{name: app, command: [a]},
                 {name: jvm, command: [a], resizePolicy: [{resourceName: memory, restartPolicy: RestartContainer}]}]""");
        offer(Map.of(), with(pod, "/spec", "resources: {limits: {memory: 64Mi}}"));
        node.done();

        offer(Map.of(), with(pod, "/spec", "resources: {limits: {memory: 128Mi}}"));

        CgroupPath app = node.run("web/app").launch.cgroup();
        assertThat(List.of(node.read(app, "memory.max"), node.read(app.parent(), "memory.max")))
                .allMatch(it -> it.strip().equals("134217728"));
        assertThat(node.done()).containsExactly("SIGTERM web/jvm", "start web/jvm");
        assertThat(node.status("web", "/resources/limits/memory")).isEqualTo("128Mi");
        assertThat(node.status("web", "/allocatedResources/memory")).isEqualTo("128Mi");
    }

    @Test
    void anInitContainerIsResizedWhileItRuns() throws IOException {
        String init = "initContainers: [{name: init, command: [a], resources: {limits: {memory: %s}}}]";
        offer(Map.of(), with(pod(UID, "command: [a]"), "/spec", init.formatted("64Mi")));

        offer(Map.of(), with(pod(UID, "command: [a]"), "/spec", init.formatted("128Mi")));

        assertThat(node.done()).containsExactly("start web/init");
        assertThat(node.read(node.run("web/init").launch.cgroup(), "memory.max").strip())
                .isEqualTo("134217728");
        assertThat(node.status("web", "/initContainerStatuses/0/resources/limits/memory"))
                .isEqualTo("128Mi");
    }

    @Test
    void aGracefulShutdownEndsAPodForGood() {
        node.configure("{shutdownGracePeriod: 10s, cglet: {allowHostPods: true}}");
        Pod pod = pod(UID, "command: [stubborn]");
        offer(Map.of(), pod);
        node.reconciler.shutDown();
        node.advanceSeconds(10);
        assertThat(node.status("web", "/phase")).isEqualTo("Failed");
        assertThat(node.status("web", "/reason")).isEqualTo("Terminated");
        assertThat(node.condition("web", "DisruptionTarget")).contains("TerminationByKubelet");

        node.reboot();
        offer(Map.of(), pod);
        assertThat(node.running()).isEmpty();
    }

    @Test
    void withoutAShutdownGracePeriodAPodReturnsWithTheMachine() {
        Pod pod = pod(UID, "command: [a]");
        offer(Map.of(), pod);
        node.reconciler.shutDown();
        node.settle();
        assertThat(node.running()).isEmpty();

        node.reboot();
        offer(Map.of(), pod);
        assertThat(node.running()).containsExactly("web/app");
    }

    @Test
    void aLongDeletionDoesNotOutlastTheShutdownGracePeriod() {
        node.configure("{shutdownGracePeriod: 10s, cglet: {allowHostPods: true}}");
        Pod pod = pod(UID, "command: [stubborn]");
        offer(Map.of(), pod);
        offer(Map.of(UID, Duration.ofHours(1)), pod);
        node.reconciler.shutDown();
        node.advanceSeconds(10);
        assertThat(node.reconciler.hasStopped()).isTrue();
    }
}
