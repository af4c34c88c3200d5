package io.cglet.agent.source.apiserver;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.mockito.ArgumentMatchers.any;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.when;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.SourceKind;
import io.cglet.agent.policy.lifecycle.Termination;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.measure.Measurements;
import io.cglet.agent.report.status.PodJson;
import io.cglet.agent.report.status.PodView;
import io.cglet.agent.runtime.ContainerRuntime;
import io.cglet.agent.runtime.Run;
import io.cglet.agent.runtime.Runtimes;
import io.cglet.agent.source.SourceSnapshot;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a node writes of itself and its pods when not all goes well. */
class WritersTest {
    private static final String LIST = "{kind: List, metadata: {resourceVersion: '1'}, items: [%s]}";

    private final FakeApi api = new FakeApi();
    private final LocalNode node = mock(LocalNode.class);

    @BeforeEach
    void describeTheNode() throws IOException {
        api.failing.put("GET /version", FakeApi.failure(403, 0));
        when(node.identity()).thenReturn(new PodJson.Node("node", Run.LOOPBACK, true));
        when(node.config()).thenReturn(NodeConfig.DEFAULTS);
        when(node.runtimes()).thenReturn(new Runtimes(mock(ContainerRuntime.class), Optional.empty(), true));
        when(node.describe()).then(call -> FakeApi.json("{metadata: {name: node, labels: {}}, status: {}}"));
    }

    private static String deletionOf(String pod) {
        return "DELETE " + Api.path("pods", "default", pod);
    }

    /** These pods have ended, and only their deletion is left to do. */
    private void finishDeleting(String... pods) {
        ClusterSource source = new ClusterSource(
                api.context,
                api,
                "node",
                SourceSnapshot.unread(SourceKind.API_SERVER, ConfigObjects.NONE, Policies.NONE),
                all -> {},
                pod -> {},
                () -> {});
        api.answers.add(LIST.formatted(Stream.of(pods)
                .map(
                        "{metadata: {namespace: default, name: %1$s, uid: %1$s, deletionTimestamp: t}, status: {phase: Failed}}"
                                ::formatted)
                .collect(Collectors.joining(", "))));
        source.pods().start();
        StatusWriter writer = new StatusWriter(api, node, source, api.context.outages(), api.clock, api);
        Stream.of(pods).forEach(pod -> writer.touch(new NamespacedName("default", pod)));
    }

    @ParameterizedTest
    @CsvSource({"a, b", "b, a"})
    void aWebhookThatIsDownForOnePodHoldsUpNoOther(String stuck, String other) {
        api.failing.put(deletionOf(stuck), FakeApi.failure(500, 0));
        finishDeleting(stuck, other);

        api.advanceSeconds(1);
        assertThat(api.requests).containsOnlyOnce(deletionOf(stuck), deletionOf(other));

        api.failing.clear();
        api.advanceSeconds(60);
        assertThat(api.requests).filteredOn(deletionOf(stuck)::equals).hasSize(2);
    }

    @Test
    void aPodIsNotForgottenWhenTheLoopDoesNotAnswer() throws IOException {
        when(node.pods(any())).thenThrow(new IOException("no answer")).thenReturn(List.of());
        finishDeleting("a");

        api.advanceSeconds(5);

        assertThat(api.requests).containsOnlyOnce(deletionOf("a"));
    }

