package io.cglet.agent.source.apiserver;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Folders;
import io.cglet.agent.base.Json;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.policy.lifecycle.SourceKind;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.source.SourceSnapshot;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a node keeps sending, and keeps on its disk. */
class NodeMaintenanceTest {
    private final FakeApi api = new FakeApi();
    private final Reflector nothing = new Reflector(api.context, "/none", "", key -> {});

    private static Pod pod(String volume) {
        return Pod.of((ObjectNode)
                FakeApi.json("{metadata: {name: web, uid: u}, spec: {containers: [{name: app}], volumes: [{name: v, "
                        + volume + "}]}}"));
    }

    @Test
    void aTokenIsRenewedAtFourFifthsOfItsLifeAndKeptWhileThatFails() {
        TokenManager issuer = new TokenManager(api, api.clock, api, () -> {});
        String token = "{spec: {expirationSeconds: 1000}, status: {token: %s}}";
        api.answers.addAll(List.of(token.formatted("first"), FakeApi.failure(503, 60), token.formatted("second")));
        issuer.start();
        issuer.follow(Map.of("u", pod("projected: {sources: [{serviceAccountToken: {path: t}}]}")));

        api.advanceSeconds(799);
        assertThat(api.requests).containsExactly("POST /api/v1/namespaces/default/serviceaccounts/default/token");
        api.advanceSeconds(50);
        assertThat(api.requests).hasSize(2);
        assertThat(issuer.of("u").orElseThrow().tokens()).containsEntry("v/t", "first");
        api.advanceSeconds(20);
        assertThat(issuer.of("u").orElseThrow().tokens()).containsEntry("v/t", "second");
    }

    @Test
    void aClaimOnAVolumeThatCannotBeMountedIsRefusedByItsType() {
        TokenManager issuer = new TokenManager(api, api.clock, api, () -> {});
        api.answers.addAll(List.of(
                "{metadata: {uid: c}, spec: {volumeName: pv}, status: {phase: Bound}}",
                "{spec: {claimRef: {uid: c}, azureFile: {shareName: a}}}"));
        issuer.follow(Map.of("u", pod("persistentVolumeClaim: {claimName: data}")));
        api.advanceSeconds(0);

        assertThat(issuer.of("u").orElseThrow().refusal().orElseThrow().message())
                .contains("\"data\"", "spec.azureFile", "file.csi.azure.com");
    }

    @Test
    void anEphemeralVolumeWaitsForAClaimThatIsThePodsOwn() {
        TokenManager issuer = new TokenManager(api, api.clock, api, () -> {});
        String claim =
                "{metadata: {uid: c, ownerReferences: [{uid: %s, controller: true}]}, spec: {volumeName: pv}, status: {phase: Bound}}";
        api.answers.addAll(List.of(
                claim.formatted("other"), claim.formatted("u"), "{spec: {claimRef: {uid: c}, local: {path: /srv}}}"));
        issuer.follow(Map.of("u", pod("ephemeral: {volumeClaimTemplate: {}}")));

        api.advanceSeconds(0);
        assertThat(issuer.of("u").orElseThrow().failure()).hasValue("the claim \"web-v\" was not created for this pod");
        api.advanceSeconds(5);
        assertThat(issuer.of("u").orElseThrow().claims().get("web-v").path()).isEqualTo("/srv");
    }

    @Test
    void aPodThatTheWatchedNodeDoesNotSuitWaitsForOneReadOfIt() {
        LatestNode node = new LatestNode(api.context, nothing, "node", () -> {});
        Pod picky = Pod.of((ObjectNode)
                FakeApi.json("{metadata: {name: web}, spec: {nodeSelector: {disk: ssd}, containers: []}}"));
        api.answers.add("{metadata: {resourceVersion: '2', labels: {disk: ssd}}}");

        assertThat(node.isSettledFor("plain", pod("emptyDir: {}"))).isTrue();
        assertThat(node.isSettledFor("picky", picky)).isFalse();
        api.advanceSeconds(0);

        assertThat(node.isSettledFor("picky", picky)).isTrue();
        assertThat(node.get().rejection(picky, "node")).isEmpty();
        assertThat(api.requests).containsExactly("GET /api/v1/nodes/node");
    }

    @Test
    void repeatsRaiseACountAndAFloodIsCutWithoutHidingAWarning() {
        EventPoster poster = new EventPoster(api.context, "node", nothing);
        EventLog log = new EventLog(api.clock, "node", poster::offer);
        for (int i = 0; i < 100; i++) {
            log.normal(log.node(), "Again", "the same");
            api.advanceSeconds(1);
        }
        log.warning(log.node(), "Trouble", "once");
        api.advanceSeconds(1);

        assertThat(api.requests.stream()
                        .collect(Collectors.groupingBy(it -> it.split(" ", -1)[0], Collectors.counting())))
                .isEqualTo(Map.of("POST", 2L, "PATCH", 24L));
    }

