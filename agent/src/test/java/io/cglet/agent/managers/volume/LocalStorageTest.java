package io.cglet.agent.managers.volume;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.api.DeclaredStorage;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.model.manifest.ManifestReader;
import io.cglet.agent.model.manifest.Manifests;
import io.cglet.agent.pods.StopKind;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.metrics.MeteredVolume;
import io.cglet.agent.runtime.PodContext;
import io.cglet.cgroupfs.quota.ProjectQuotas;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Ephemeral volumes and NFS for pods from manifests, and mounts that hang. */
class LocalStorageTest {
    private static final String SIZE = "accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}";
    private static final String EPHEMERAL =
            TestPods.mounting("ephemeral: {volumeClaimTemplate: {spec: {" + SIZE + "}}}");

    @TempDir
    Path folder;

    private final FakeTimers timers = new FakeTimers();
    private final FakeMounter mounter = new FakeMounter(new HashSet<>(), new ArrayList<>());
    private final List<Runnable> held = new ArrayList<>();
    private boolean hangs;
    private ClaimManager claims;
    private VolumeManager volumes;
    private DeclaredStorage storage = DeclaredStorage.NONE;

    @BeforeEach
    void startAgent() throws IOException {
        StateDir stateDir = new StateDir(folder);
        EventLog events = new EventLog(timers.clock, "node", event -> {});
        claims = new ClaimManager(stateDir, ProjectQuotas.NONE, events, Runnable::run);
        Executor workers = task -> (hangs ? (Executor) held::add : (Executor) Runnable::run).execute(task);
        volumes = new VolumeManager(new VolumeManager.Setup(
                stateDir, mounter, claims, Optional.empty(), events, workers, timers.clock, timers));
        volumes.recover();
    }

    private void declare(String... documents) {
        Manifests manifests = new ManifestReader(true)
                .read("-", String.join("\n---\n", documents).getBytes(UTF_8));
        assertThat(manifests.problems()).isEmpty();
        storage = DeclaredStorage.of(List.of(), new Policies(manifests.policies()), true);
        claims.limitBy(new Policies(manifests.policies()));
    }

    private static String volume(String spec) {
        return "{apiVersion: v1, kind: PersistentVolume, metadata: {name: pv}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], "
                + spec + "}}";
    }

    private static String claim(String name) {
        return "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: " + name + "}, spec: {" + SIZE + "}}";
    }

    private Path start(String uid, String name, String spec) throws IOException {
        PodContext pod = TestPods.alone(uid, name, spec, storage);
        volumes.prepare(pod, "app", false).join();
        return TestPods.hostPaths(volumes, pod).get(0);
    }

    @Test
    void anEphemeralVolumeLastsAsLongAsItsPodAndIsNoOthers() throws IOException {
        Path rows = Files.createFile(start("a", "web", EPHEMERAL).resolve("rows"));
        volumes.release("a", StopKind.UNTIL_LATER).join();
        startAgent();

        assertThat(start("a", "web", EPHEMERAL).resolve("rows")).exists();
        assertThatThrownBy(() -> start("b", "web", EPHEMERAL)).hasMessageContaining("was not created for this pod");
        assertThatThrownBy(() -> start("c", "other", TestPods.mounting("persistentVolumeClaim: {claimName: web-v}")))
                .hasMessageContaining("another pod's ephemeral volume");
        assertThatThrownBy(() -> claims.delete(new NamespacedName("default", "web-v")))
                .hasMessageContaining("deleted with that pod");

        volumes.release("a", StopKind.FINAL).join();
        assertThat(rows).doesNotExist();
        assertThat(start("b", "web", EPHEMERAL)).isEmptyDirectory();
    }

