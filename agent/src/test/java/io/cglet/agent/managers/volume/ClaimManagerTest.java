package io.cglet.agent.managers.volume;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.api.DeclaredStorage;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.model.manifest.ManifestReader;
import io.cglet.agent.model.manifest.Manifests;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.status.ClaimJson;
import io.cglet.cgroupfs.quota.Enforcement;
import io.cglet.cgroupfs.quota.QuotaFolder;
import io.cglet.testing.ManualClock;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The sizes of claims, with a real state folder and fake quotas. */
class ClaimManagerTest {
    private static final NamespacedName DATA = new NamespacedName("default", "data");
    private static final long GI = 1L << 30;

    private final FakeProjectQuotas kernel = new FakeProjectQuotas();
    private final List<Event> events = new ArrayList<>();
    private ClaimManager claims;

    @TempDir
    Path folder;

    @BeforeEach
    void restart() throws IOException {
        EventLog log = new EventLog(new ManualClock(), "node", events::add);
        claims = new ClaimManager(new StateDir(folder), kernel, log, Runnable::run);
    }

    private static DeclaredStorage requesting(String size, String... others) {
        String claim =
                "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: %s}}}}\n---\n";
        Manifests manifests = new ManifestReader(true)
                .read("-", (claim.formatted(size) + String.join("\n---\n", others)).getBytes(UTF_8));
        assertThat(manifests.problems()).isEmpty();
        return DeclaredStorage.of(List.of(), new Policies(manifests.policies()), true);
    }

    private Path mount(DeclaredStorage declared) throws IOException {
        claims.follow(declared);
        return Path.of(claims.bind(DATA, declared).path());
    }

    private ClaimJson.Binding shown() throws IOException {
        return claims.bindingOf(claims.bound().get(0), true).orElseThrow();
    }

    @Test
    void theLimitFollowsTheRequestOutlivesItsManifestAndGoesWithTheClaim() throws IOException {
        int project = kernel.projectOf(mount(requesting("1Gi")));
        assertThat(kernel.limits).isEqualTo(Map.of(project, GI));
        assertThat(shown().enforcement()).isEqualTo(Enforcement.ALL);
        assertThat(shown().usedBytes()).hasValue(FakeProjectQuotas.USED_BYTES);

        claims.follow(requesting("3Gi"));
        assertThat(kernel.limits).isEqualTo(Map.of(project, 3 * GI));

        kernel.limits.clear();
        restart();
        claims.follow(DeclaredStorage.NONE);
        assertThat(kernel.limits).isEqualTo(Map.of(project, 3 * GI));
        assertThat(kernel.joins).isOne();

        claims.delete(DATA);
        claims.removeDeleted(DATA);
        assertThat(kernel.limits).isEmpty();
        assertThat(claims.bound()).isEmpty();
        assertThat(events).isEmpty();
    }

    @Test
    void aPodThatBeganToStartBeforeAnEditGetsTheNewSize() throws IOException {
        claims.follow(requesting("2Gi"));
        claims.bind(DATA, requesting("1Gi"));

        assertThat(kernel.limits.values()).containsExactly(2 * GI);
    }

    @Test
    void theKernelIsAskedNothingWithoutAClaimInUseOrAChangeOfOne() throws IOException {
        claims.follow(requesting("1Gi"));
        assertThat(kernel.lookUps).isZero();

        mount(requesting("1Gi"));
        kernel.lookUps = 0;
        claims.follow(requesting("1Gi"));
        assertThat(kernel.lookUps).isZero();
    }

    @Test
    void aTakeoverThatWasCutShortIsNotEnforcedUntilItIsFinished() throws IOException {
        kernel.accounts = false;
        Path data = mount(requesting("1Gi"));
        assertThat(shown().enforcement()).isEqualTo(Enforcement.NONE);

        kernel.accounts = true;
        kernel.cutsJoinShort = true;
        restart();
        assertThat(mount(requesting("1Gi"))).isEqualTo(data);
        int project = kernel.projectOf(data);
        assertThat(events).isNotEmpty().allMatch(event -> event.reason().equals("VolumeResizeFailed"));
        assertThat(shown().enforcement()).isEqualTo(Enforcement.NONE);
        assertThat(shown().usedBytes().orElseThrow()).isLessThan(FakeProjectQuotas.USED_BYTES);

        kernel.cutsJoinShort = false;
        claims.follow(requesting("1Gi"));
        assertThat(kernel.limits).isEqualTo(Map.of(project, GI));
        assertThat(shown().enforcement()).isEqualTo(Enforcement.ALL);
    }

    @Test
    void whatIsShownIsWhatTheKernelSays() throws IOException {
        int project = kernel.projectOf(mount(requesting("1Gi")));
        kernel.enforcement = Enforcement.NONE;
        assertThat(shown().enforcement()).isEqualTo(Enforcement.NONE);
        assertThat(shown().usedBytes()).hasValue(FakeProjectQuotas.USED_BYTES);

        kernel.enforcement = Enforcement.ALL;
        kernel.limits.put(project, 2 * GI);
        assertThat(shown().enforcement()).isEqualTo(Enforcement.NONE);

        mount(requesting("1Gi"));
        assertThat(shown().enforcement()).isEqualTo(Enforcement.ALL);
    }

    @Test
    void anIdThatIsTakenIsPassedOver() throws IOException {
        kernel.collisions = 3;

        assertThat(kernel.projectOf(mount(requesting("1Gi")))).isPositive().isNotIn(kernel.takenIds);
        assertThat(kernel.takenIds).hasSize(3);
    }

    @Test
    void aFolderInAnothersProjectIsLeftAlone() throws IOException {
        Path data = mount(requesting("1Gi"));
        kernel.setProject(data, 42);
        kernel.limits.put(42, GI);
        assertThat(shown().enforcement()).isEqualTo(Enforcement.NONE);

        mount(requesting("2Gi"));
        assertThat(kernel.projectOf(data)).isEqualTo(42);
        claims.delete(DATA);
        claims.removeDeleted(DATA);

        assertThat(kernel.limits).containsEntry(42, GI);
    }

    @Test
    void aStateFolderFromABackupDoesNotTakeTheIdThatItsRecordNames() throws IOException {
        Path data = mount(requesting("1Gi"));
        int nowAnothers = kernel.projectOf(data);
        kernel.takenIds.add(nowAnothers);
        kernel.setProject(data, QuotaFolder.NO_PROJECT);

        restart();
        claims.follow(requesting("2Gi"));

        assertThat(kernel.limits).isEqualTo(Map.of(nowAnothers, GI, kernel.projectOf(data), 2 * GI));
    }

    @Test
    void aPersistentVolumeGetsNoProject() throws IOException {
        Path disk = Files.createDirectory(folder.resolve("disk"));
        String volume =
                "{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 9Gi}, local: {path: %s}}}";

        assertThat(mount(requesting("1Gi", volume.formatted(disk)))).isEqualTo(disk);
        assertThat(shown().enforcement()).isEqualTo(Enforcement.NONE);
        assertThat(kernel.lookUps).isZero();
    }

    @Test
    void opensTheStoredSample() throws IOException {
        kernel.accounts = false;
        Path data = mount(requesting("1Gi"));
        try (InputStream sample = getClass().getResourceAsStream("project-1.json")) {
            Files.copy(sample, data.resolveSibling("project.json"));
        }
        kernel.accounts = true;
        kernel.setProject(data, 1_500_000_000);

        mount(requesting("1Gi"));

        assertThat(kernel.limits).isEqualTo(Map.of(1_500_000_000, GI));
        assertThat(kernel.joins).isZero();
    }
}