    @Test
    void theLeaseIsMadeRenewedEveryTenSecondsAndReadAgainAfterAConflict() {
        List<String> recoveries = new ArrayList<>();
        api.answers.addAll(List.of(FakeApi.failure(404, 0), "{}", "{}", FakeApi.failure(409, 0), "{}"));
        new LeaseController(api.context, "node", Duration.ofSeconds(40), nothing, () -> recoveries.add("back")).start();
        api.advanceSeconds(32);

        assertThat(api.requests)
                .map(it -> it.split(" ", -1)[0])
                .containsExactly("GET", "POST", "PUT", "PUT", "GET", "PUT", "PUT");
        assertThat(recoveries).hasSize(1);
    }

    @Test
    void aLeaseThatFailsIsTriedSoonerAtFirstAndThenAsOftenAsItIsDue() {
        api.answers.addAll(Collections.nCopies(100, FakeApi.failure(0, 0)));
        new LeaseController(api.context, "node", Duration.ofSeconds(40), nothing, () -> {}).start();

        api.advanceSeconds(5);
        assertThat(api.requests).hasSize(3);

        api.advanceSeconds(55);
        api.requests.clear();
        api.advanceSeconds(100);
        assertThat(api.requests).hasSize(10);
    }

    @Test
    void aLeaseWaitsForAsLongAsTheServerAsks() {
        api.answers.addAll(List.of(FakeApi.failure(429, 25), "{}"));
        new LeaseController(api.context, "node", Duration.ofSeconds(40), nothing, () -> {}).start();

        api.advanceSeconds(24);
        assertThat(api.requests).hasSize(1);

        api.advanceSeconds(1);
        assertThat(api.requests).map(it -> it.split(" ", -1)[0]).containsExactly("GET", "GET", "PUT");
    }

    @Test
    void newsThatComesDuringAFailingTryDoesNotCutTheWaitShort() {
        AtomicReference<RetryingTask> task = new AtomicReference<>();
        api.answers.addAll(Collections.nCopies(100, FakeApi.failure(429, 60)));
        task.set(new RetryingTask("try", api, api.context.outages(), () -> {
            task.get().request(Duration.ofSeconds(1));
            api.get("/busy");
        }));
        task.get().request(Duration.ZERO);

        api.advanceSeconds(59);
        assertThat(api.requests).hasSize(1);

        api.advanceSeconds(1);
        assertThat(api.requests).hasSize(2);
    }

    @Test
    void aKeyThatCannotBeStoredLeavesNoDraft(@TempDir Path folder) throws IOException {
        Path taken = Files.createDirectory(folder.resolve("client.pem"));

        assertThatThrownBy(() -> Certificates.store(taken, "key")).isInstanceOf(IOException.class);

        assertThat(Folders.list(folder)).containsExactly(taken);
    }

    @Test
    void aPodFromANewerKubernetesIsTaken() {
        BoundPod bound = BoundPod.of((ObjectNode) FakeApi.json("""
                {metadata: {name: web, namespace: default, uid: u, novelty: 1}, spec: {novelty: {a: 1}, imagePullSecrets: [{name: pull}],
                 volumes: [{name: v, secret: {secretName: s}}, {name: p, projected: {sources: [{configMap: {name: c}}]}}],
                 containers: [{name: app, novelty: [1], env: [{name: A, valueFrom: {configMapKeyRef: {name: d, key: k}}}]}]}}"""), Map.of());

        assertThat(bound.refusal()).isEmpty();
        assertThat(bound.secrets()).map(NamespacedName::name).containsOnly("pull", "s");
        assertThat(bound.configMaps()).map(NamespacedName::name).containsOnly("c", "d");
    }

    @Test
    void theFileThatAnEarlierReleaseKeptOnDiskMovesToMemoryWhole(@TempDir Path folder) throws IOException {
        Path file = folder.resolve("cluster.json");
        try (InputStream in = getClass().getResourceAsStream("cluster-1.json")) {
            Files.copy(in, file);
        }
        Files.copy(file, folder.resolve("cluster.json.new"));
        Files.copy(file, folder.resolve("cluster.json.damaged"));
        JsonNode sample = Json.MAPPER.readTree(file.toFile());
        StateDir state = new StateDir(folder);
        ClusterCache cache = new ClusterCache(state.runtimeDir(), warning -> {
            throw new AssertionError(warning);
        });

        try {
            state.claim().close();
            SourceSnapshot loaded = cache.load();
            cache.save(loaded);

            assertThat(loaded.undecided().isComplete()).isFalse();
            assertThat(loaded.objects().grantsOf("u").tokens()).containsEntry("v/token", "t");
            assertThat(Json.MAPPER.readTree(
                            state.runtimeDir().create().resolve("cluster.json").toFile()))
                    .isEqualTo(sample);
            assertThat(folder).isDirectoryNotContaining("glob:**/cluster.json*");
        } finally {
            state.runtimeDir().remove();
        }
        assertThat(cache.load())
                .as("after a reboot")
                .isEqualTo(SourceSnapshot.unread(SourceKind.API_SERVER, ConfigObjects.NONE, Policies.NONE));
    }
}
