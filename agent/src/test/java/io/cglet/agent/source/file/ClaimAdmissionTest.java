package io.cglet.agent.source.file;

import static io.cglet.agent.source.file.TestSources.key;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.DeclaredStorage;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.ResourceQuota;
import io.cglet.agent.policy.storage.ClaimUsage;
import io.cglet.agent.policy.storage.VolumeBinding;
import io.cglet.agent.report.status.QuotaJson;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Claims from files and {@code apply}, under ResourceQuotas and LimitRanges. */
class ClaimAdmissionTest {
    private static final String RANGE =
            "---\n{apiVersion: v1, kind: LimitRange, metadata: {name: sizes}, spec: {limits: [{type: PersistentVolumeClaim, min: {storage: 2Gi}, max: {storage: 4Gi}}]}}\n";

    private TestSources sources;

    @BeforeEach
    void start(@TempDir Path root) throws IOException {
        sources = new TestSources(root);
        sources.start();
    }

    private static String claimSpec(String size) {
        return "{storageClassName: gold, accessModes: [ReadWriteOnce], resources: {requests: {storage: %s}}}"
                .formatted(size);
    }

    private static String claim(String name, String size) {
        return "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s}, spec: %s}\n"
                .formatted(name, claimSpec(size));
    }

    private static String quota(String spec) {
        return "---\n{apiVersion: v1, kind: ResourceQuota, metadata: {name: few}, spec: {%s}}\n".formatted(spec);
    }

    private static String statefulSet(int replicas) {
        return """
                ---
                {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: %d, selector: {matchLabels: {a: b}},
                 volumeClaimTemplates: [{metadata: {name: data}, spec: %2$s}, {metadata: {name: log}, spec: %2$s}],
                 template: {metadata: {labels: {a: b}}, spec: {containers: [{name: app, command: [x]}]}}}}
                """.formatted(replicas, claimSpec("1Gi"));
    }

    private DeclaredStorage storage() {
        return sources.catalog.merge().storage();
    }

    private List<String> admitted() {
        return storage()
                .admitted()
                .map(it -> it.key().name() + "=" + it.request())
                .toList();
    }

    private void bindAll() {
        storage().admitted().forEach(sources.boundClaims::add);
    }

