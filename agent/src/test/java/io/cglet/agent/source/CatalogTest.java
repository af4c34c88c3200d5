package io.cglet.agent.source;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.cglet.agent.api.PodKey;
import io.cglet.agent.api.Policy;
import io.cglet.agent.document.Problem;
import io.cglet.agent.lifecycle.DesiredPod;
import io.cglet.agent.manifest.ManifestReader;
import io.cglet.agent.state.LastGood;
import io.cglet.agent.state.StateDir;
import io.cglet.agent.state.StoredFiles;
import io.cglet.testing.ManualClock;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Real files, scanned by hand under a manual clock. */
class CatalogTest {
    private static final PodKey WEB = new PodKey("default", "web");

    @TempDir
    Path root;

    private final ManualClock clock = new ManualClock();
    private final ManifestReader reader = new ManifestReader(true);
    private final List<String> errors = new ArrayList<>();
    private Path pods;
    private StateDir state;
    private ManifestTree tree;
    private Catalog catalog;

    @BeforeEach
    void makeFolders() throws IOException {
        pods = Files.createDirectory(root.resolve("pods"));
        state = new StateDir(root.resolve("state"));
        state.claim().close();
    }

    private static String pod(String name, String command) {
        return "{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {containers: [{name: app, command: [%s]}]}}\n"
                .formatted(name, command);
    }

    private DesiredState startAgent() throws IOException {
        tree = new ManifestTree(
                List.of(pods),
                reader,
                new LastGood(state.lastGood(), errors::add),
                manifests -> Problem.errors(manifests.problems()).lines().forEach(errors::add));
        tree.open(clock.now());
        catalog = new Catalog(
                tree,
                new AppliedObjects(state.applied(), errors::add),
                Map.of(),
                conflict -> errors.add(conflict.toString()));
        return catalog.merge();
    }

    private DesiredState scan(FileActivity activity) {
        tree.scan(clock.now(), activity);
        return catalog.merge();
    }

    private DesiredState write(String file, String text) throws IOException {
        return scan(new FileActivity(
                Set.of(), Set.of(Files.writeString(pods.resolve(file), text).toRealPath()), Optional.empty()));
    }

    private DesiredState settle() {
        scan(FileActivity.NONE);
        clock.advance(ManifestFile.SETTLE);
        return scan(FileActivity.NONE);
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
        return startAgent().pods().get(WEB);
    }

