package io.cglet.agent.managers.volume;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.api.DeclaredStorage;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.model.document.Problem;
import io.cglet.agent.model.manifest.ManifestReader;
import io.cglet.agent.model.manifest.Manifests;
import io.cglet.agent.report.events.EventLog;
import io.cglet.cgroupfs.quota.ProjectQuotas;
import io.cglet.testing.ManualClock;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ClaimStoreTest {
    private static final NamespacedName DATA = new NamespacedName("default", "data");

    private final List<String> warnings = new ArrayList<>();

    @TempDir
    Path folder;

    private ClaimStore store() throws IOException {
        return new ClaimStore(new StateDir(folder), warnings::add);
    }

    private static DeclaredStorage declared(String... documents) {
        Manifests manifests = new ManifestReader(true)
                .read("-", String.join("\n---\n", documents).getBytes(UTF_8));
        assertThat(Problem.errors(manifests.problems())).isEmpty();
        return DeclaredStorage.of(manifests.workloads(), new Policies(manifests.policies()), true);
    }

    private static String claim(String name, String fields) {
        return "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s}, spec: {%s accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}"
                .formatted(name, fields);
    }

    private static String volume(String name, String size, String fields) {
        return "{apiVersion: v1, kind: PersistentVolume, metadata: {name: %1$s, labels: {disk: %1$s}}, spec: {%3$s accessModes: [ReadWriteOnce], capacity: {storage: %2$s}, local: {path: /mnt/%1$s}}}"
                .formatted(name, size, fields);
    }

    private Path dataOf(NamespacedName claim, DeclaredStorage declared) throws IOException {
        return Path.of(store().dataOf(store().bind(claim, declared)).path());
    }

    @Test
    void dataOutlivesItsManifestAndADamagedRecordAndGoesOnlyWhenDeleted() throws IOException {
        Path data = dataOf(DATA, declared(claim("data", "storageClassName: gp2,")));
        Files.writeString(data.resolve("rows"), "1");

        assertThat(dataOf(DATA, DeclaredStorage.NONE).resolve("rows")).hasContent("1");
        Files.writeString(data.resolveSibling("claim.json"), "{");
        assertThat(dataOf(DATA, declared(claim("data", ""), volume("new", "9Gi", "")))
                        .resolve("rows"))
                .hasContent("1");

        ClaimManager claims = new ClaimManager(
                new StateDir(folder),
                ProjectQuotas.NONE,
                new EventLog(new ManualClock(), "node", event -> {}),
                Runnable::run);
        assertThat(claims.delete(DATA)).isTrue();
        claims.removeDeleted(DATA);
        assertThat(store().all()).isEmpty();
        try (Stream<Path> left = Files.walk(folder)) {
            assertThat(left).allMatch(Files::isDirectory);
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ''                                    | /mnt/medium
            'volumeName: large,'                  | /mnt/large
            'selector: {matchLabels: {disk: large}},' | /mnt/large
            'storageClassName: fast,'             | /mnt/fast
            """)
    void aClaimBindsToTheSmallestVolumeThatFits(String fields, Path path) throws IOException {
        DeclaredStorage declared = declared(
                claim("data", fields),
                volume("small", "1Gi", ""),
                volume("large", "9Gi", ""),
                volume("medium", "3Gi", ""),
                volume("fast", "9Gi", "storageClassName: fast,"),
                volume("kept", "2Gi", "claimRef: {name: other, namespace: default},"));

        assertThat(dataOf(DATA, declared)).isEqualTo(path);
    }

    @Test
    void aVolumeGoesToOneClaimAndTheNextWaits() throws IOException {
        DeclaredStorage declared = declared(
                claim("data", "storageClassName: fast,"),
                claim("more", "storageClassName: fast,"),
                volume("fast", "9Gi", "storageClassName: fast,"));
        dataOf(DATA, declared);

        assertThatThrownBy(() -> dataOf(new NamespacedName("default", "more"), declared))
                .hasMessageContaining("is not bound");
    }

    @Test
    void aClaimIsNotBoundOnAGuess() throws IOException {
        DeclaredStorage declared =
                declared(claim("data", "storageClassName: fast,"), volume("fast", "9Gi", "storageClassName: fast,"));
        assertThatThrownBy(() -> dataOf(DATA, new DeclaredStorage(declared.claims(), Map.of(), List.of(), false)))
                .hasMessageContaining("cannot be read");

        dataOf(DATA, declared);
        Files.writeString(folder.resolve("volumes/default/data/claim.json"), "{");

        assertThatThrownBy(() -> dataOf(DATA, declared)).hasMessageContaining("cglet delete pvc data");
    }

    @Test
    void whatCannotBeHonouredIsNamedAndANameStaysInTheFolder() {
        assertThatThrownBy(() -> dataOf(DATA, declared(claim("data", "volumeMode: Block,"))))
                .hasMessageContaining("no free PersistentVolume has its");
        assertThatThrownBy(() -> store().delete(new NamespacedName("default", "..")))
                .hasMessageContaining("cannot be the name");
    }

    @Test
    void opensTheStoredSample() throws IOException {
        try (InputStream sample = getClass().getResourceAsStream("claim-1.json")) {
            Files.copy(
                    sample,
                    Files.createDirectories(folder.resolve("volumes/default/data"))
                            .resolve("claim.json"));
        }

        assertThat(dataOf(DATA, DeclaredStorage.NONE)).isEqualTo(Path.of("/mnt/disk"));
        assertThat(warnings).isEmpty();
    }
}