    @Test
    void anEphemeralVolumeNeverTakesOverAClaimOfItsName() throws IOException {
        declare(claim("web-v"));
        assertThatThrownBy(() -> start("a", "web", EPHEMERAL)).hasMessageContaining("was not created for this pod");
        Path rows = Files.createFile(start("b", "db", TestPods.mounting("persistentVolumeClaim: {claimName: web-v}"))
                .resolve("rows"));
        storage = DeclaredStorage.NONE;
        assertThatThrownBy(() -> start("a", "web", EPHEMERAL)).hasMessageContaining("was not created for this pod");
        Files.writeString(folder.resolve("volumes/default/web-v/claim.json"), "{");
        assertThatThrownBy(() -> start("a", "web", EPHEMERAL)).hasMessageContaining("was not created for this pod");

        volumes.release("a", StopKind.FINAL).join();
        assertThat(rows).exists();
    }

    @Test
    void anEphemeralVolumeBindsToALocalVolumeWhoseFilesStayAndCountsAgainstAQuota() throws IOException {
        Path disk = Files.createDirectory(folder.resolve("disk")).toRealPath();
        declare(
                volume("local: {path: " + disk + "}"),
                "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {requests.storage: 1Gi}}}");

        Files.createFile(start("a", "web", EPHEMERAL).resolve("rows"));
        assertThatThrownBy(() -> start("b", "db", EPHEMERAL)).hasMessageContaining("exceeded quota: q");
        volumes.release("a", StopKind.FINAL).join();

        assertThat(disk.resolve("rows")).exists();
        assertThat(start("b", "db", EPHEMERAL)).isEqualTo(disk);
    }

    @Test
    void anExportIsMountedOnceAndAgainAfterAnEdit() throws IOException {
        declare(volume("mountOptions: [bg, nfsvers=4.2], nfs: {server: files, path: /}"), claim("data"));
        String claim = TestPods.mounting("persistentVolumeClaim: {claimName: data}");

        assertThat(start("a", "a", claim)).isEqualTo(start("a", "a", claim));
        start("b", "b", TestPods.mounting("nfs: {server: '::1', path: /srv}"));
        start("b", "b", TestPods.mounting("nfs: {server: '::1', path: /srv, readOnly: true}"));

        assertThat(mounter.mounts())
                .containsExactly("files:/ [retry=0, nfsvers=4.2]", "[::1]:/srv [retry=0]", "[::1]:/srv [retry=0, ro]");
        assertThat(mounter.mounted()).hasSize(2);
        volumes.release("a", StopKind.FINAL).join();
        volumes.release("b", StopKind.FINAL).join();
        assertThat(mounter.mounted()).isEmpty();
    }

    @Test
    void aSetUpThatHangsIsReportedAndNotBegunAgain() {
        PodContext pod = TestPods.alone("a", "a", TestPods.mounting("nfs: {server: files, path: /}"), storage);
        hangs = true;
        CompletableFuture<Void> first = volumes.prepare(pod, "app", false);
        timers.advance(Duration.ofSeconds(20));
        assertThatThrownBy(first::join).hasMessageContaining("Unable to attach or mount volumes");

        CompletableFuture<Void> second = volumes.prepare(pod, "app", false);
        held.remove(0).run();

        assertThat(second).isCompleted();
        assertThat(held).isEmpty();
        assertThat(timers.isIdle()).isTrue();
    }

    @Test
    void aMeasurementThatHangsIsNeitherWaitedForNorRepeated() throws IOException {
        String spec = TestPods.mounting("nfs: {server: files, path: /}");
        start("a", "a", spec);
        Pod pod = TestPods.alone("a", "a", spec, storage).pod();
        MeteredVolume volume = volumes.meter("a", pod, pod.mountedVolumes().get(0), true);
        assertThat(volume.usage().get().join().orElseThrow().bytes().capacity()).isPositive();

        hangs = true;
        assertThat(volume.usage().get()).isNotDone();
        assertThat(volume.usage().get().getNow(Optional.empty()))
                .as("the last figures")
                .isPresent();
        timers.advance(Duration.ofMinutes(1));
        assertThat(volume.usage().get()).isCompletedWithValue(Optional.empty());
        assertThat(held).hasSize(1);

        held.remove(0).run();
        assertThat(volume.usage().get().getNow(Optional.empty()))
                .as("those that came late")
                .isPresent();
    }
}
