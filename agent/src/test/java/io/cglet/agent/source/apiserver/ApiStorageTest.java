package io.cglet.agent.source.apiserver;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Digests;
import io.cglet.agent.model.api.CsiDriverSpec;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.source.ClusterStorage;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class ApiStorageTest {
    private static final String VOLUME = "kubernetes.io/csi/d^h";
    private static final String ATTACHED =
            "{status: {volumesInUse: ['%s'], volumesAttached: [{name: '%1$s'}]}}".formatted(VOLUME);
    private static final NamespacedName CLAIM = new NamespacedName("default", "data");

    private final FakeApi api = new FakeApi();
    private final Reflector node = new Reflector(api.context, "/api/v1/nodes", "", key -> {});
    private final ApiStorage storage = new ApiStorage(api.context, "node", node, pods -> {});

    private CompletableFuture<Map<String, String>> attachment(Object... answers) {
        api.answers.addAll(List.of(answers));
        storage.reportInUse(Set.of(VOLUME), Set.of());
        CompletableFuture<Map<String, String>> context = storage.attachment("d", "h");
        api.advanceSeconds(0);
        return context;
    }

    @Test
    void aVolumeIsInUseBeforeItsAttachmentIsBelieved() {
        assertThat(attachment("{status: {}}", ATTACHED, "{status: {attached: true, attachmentMetadata: {lun: '3'}}}"))
                .isCompletedWithValue(Map.of("lun", "3"));

        assertThat(api.requests)
                .containsExactly(
                        "GET /api/v1/nodes/node",
                        "PATCH /api/v1/nodes/node/status",
                        "GET /apis/storage.k8s.io/v1/volumeattachments/csi-" + Digests.sha256("hdnode"));
        assertThat(api.bodies).containsExactly(FakeApi.json("{status: {volumesInUse: ['" + VOLUME + "']}}"));
    }

    @Test
    void aVolumeThatTheControllerHasBegunToDetachIsNotUsed() {
        String unlisted = "{status: {volumesInUse: ['" + VOLUME + "']}}";

        assertThatThrownBy(attachment(unlisted, "{status: {attached: true}}")::join)
                .hasMessageContaining("not attached");
        assertThatThrownBy(attachment(ATTACHED, "{metadata: {deletionTimestamp: now}, status: {attached: true}}")::join)
                .hasMessageContaining("being detached");
        assertThatThrownBy(attachment(unlisted, "{status: {attachError: {message: no slot}}}")::join)
                .hasMessageContaining("no slot");
    }

    @Test
    void nothingIsWithdrawnBeforeTheRecordsHaveBeenRead() {
        api.answers.add("{kind: NodeList, metadata: {resourceVersion: '1'}, items: [" + ATTACHED + "]}");
        node.start();
        api.advanceSeconds(0);
        storage.nodeChanged();
        api.advanceSeconds(0);
        assertThat(api.bodies).isEmpty();

        api.answers.add(ATTACHED);
        storage.reportInUse(Set.of(), Set.of());
        api.advanceSeconds(0);
        assertThat(api.bodies).containsExactly(FakeApi.json("{status: {volumesInUse: []}}"));
    }

    @Test
    void aDriverWithANewIdIsRemovedAndAddedAndOthersStay() {
        api.answers.addAll(List.of(
                "{metadata: {uid: n, annotations: {csi.volume.kubernetes.io/nodeid: '{\"other\":\"o\"}'}}}",
                "{}",
                "{metadata: {ownerReferences: [{uid: n}]}, spec: {drivers: [{name: other}, {name: d, nodeID: old}]}}"));

        storage.reportDrivers(Map.of("d", new ClusterStorage.DriverInfo("new", 0, Map.of("rack", "r1"))));
        api.advanceSeconds(0);

        assertThat(api.bodies.get(0).path("metadata"))
                .isEqualTo(
                        FakeApi.json(
                                "{labels: {rack: r1}, annotations: {csi.volume.kubernetes.io/nodeid: '{\"other\":\"o\",\"d\":\"new\"}'}}"));
        assertThat(api.bodies.stream().skip(1).map(it -> it.at("/spec/drivers")))
                .containsExactly(
                        FakeApi.json("[{name: other}]"),
                        FakeApi.json("[{name: other}, {name: d, nodeID: new, topologyKeys: [rack]}]"));
    }

    @Test
    void aDriverWhoseTopologyContradictsTheNodeIsNotListed() {
        api.answers.add("{metadata: {labels: {rack: r2}}}");

        storage.reportDrivers(Map.of("d", new ClusterStorage.DriverInfo("id", 0, Map.of("rack", "r1"))));
        api.advanceSeconds(0);

        assertThat(api.bodies).isEmpty();
        assertThat(api.events)
                .singleElement()
                .matches(it -> it.message().contains("rack=r1, but the Node's label is r2"));
    }

    @Test
    void aTokenIsAskedForAgainWhenMostOfItsLifeIsOver() {
        Pod pod = Pod.of((ObjectNode) FakeApi.json("{metadata: {name: web, uid: u}, spec: {containers: []}}"));
        List<CsiDriverSpec.TokenRequest> requests = List.of(new CsiDriverSpec.TokenRequest(Optional.of("vault"), 1000));
        api.answers.addAll(List.of("{status: {token: first}}", "{status: {token: second}}"));

        for (int seconds : List.of(0, 799)) {
            api.advanceSeconds(seconds);
            assertThat(storage.tokens(pod, requests)).isCompletedWithValue("{\"vault\":{\"token\":\"first\"}}");
        }
        api.advanceSeconds(1);
        assertThat(storage.tokens(pod, requests).join()).contains("second");
    }

    @Test
    void anExpansionDoesNotFinishAClaimThatHasGrownAgain() {
        api.answers.add("{status: {allocatedResources: {storage: 3Gi}}}");

        storage.reportExpansion(CLAIM, ClusterStorage.Expansion.DONE, 2L << 30, "")
                .join();

        assertThat(api.bodies).isEmpty();
    }
}