    @Test
    void aPodThatStopsWithTheMachineIsNotReadyAndKeepsItsPhase() throws IOException {
        String running = "{metadata: {namespace: default, name: a, uid: a}, spec: {containers: [{name: app}]},"
                + " status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}}";
        Pod pod = Pod.of((ObjectNode) FakeApi.json(running));
        DesiredPod desired = new DesiredPod(pod, SourceSnapshot.CLUSTER, Optional.empty(), Optional.empty());
        PodView view = mock(PodView.class);
        when(view.state())
                .thenReturn(PodState.create("a", desired, pod, api.clock.now())
                        .terminated(Termination.Cause.SHUTDOWN, api.clock.now(), Duration.ofSeconds(30)));
        when(node.pods(any())).thenReturn(List.of(view));
        ClusterSource source = new ClusterSource(
                api.context,
                api,
                "node",
                SourceSnapshot.unread(SourceKind.API_SERVER, ConfigObjects.NONE, Policies.NONE),
                all -> {},
                any -> {},
                () -> {});
        api.answers.add(LIST.formatted(running));
        source.pods().start();

        new StatusWriter(api, node, source, api.context.outages(), api.clock, api).touch(pod.key());
        api.advanceSeconds(1);

        assertThat(api.bodies).singleElement().satisfies(patch -> {
            assertThat(patch.at("/status/phase").asText()).isEqualTo("Running");
            assertThat(PodStatuses.owned(patch.path("status"))
                            .at("/conditions/Ready/status")
                            .asText())
                    .isEqualTo("False");
        });
    }

    @ParameterizedTest
    @CsvSource({"33, v1.33.0+cglet.7", "33+, v1.33.0+cglet.7", "36, v1.34.0+cglet.7", "'', v1.34.0+cglet.7"})
    void aNodeIsNeverNewerThanItsServerAndDeclaresItsFeatures(String minor, String stated) throws IOException {
        api.failing.clear();
        api.answers.add("{major: '1', minor: '%s'}".formatted(minor));
        NodeVersion version = new NodeVersion(api, "7", new Measurements());
        ObjectNode status = JsonNodeFactory.instance.objectNode();

        version.putInto(status);
        version.putInto(status);

        assertThat(api.requests).containsExactly("GET /version");
        assertThat(status.at("/nodeInfo/kubeletVersion").asText()).isEqualTo(stated);
        assertThat(status.path("declaredFeatures")
                        .valueStream()
                        .map(JsonNode::asText)
                        .toList())
                .contains("RestartAllContainersOnContainerExits")
                .isSorted();
    }

    @Test
    void aDeletedNodeIsRegisteredAgainOnlyByTheNextAgent() throws IOException {
        Reflector known = new Reflector(api.context, "/api/v1/nodes", "", key -> {});
        EventLog events = new EventLog(api.clock, "node", api.events::add);
        NodeWriter writer = new NodeWriter(api, node, known, api.clock, events, "1");
        api.answers.add(LIST.formatted("{metadata: {name: node}}"));
        known.start();
        api.advanceSeconds(0);
        writer.write();

        api.lastWatch().events().accept(FakeApi.json("{type: DELETED, object: {metadata: {name: node}}}"));
        api.advanceSeconds(0);
        assertThatThrownBy(writer::write).hasMessageContaining("restart cglet");
        assertThat(api.requests).doesNotContain("POST /api/v1/nodes");

        new NodeWriter(api, node, known, api.clock, events, "1").write();
        assertThat(api.requests).endsWith("POST /api/v1/nodes", "PATCH /api/v1/nodes/node/status");
    }

    @Test
    void aPodThatArrivesDuringAGracefulShutdownIsRejectedBeforeTheAgentEnds() {
        ClusterSource source = new ClusterSource(
                api.context,
                api,
                "node",
                SourceSnapshot.unread(SourceKind.API_SERVER, ConfigObjects.NONE, Policies.NONE),
                all -> {},
                any -> {},
                () -> {});
        api.answers.add(LIST.formatted("{metadata: {namespace: default, name: a, uid: a}, status: {phase: Pending}}"));
        source.pods().start();
        api.advanceSeconds(0);
        StatusWriter writer = new StatusWriter(api, node, source, api.context.outages(), api.clock, api);

        writer.rejectNewPods(new StatusReason("NodeShutdown", "the node is shutting down"));
        CompletableFuture<?> flushed = writer.flush();
        api.advanceSeconds(0);

        assertThat(flushed).isCompleted();
        assertThat(api.bodies)
                .singleElement()
                .asString()
                .contains("\"phase\":\"Failed\"", "\"reason\":\"NodeShutdown\"");
    }
}
