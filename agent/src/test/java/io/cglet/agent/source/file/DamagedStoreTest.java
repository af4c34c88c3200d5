package io.cglet.agent.source.file;

import static io.cglet.agent.source.file.TestSources.data;
import static io.cglet.agent.source.file.TestSources.deployment;
import static io.cglet.agent.source.file.TestSources.key;
import static io.cglet.agent.source.file.TestSources.pod;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.Folders;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import io.cglet.agent.source.DesiredState;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** An object whose stored copy is damaged is unknown, and not gone. */
class DamagedStoreTest {
    @TempDir
    Path root;

    private TestSources sources;

    @BeforeEach
    void start() throws IOException {
        sources = new TestSources(root);
        sources.start();
    }

    private static void cutFilesIn(Path folder, int length) throws IOException {
        for (Path file : Folders.list(folder)) {
            Files.write(file, Arrays.copyOf(Files.readAllBytes(file), length));
        }
    }

    private DesiredState damageApplied(String manifest, int length) throws IOException {
        sources.apply(manifest);
        sources.storePods();
        cutFilesIn(sources.state.applied(), length);
        return new DesiredState(sources.catalog.merge());
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 10, 200})
    void thePodsOfAnAppliedObjectStayAcrossRestartsUntilItIsDeleted(int length) throws IOException {
        DesiredState before = damageApplied(deployment("web", 2), length);
        for (int restarts = 0; restarts < 3; restarts++) {
            assertThat(sources.start().pods().values())
                    .map(DesiredPod::pod)
                    .containsExactlyInAnyOrderElementsOf(
                            before.pods().values().stream().map(DesiredPod::pod).toList());
            assertThat(sources.errors).anyMatch(it -> it.endsWith("cglet delete deployment web -n default"));
        }

        assertThat(sources.delete("deployment", "web").workloads())
                .map(Workload.Id::key)
                .containsOnly(key("web-0"), key("web-1"));
        assertThat(before.pods().values()).allMatch(new DesiredState(sources.catalog.merge())::hasDropped);
        assertThat(before.pods().values()).allMatch(sources.start()::hasDropped);
        assertThat(sources.errors).isEmpty();
    }

    @Test
    void applyingTheSameAgainMendsIt() throws IOException {
        DesiredState before = damageApplied(pod("web", "one"), 0);
        sources.start();

        assertThat(sources.apply(pod("web", "one"))).containsExactly("pod/web configured");
        assertThat(sources.start()).isEqualTo(before);
        assertThat(sources.errors).isEmpty();
    }

    @Test
    void anObjectWithoutPodsIsNamedIfThatIsLeftAndCanBeDeleted() throws IOException {
        damageApplied(data("Secret", "login", "hunter2"), 100);
        sources.start();
        sources.start();
        assertThat(sources.errors).singleElement().asString().contains("applied secret default/login", "damaged");

        cutFilesIn(sources.state.applied(), 0);
        sources.start();
        assertThat(sources.errors).singleElement().asString().contains(".json.damaged");
        assertThat(sources.delete("secret", "login").lines()).containsExactly("secret/login deleted");
        assertThat(sources.state.applied()).isEmptyDirectory();
    }

    private DesiredState damageCopy() throws IOException {
        DesiredState before = sources.rename("web.yaml", pod("web", "one"));
        sources.storePods();
        cutFilesIn(sources.state.lastGood(), 0);
        return before;
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "# blank\n", "spec: ["})
    void aBadFileWhoseCopyIsDamagedKeepsItsPodsUntilItIsDeleted(String bad) throws IOException {
        DesiredState before = damageCopy();
        Path file = Files.writeString(sources.pods.resolve("web.yaml"), bad);
        for (int restarts = 0; restarts < 3; restarts++) {
            assertThat(sources.start().pods().values())
                    .map(DesiredPod::pod)
                    .containsExactlyInAnyOrderElementsOf(
                            before.pods().values().stream().map(DesiredPod::pod).toList());
            assertThat(sources.errors).anyMatch(it -> it.contains("keeps pod default/web"));
        }

        Files.delete(file);
        assertThat(before.pods().values()).allMatch(sources.settle()::hasDropped);
        assertThat(sources.state.lastGood()).isEmptyDirectory();
    }

    @Test
    void aMissingFileWhoseCopyIsDamagedKeepsItsPodsUntilTheyAreDeleted() throws IOException {
        DesiredState before = damageCopy();
        Path file = sources.pods.resolve("web.yaml");
        Files.delete(file);
        for (int restarts = 0; restarts < 3; restarts++) {
            assertThat(sources.start().pods().values())
                    .map(DesiredPod::pod)
                    .containsExactlyInAnyOrderElementsOf(
                            before.pods().values().stream().map(DesiredPod::pod).toList());
        }

        sources.catalog.giveUp(file, sources.clock.now());
        assertThat(before.pods().values()).allMatch(sources.start()::hasDropped);
    }

    @Test
    void aGoodFileMendsItsCopy() throws IOException {
        DesiredState before = damageCopy();
        assertThat(sources.start()).isEqualTo(before);
        Files.writeString(sources.pods.resolve("web.yaml"), "");
        assertThat(sources.start()).isEqualTo(before);
    }

    @Test
    void aCopyThatDoesNotSayWhereItsFileWasIsKeptIfTheFolderIsEmpty() throws IOException {
        sources.storeCopy("web.yaml", pod("web", "one"));
        assertThat(sources.start().pods()).containsOnlyKeys(key("web"));
    }
}