    @Test
    void anEditAppliesAtOnceAndARemovalOnceItHasSettled() throws IOException {
        DesiredPod web = startWithWeb();
        assertThat(command(write("web.yaml", pod("web", "two")))).isEqualTo("two");

        Files.delete(pods.resolve("web.yaml"));
        assertThat(scan(FileActivity.NONE).hasDropped(web)).isFalse();
        assertThat(settle().hasDropped(web)).isTrue();
        assertThat(state.lastGood()).isEmptyDirectory();
        assertThat(errors).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"", "spec: [", "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containerz: []}}"})
    void aBadEditChangesNothingEvenAcrossARestart(String bad) throws IOException {
        startWithWeb();
        write("web.yaml", bad);
        assertThat(command(settle())).isEqualTo("one");
        assertThat(errors).isNotEmpty().allMatch(error -> error.contains("web.yaml"));

        errors.clear();
        assertThat(command(startAgent())).isEqualTo("one");
        assertThat(command(settle())).isEqualTo("one");
        assertThat(errors).isNotEmpty();
    }

    @Test
    void aBadFileWithNoGoodCopyLeavesItsPodsUndecided() throws IOException {
        DesiredPod web = startWithWeb();
        Files.writeString(pods.resolve("web.yaml"), "spec: [");
        new LastGood(state.lastGood(), errors::add).clear();

        assertThat(startAgent().hasDropped(web)).isFalse();
    }

    @Test
    void aFileIsNotReadWhileItIsWrittenAndHalfOfItDropsNoPod() throws IOException {
        String both = "---\n" + pod("db", "x") + "---\n" + pod("web", "one");
        Path file = Files.writeString(pods.resolve("all.yaml"), both);
        startAgent();

        Files.writeString(file, "---\n" + pod("db", "x") + "---\n{apiVersion");
        scan(new FileActivity(Set.of(file.toRealPath()), Set.of(), Optional.empty()));
        assertThat(errors).isEmpty();
        assertThat(write("all.yaml", "---\n" + pod("db", "x")).pods()).hasSize(2);
        write("all.yaml", both);
        assertThat(settle().pods()).hasSize(2);

        write("all.yaml", "# nothing for now\n");
        assertThat(settle().pods()).isEmpty();
    }

    @Test
    void renamingAFileIsNeitherARemovalNorAConflict() throws IOException {
        startWithWeb();
        Files.move(pods.resolve("web.yaml"), pods.resolve("shop.yaml"));

        assertThat(scan(FileActivity.NONE).pods().get(WEB).origin()).endsWith("shop.yaml");
        assertThat(command(settle())).isEqualTo("one");
        assertThat(errors).isEmpty();
    }

    @Test
    void twoFilesNamingOnePodLeaveItUndecidedAndAreReportedOnce() throws IOException {
        DesiredPod web = startWithWeb();
        write("copy.yaml", pod("web", "two"));
        DesiredState desired = settle();

        assertThat(desired.pods()).isEmpty();
        assertThat(desired.hasDropped(web)).isFalse();
        assertThat(errors).singleElement().asString().contains("web.yaml", "copy.yaml", "pod default/web");
    }

    @Test
    void aFolderThatCannotBeReadKeepsItsPodsEvenAcrossARestart() throws IOException {
        startWithWeb();
        Files.move(pods, root.resolve("unmounted"));

        assertThat(command(settle())).isEqualTo("one");
        assertThat(errors).singleElement().asString().contains("no such file or folder");
        assertThat(command(startAgent())).isEqualTo("one");
    }

    private List<String> apply(String text) throws IOException {
        return catalog.apply(reader.read("-", text.getBytes(UTF_8)));
    }

    @Test
    void applyAndDeleteOutlastARestart() throws IOException {
        startAgent();
        assertThat(apply(pod("web", "one"))).containsExactly("pod/web created");
        assertThat(apply(pod("web", "two"))).containsExactly("pod/web configured");

        assertThat(command(startAgent())).isEqualTo("two");
        assertThat(apply(pod("web", "two"))).containsExactly("pod/web unchanged");
        assertThat(catalog.delete(List.of(catalog.requireApplied("pod", WEB))).pods())
                .containsExactly(WEB);
        assertThat(startAgent().pods()).isEmpty();
    }

    @Test
    void applyAndDeleteRefuseAFilesPodAndNameTheFile() throws IOException {
        startWithWeb();

        assertThatThrownBy(() -> apply("---\n" + pod("db", "x") + "---\n" + pod("web", "two")))
                .hasMessageContaining("web.yaml");
        assertThatThrownBy(() -> catalog.requireApplied("pod", WEB)).hasMessageContaining("web.yaml");
        assertThat(catalog.merge().pods()).containsOnlyKeys(WEB);
    }

    @Test
    void aQuotaOnObjectsKeepsOutTheNewestAndOutlastsARestart() throws IOException {
        String map = "{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}}";
        Files.writeString(pods.resolve("z.yaml"), map.formatted("first"));
        startAgent();
        String quota = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: few}, spec: {hard: {configmaps: 1}}}";
        catalog.apply(reader.read("quota.yaml", quota.getBytes(UTF_8)));
        assertThat(startAgent().policies().quotas()).hasSize(1);

        Files.writeString(pods.resolve("a.yaml"), map.formatted("second"));
        tree.open(clock.now());

        assertThat(catalog.merge().objects().configMaps()).containsOnlyKeys(new PodKey("default", "first"));
        assertThat(errors).singleElement().asString().contains("a.yaml", "exceeded quota: few");
        assertThatThrownBy(() ->
                        catalog.apply(reader.read("in", map.formatted("third").getBytes(UTF_8))))
                .hasMessageContaining("configmap default/third exceeded quota");
    }

    @Test
    void opensTheStoredSamples() throws IOException {
        try (InputStream applied = getClass().getResourceAsStream("applied-1.json");
                InputStream copy = getClass().getResourceAsStream("last-good-1.json")) {
            Files.copy(applied, state.applied().resolve("sample.json"));
            Files.copy(copy, state.lastGood().resolve(StoredFiles.nameFor("config/etc/cglet/config.yaml")));
        }
        DesiredState desired = startAgent();

        assertThat(desired.pods().get(new PodKey("team", "sum-0")).job())
                .hasValue(new DesiredPod.JobRules(2, OptionalLong.of(60)));
        assertThat(desired.objects()
                        .configMaps()
                        .get(new PodKey("team", "settings"))
                        .data())
                .isEqualTo(Map.of("MODE", "fast"));
        assertThat(desired.objects().secrets().get(new PodKey("team", "db")).data())
                .isEqualTo(Map.of("password", "hunter2"));
        assertThat(desired.policies().all())
                .map(Policy::kind)
                .containsExactly("PriorityClass", "ResourceQuota", "LimitRange");
        assertThat(new LastGood(state.lastGood(), errors::add).content(Path.of("config/etc/cglet/config.yaml")))
                .hasValue("maxPods: 5\n".getBytes(UTF_8));
        assertThat(errors).isEmpty();
    }
}