    @ParameterizedTest
    @CsvSource({
        "persistentvolumeclaims, 2, 1, 2",
        "count/persistentvolumeclaims, 2, 1, 2",
        "requests.storage, 2Gi, 1Gi, 2Gi",
        "gold.storageclass.storage.k8s.io/persistentvolumeclaims, 2, 1, 2",
        "gold.storageclass.storage.k8s.io/requests.storage, 2Gi, 1Gi, 2Gi"
    })
    void applyRefusesAClaimThatWouldExceedAQuota(String name, String hard, String each, String used)
            throws IOException {
        sources.apply(quota("hard: {%s: %s}".formatted(name, hard)) + claim("x", "1Gi") + claim("z", "1Gi"));
        assertThat(admitted()).hasSize(2);

        assertThatThrownBy(() -> sources.apply(claim("a", "1Gi")))
                .hasMessage(
                        "persistentvolumeclaim default/a is forbidden: exceeded quota: few, requested: %1$s=%2$s, used: %1$s=%3$s, limited: %1$s=%4$s",
                        name, each, used, hard);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            hard: {silver.storageclass.storage.k8s.io/requests.storage: 0}                                                               | 1
            hard: {count/persistentvolumeclaims: 0}, scopes: [NotTerminating]                                                            | 1
            hard: {requests.storage: 0}, scopeSelector: {matchExpressions: [{scopeName: VolumeAttributesClass, operator: Exists}]}       | 1
            hard: {requests.storage: 0}, scopeSelector: {matchExpressions: [{scopeName: VolumeAttributesClass, operator: DoesNotExist}]} | 0
            """)
    void aQuotaCoversOnlyItsClassAndScope(String spec, int claims) throws IOException {
        sources.apply(quota(spec));
        sources.rename("a.yaml", claim("a", "1Gi"));

        assertThat(admitted()).hasSize(claims);
    }

    @Test
    void anotherNamespaceIsNeitherLimitedNorCounted() throws IOException {
        sources.apply(quota("hard: {persistentvolumeclaims: 1}") + RANGE + claim("a, namespace: shop", "9Gi"));
        sources.apply(claim("b", "3Gi") + claim("c, namespace: shop", "9Gi"));

        assertThat(admitted()).containsExactlyInAnyOrder("a=9Gi", "b=3Gi", "c=9Gi");
    }

    @Test
    void aClaimInAFileWaitsForRoomAndDisplacesNone() throws IOException {
        sources.rename("z.yaml", quota("hard: {persistentvolumeclaims: 1}") + claim("z", "1Gi"));
        sources.rename("a.yaml", claim("a", "1Gi"));

        assertThat(admitted()).containsExactly("z=1Gi");
        assertThat(sources.errors).singleElement().asString().contains("a.yaml", "exceeded quota: few");
        DeclaredStorage storage = storage();
        assertThatThrownBy(() -> VolumeBinding.choose(storage.claims().get(key("a")), storage, Set.of()))
                .hasMessageStartingWith("the claim \"a\" is forbidden: exceeded quota");

        sources.rename("z.yaml", quota("hard: {persistentvolumeclaims: 1}"));
        assertThat(admitted()).containsExactly("a=1Gi");
    }

    @Test
    void aClaimInUseOutlastsNewRulesARefusedEditAndARestart() throws IOException {
        sources.rename("a.yaml", claim("a", "5Gi"));
        bindAll();
        sources.apply(quota("hard: {requests.storage: 1Gi, persistentvolumeclaims: 0}") + RANGE);
        sources.start();
        assertThat(admitted()).containsExactly("a=5Gi");
        assertThat(sources.errors).isEmpty();

        sources.rename("a.yaml", claim("a", "6Gi"));
        sources.start();
        assertThat(admitted()).containsExactly("a=5Gi");
        assertThat(sources.errors).singleElement().asString().contains("keeps its request of 5Gi");

        sources.rename("a.yaml", claim("a", "3Gi"));
        assertThat(admitted()).containsExactly("a=3Gi");
    }

    @Test
    void anEditIsChargedWhatItAddsAndGetsWhatAnotherGivesUp() throws IOException {
        sources.apply(quota("hard: {requests.storage: 5Gi}") + claim("a", "1Gi") + claim("b", "3Gi"));
        assertThat(admitted()).hasSize(2);
        assertThatThrownBy(() -> sources.apply(claim("a", "3Gi")))
                .hasMessageContaining("requested: requests.storage=2Gi, used: requests.storage=4Gi");

        sources.apply(claim("a", "4Gi") + claim("b", "1Gi"));
        assertThat(admitted()).containsExactly("a=4Gi", "b=1Gi");
    }

    @Test
    void aBoundClaimIsChargedToTheClassThatItWasBoundWith() throws IOException {
        sources.apply(quota("hard: {gold.storageclass.storage.k8s.io/requests.storage: 1Gi}") + claim("a", "1Gi"));
        bindAll();

        assertThatThrownBy(() -> sources.apply(claim("a", "2Gi").replace("gold", "tin")))
                .hasMessageContaining("exceeded quota");
    }

    @ParameterizedTest
    @CsvSource({"2047Mi, the minimum storage is 2Gi", "4097Mi, the maximum storage is 4Gi"})
    void aLimitRangeBoundsTheRequest(String size, String bound) throws IOException {
        sources.apply(RANGE + claim("least", "2Gi") + claim("most", "4Gi"));
        sources.start();

        assertThatThrownBy(() -> sources.apply(claim("a", size)))
                .hasMessageEndingWith(bound + ", but the claim requests " + size + " (LimitRange sizes)");
    }

    @Test
    void aStatefulSetGetsClaimsForItsFirstPodsAndThoseThatItLeavesStillCount() throws IOException {
        sources.apply(quota("hard: {persistentvolumeclaims: 6}") + statefulSet(12));
        assertThat(storage().admitted().map(it -> it.key().name()))
                .containsExactly("data-db-0", "log-db-0", "data-db-1", "log-db-1", "data-db-2", "log-db-2");
        assertThat(sources.errors).singleElement().asString().contains("data-db-3 is forbidden");

        bindAll();
        sources.apply(statefulSet(1));
        ResourceQuota quota = sources.catalog.merge().policies().quotas().get(0);
        assertThat(QuotaJson.of(
                                Map.of(quota, Map.of("persistentvolumeclaims", Quantity.ZERO)),
                                ConfigObjects.NONE,
                                ClaimUsage.of(storage(), sources.boundClaims),
                                List.of())
                        .get(quota.key())
                        .at("/status/used"))
                .hasToString("{\"persistentvolumeclaims\":\"6\"}");
        assertThatThrownBy(() -> sources.apply(claim("a", "1Gi"))).hasMessageContaining("exceeded quota");

        sources.boundClaims.removeIf(it -> it.key().equals(key("log-db-2")));
        assertThat(sources.apply(claim("a", "1Gi"))).containsExactly("persistentvolumeclaim/a created");
    }
}
