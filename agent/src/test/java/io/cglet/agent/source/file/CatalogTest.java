package io.cglet.agent.source.file;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.StoredFiles;
import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Policy;
import io.cglet.agent.model.api.ReplicaSpec;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import io.cglet.agent.source.DesiredState;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Real files, scanned by hand under a manual clock. */
class CatalogTest {
    private static final NamespacedName WEB = new NamespacedName("default", "web");

    @TempDir
    Path root;

    private TestSources sources;
    private List<String> errors;
    private Path pods;
    private StateDir state;

    @BeforeEach
    void makeFolders() throws IOException {
        sources = new TestSources(root);
        errors = sources.errors;
        pods = sources.pods;
        state = sources.state;
    }

    private static String pod(String name, String command) {
        return "{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {containers: [{name: app, command: [%s]}]}}\n"
                .formatted(name, command);
    }

    private static String command(DesiredState desired) {
        return desired.pods()
                .get(WEB)
                .pod()
                .spec()
                .containers()
                .get(0)
                .command()
                .get(0);
    }

    private DesiredPod startWithWeb() throws IOException {
        Files.writeString(pods.resolve("web.yaml"), pod("web", "one"));
        return sources.start().pods().get(WEB);
    }

    @Test
    void aRenameAppliesAtOnceAndARemovalOnceItHasSettled() throws IOException {
        DesiredPod web = startWithWeb();
        assertThat(command(sources.rename("web.yaml", pod("web", "two")))).isEqualTo("two");

        Files.delete(pods.resolve("web.yaml"));
        assertThat(sources.scan(FileActivity.NONE).hasDropped(web)).isFalse();
        assertThat(sources.settle().hasDropped(web)).isTrue();
        assertThat(state.lastGood()).isEmptyDirectory();
        assertThat(errors).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"", "spec: [", "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containerz: []}}"})
    void aBadEditChangesNothingEvenAcrossARestart(String bad) throws IOException {
        startWithWeb();
        sources.write("web.yaml", bad);
        assertThat(command(sources.settle())).isEqualTo("one");
        assertThat(errors).isNotEmpty().allMatch(error -> error.contains("web.yaml"));

        errors.clear();
        assertThat(command(sources.start())).isEqualTo("one");
        assertThat(command(sources.settle())).isEqualTo("one");
        assertThat(errors).isNotEmpty();
    }

    @Test
    void aBadFileWithNoGoodCopyLeavesItsPodsUndecided() throws IOException {
        DesiredPod web = startWithWeb();
        Files.writeString(pods.resolve("web.yaml"), "spec: [");
        new LastGood(state.lastGood(), errors::add).clear();

        assertThat(sources.start().hasDropped(web)).isFalse();
    }

    @Test
    void renamingAFileIsNeitherARemovalNorAConflict() throws IOException {
        startWithWeb();
        Path shop = Files.move(pods.resolve("web.yaml"), pods.resolve("shop.yaml"));

        assertThat(sources.notice(shop, FileActivity.Write.RENAMED)
                        .pods()
                        .get(WEB)
                        .origin())
                .endsWith("shop.yaml");
        assertThat(command(sources.settle())).isEqualTo("one");
        assertThat(errors).isEmpty();
    }

    @Test
    void twoFilesNamingOnePodLeaveItUndecidedAndAreReportedOnce() throws IOException {
        DesiredPod web = startWithWeb();
        sources.write("copy.yaml", pod("web", "two"));
        DesiredState desired = sources.settle();

        assertThat(desired.pods()).isEmpty();
        assertThat(desired.hasDropped(web)).isFalse();
        assertThat(errors).singleElement().asString().contains("web.yaml", "copy.yaml", "pod default/web");
    }

    @Test
    void aFolderThatCannotBeReadKeepsItsPodsEvenAcrossARestart() throws IOException {
        startWithWeb();
        Files.move(pods, root.resolve("unmounted"));

        assertThat(command(sources.settle())).isEqualTo("one");
        assertThat(errors).singleElement().asString().contains("no such file or folder");
        assertThat(command(sources.start())).isEqualTo("one");
    }

    @Test
    void applyAndDeleteOutlastARestart() throws IOException {
        sources.start();
        assertThat(sources.apply(pod("web", "one"))).containsExactly("pod/web created");
        assertThat(sources.apply(pod("web", "two"))).containsExactly("pod/web configured");

        assertThat(command(sources.start())).isEqualTo("two");
        assertThat(sources.apply(pod("web", "two"))).containsExactly("pod/web unchanged");
        assertThat(sources.catalog
                        .delete(List.of(sources.catalog.requireApplied("pod", WEB)))
                        .workloads())
                .containsExactly(new Workload.Id(Workload.Kind.POD, WEB));
        assertThat(sources.start().pods()).isEmpty();
    }

    @Test
    void applyAndDeleteRefuseAFilesPodAndNameTheFile() throws IOException {
        startWithWeb();

        assertThatThrownBy(() -> sources.apply("---\n" + pod("db", "x") + "---\n" + pod("web", "two")))
                .hasMessageContaining("web.yaml");
        assertThatThrownBy(() -> sources.catalog.requireApplied("pod", WEB)).hasMessageContaining("web.yaml");
        assertThat(new DesiredState(sources.catalog.merge()).pods()).containsOnlyKeys(WEB);
    }

    @Test
    void aQuotaOnObjectsKeepsOutTheNewestAndOutlastsARestart() throws IOException {
        String map = "{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}}";
        Files.writeString(pods.resolve("z.yaml"), map.formatted("first"));
        sources.start();
        String quota = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: few}, spec: {hard: {configmaps: 1}}}";
        sources.catalog.apply(sources.reader.read("quota.yaml", quota.getBytes(UTF_8)));
        assertThat(sources.start().policies().quotas()).hasSize(1);

        sources.rename("a.yaml", map.formatted("second"));

        assertThat(new DesiredState(sources.catalog.merge()).objects().configMaps())
                .containsOnlyKeys(new NamespacedName("default", "first"));
        assertThat(errors).singleElement().asString().contains("a.yaml", "exceeded quota: few");
        assertThatThrownBy(() -> sources.catalog.apply(
                        sources.reader.read("in", map.formatted("third").getBytes(UTF_8))))
                .hasMessageContaining("configmap default/third exceeded quota");
    }

    @ParameterizedTest
    @ValueSource(strings = {"ConfigMap", "Secret"})
    void anImmutableObjectChangesOnlyByBeingRemovedEvenAcrossARestart(String kind) throws IOException {
        UnaryOperator<String> fixed = value -> TestSources.data(kind, "settings", value) + "immutable: true\n";
        ConfigObjects first = sources.startWith("a.yaml", fixed.apply("one")).objects();

        assertThat(sources.rename("a.yaml", fixed.apply("two")).objects()).isEqualTo(first);
        assertThat(errors).singleElement().asString().contains("default/settings is immutable");
        sources.start();
        assertThat(sources.settle().objects()).isEqualTo(first);
        assertThat(sources.rename("a.yaml", TestSources.data(kind, "settings", "one"))
                        .objects())
                .isEqualTo(first);

        sources.remove("a.yaml");
        sources.settle();
        sources.apply(fixed.apply("two"));
        sources.start();
        assertThat(sources.apply(fixed.apply("two").replace("{name:", "{labels: {a: b}, name:")))
                .hasSize(1);
        assertThatThrownBy(() -> sources.apply(fixed.apply("three"))).hasMessageContaining("is immutable");
    }

    @Test
    void opensTheStoredSamples() throws IOException {
        try (InputStream applied = getClass().getResourceAsStream("applied-1.json");
                InputStream second = getClass().getResourceAsStream("applied-2.json");
                InputStream copy = getClass().getResourceAsStream("last-good-1.json")) {
            Files.copy(applied, state.applied().resolve("sample.json"));
            Files.copy(second, state.applied().resolve("second.json"));
            Files.copy(copy, state.lastGood().resolve(StoredFiles.nameFor("config/etc/cglet/config.yaml")));
        }
        DesiredState desired = sources.start();

        assertThat(desired.pods())
                .containsKeys(new NamespacedName("team", "sum-0"), new NamespacedName("team", "web-1"));
        assertThat(desired.snapshot().workloads())
                .filteredOn(it -> it.kind() == Workload.Kind.JOB)
                .map(Workload::jobSpec)
                .map(job -> List.of(job.indexes(), job.backoffLimit(), job.activeDeadline()))
                .containsExactly(List.of(1, 2, Optional.of(Duration.ofMinutes(1))));
        assertThat(desired.snapshot().workloads())
                .filteredOn(it -> it.kind() == Workload.Kind.DEPLOYMENT)
                .map(it -> it.replicaSpec().strategy())
                .containsExactly(ReplicaSpec.Strategy.RECREATE);
        assertThat(desired.objects()
                        .configMaps()
                        .get(new NamespacedName("team", "settings"))
                        .data())
                .isEqualTo(Map.of("MODE", "fast"));
        assertThat(desired.objects()
                        .secrets()
                        .get(new NamespacedName("team", "db"))
                        .data())
                .isEqualTo(Map.of("password", "hunter2"));
        assertThat(desired.policies().all())
                .map(Policy::kind)
                .containsExactly("PriorityClass", "ResourceQuota", "LimitRange");
        assertThat(new LastGood(state.lastGood(), errors::add)
                        .find(Path.of("config/etc/cglet/config.yaml"))
                        .map(LastGood.Copy::content))
                .hasValue("maxPods: 5\n".getBytes(UTF_8));
        assertThat(errors).isEmpty();
    }
}
