package io.cglet.agent.managers.volume;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.entry;

import io.cglet.agent.base.Digests;
import io.cglet.agent.base.Folders;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.Modes;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.StoredFiles;
import io.cglet.agent.base.Threads;
import io.cglet.agent.base.plugin.PluginWatcher;
import io.cglet.agent.base.plugin.RootDir;
import io.cglet.agent.model.api.CsiDriverSpec;
import io.cglet.agent.pods.StopKind;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.metrics.MeteredVolume;
import io.cglet.agent.report.metrics.VolumeUsage;
import io.cglet.agent.runtime.ContainerEdits;
import io.cglet.agent.runtime.PodContext;
import io.cglet.agent.source.ClusterStorage;
import io.cglet.cgroupfs.mounts.Mounter;
import io.cglet.cgroupfs.quota.ProjectQuotas;
import io.cglet.cgroupfs.watch.Watcher;
import io.cglet.testing.Await;
import io.cglet.wire.Csi;
import io.cglet.wire.Csi.NodeServiceCapability.Type;
import io.cglet.wire.Csi.VolumeCapability.AccessMode.Mode;
import io.grpc.Status;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.function.Function;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The volume manager and a driver, over gRPC. */
class CsiProtocolTest {
    private static final String CLAIM = TestPods.mounting("persistentVolumeClaim: {claimName: data}");
    private static final String INFO = "csi.storage.k8s.io/";

    @TempDir
    Path folder;

    private final FakeTimers timers = new FakeTimers();
    private final FakeClusterStorage cluster = new FakeClusterStorage();
    private final List<Event> events = new CopyOnWriteArrayList<>();
    private final ExecutorService workers = Threads.pool("test", 2);
    private final Watcher watcher = Io.get(Watcher::new);
    private RootDir root;
    private FolderDriver driver;
    private PluginWatcher plugins;
    private VolumeManager volumes;

    @BeforeEach
    void startAgent() throws IOException {
        StateDir stateDir = new StateDir(folder);
        root = new RootDir(folder.resolve("k"));
        EventLog log = new EventLog(timers.clock, "node", events::add);
        Mounter mounter = new LinkMounter(stateDir);
        CsiVolumes csi = new CsiVolumes(stateDir, root, mounter, log, workers, timers, timers.clock.bootId());
        volumes = new VolumeManager(new VolumeManager.Setup(
                stateDir,
                mounter,
                new ClaimManager(stateDir, ProjectQuotas.NONE, log, workers),
                Optional.of(csi),
                log,
                workers,
                timers.clock,
                timers));
        csi.join(cluster);
        plugins =
                new PluginWatcher(root, Map.of(CsiDrivers.PLUGIN_TYPE, csi.drivers()), watcher, workers, warning -> {});
        plugins.start();
        cluster.attachedHandles.add("a");
    }

    @AfterEach
    void stop() throws Exception {
        plugins.close();
        if (driver != null) {
            driver.server().close();
        }
        watcher.close();
    }

    private void startDriver(String spec, Type... capabilities) throws Exception {
        cluster.spec = CsiDriverSpec.of(TestPods.yaml("{spec: {" + spec + "}}"));
        driver = new FolderDriver(root, folder.resolve("data"), Optional.empty(), "1.0.0", capabilities);
        Await.condition("the registration", () -> driver.server().statuses.contains(""));
    }

    private static PodContext pod(String uid, String spec, String accessMode, String volumeSpec, String csi) {
        return TestPods.inCluster(uid, spec, Map.of("data", TestPods.csi("a", accessMode, volumeSpec, csi)));
    }

    private static PodContext pod(String uid) {
        return pod(uid, CLAIM, "ReadWriteOnce", "", "");
    }

    private Path start(PodContext pod) throws IOException {
        volumes.prepare(pod, "app", false).join();
        return TestPods.hostPaths(volumes, pod).get(0);
    }

    private void release(String uid) {
        volumes.release(uid, StopKind.FINAL).join();
    }

    @Test
    void aDriverIsListedWhileItsSocketIsThere() throws Exception {
        assertThatThrownBy(() -> start(pod("p"))).hasMessageContaining("driver name folders.test not found");
        startDriver("");
        assertThat(cluster.drivers)
                .containsExactly(entry(
                        "folders.test", new ClusterStorage.DriverInfo("id-1", 7, Map.of("folders.test/rack", "r1"))));

        driver.server().close();
        Await.condition("the driver to go", () -> cluster.drivers.isEmpty());
    }

    @Test
    void aDriverOfAnotherVersionIsToldSo() throws Exception {
        driver = new FolderDriver(root, folder, Optional.empty(), "0.3.0");

        Await.until(() -> assertThat(driver.server().statuses).anyMatch(it -> it.contains("CSI 1.x")));
        assertThat(cluster.drivers).isEmpty();
    }

    @Test
    void aVolumeIsStagedOnceAtTheKubeletsPathsAndItsDataOutlivesItsPods() throws Exception {
        startDriver("", Type.STAGE_UNSTAGE_VOLUME);
        String secrets =
                "fsType: xfs, volumeAttributes: {tier: fast}, nodeStageSecretRef: {name: s, namespace: n}, nodePublishSecretRef: {name: p, namespace: n},";

        Path first = start(pod("p", CLAIM, "ReadWriteOnce", "mountOptions: [noatime],", secrets));
        var stage = driver.last(Csi.NodeStageVolumeRequest.class);
        var publish = driver.last(Csi.NodePublishVolumeRequest.class);
        Files.writeString(first.resolve("rows"), "1");

        assertThat(first).isEqualTo(folder.resolve("k/pods/p/volumes/kubernetes.io~csi/pv-a/mount"));
        assertThat(first.resolveSibling("vol_data.json")).content().contains("\"volumeHandle\":\"a\"");
        assertThat(stage.getStagingTargetPath())
                .isEqualTo(publish.getStagingTargetPath())
                .isEqualTo(
                        folder
                                + "/k/plugins/kubernetes.io/csi/folders.test/ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb/globalmount");
        assertThat(List.of(stage.getSecretsMap(), publish.getSecretsMap()))
                .containsExactly(Map.of("from", "n/s"), Map.of("from", "n/p"));
        assertThat(List.of(stage.getPublishContextMap(), publish.getPublishContextMap()))
                .containsOnly(Map.of("lun", "a"));
        assertThat(List.of(stage.getVolumeContextMap(), publish.getVolumeContextMap()))
                .containsOnly(Map.of("tier", "fast"));
        assertThat(stage.getVolumeCapability().getMount().getFsType()).isEqualTo("xfs");
        assertThat(publish.getVolumeCapability().getMount().getMountFlagsList()).containsExactly("noatime");

        assertThat(start(pod("q")).resolve("rows")).hasContent("1");
        release("p");
        assertThat(cluster.inUse).containsExactly("kubernetes.io/csi/folders.test^a");
        release("q");
        assertThat(driver.methods())
                .containsExactly(
                        "NodeStageVolume",
                        "NodePublishVolume",
                        "NodePublishVolume",
                        "NodeUnpublishVolume",
                        "NodeUnpublishVolume",
                        "NodeUnstageVolume");
        assertThat(cluster.inUse).isEmpty();
        assertThat(root.pods()).isEmptyDirectory();
        assertThat(folder.resolve("data/a/rows")).hasContent("1");
    }

    @Test
    void aContainerRestartsUnderANewAgentWithoutTheDriverOrTheCluster() throws Exception {
        startDriver("", Type.STAGE_UNSTAGE_VOLUME);
        Path path = start(pod("p"));
        driver.server().close();
        plugins.close();
        cluster.down = true;
        startAgent();

        assertThat(start(pod("p"))).isEqualTo(path);
        Files.delete(path);
        assertThatThrownBy(() -> start(pod("p"))).as("once it is unmounted").hasMessageContaining("not found");
    }

    @Test
    void anInlineVolumeGetsThePodsFactsAndTokensAgainAndAgain() throws Exception {
        PodContext pod = TestPods.inCluster(
                "p",
                "serviceAccountName: web, "
                        + TestPods.mounting(
                                "csi: {driver: folders.test, readOnly: true, nodePublishSecretRef: {name: s}}"),
                Map.of());
        startDriver("", Type.STAGE_UNSTAGE_VOLUME);
        assertThatThrownBy(() -> start(pod)).hasMessageContaining("volumeLifecycleModes");
        String spec =
                "volumeLifecycleModes: [Ephemeral], podInfoOnMount: true, requiresRepublish: true, tokenRequests: [{audience: vault}]";
        cluster.spec = CsiDriverSpec.of(TestPods.yaml("{spec: {" + spec + "}}"));

        start(pod);
        var first = driver.last(Csi.NodePublishVolumeRequest.class);
        assertThat(first.getVolumeId()).isEqualTo("csi-" + Digests.sha256("pv"));
        assertThat(first.getReadonly()).isTrue();
        assertThat(first.getVolumeContextMap())
                .isEqualTo(Map.of(
                        INFO + "pod.name",
                        "p",
                        INFO + "pod.namespace",
                        "default",
                        INFO + "pod.uid",
                        "p",
                        INFO + "serviceAccount.name",
                        "web",
                        INFO + "ephemeral",
                        "true",
                        INFO + "serviceAccount.tokens",
                        "for vault"));
        assertThat(cluster.inUse).isEmpty();

        cluster.spec = CsiDriverSpec.of(TestPods.yaml("{spec: {serviceAccountTokenInSecrets: true, " + spec + "}}"));
        Await.until(() -> {
            timers.advance(Duration.ofMinutes(1));
            assertThat(driver.last(Csi.NodePublishVolumeRequest.class).getSecretsMap())
                    .isEqualTo(Map.of("from", "default/s", INFO + "serviceAccount.tokens", "for vault"));
        });
        assertThat(driver.methods()).containsOnly("NodePublishVolume");
    }

    @ParameterizedTest
    @CsvSource({
        "ReadWriteOnceWithFSType, ReadWriteOnce, ext4, UNKNOWN, true",
        "ReadWriteOnceWithFSType, ReadWriteOnce, '', UNKNOWN, false",
        "ReadWriteOnceWithFSType, ReadWriteMany, ext4, UNKNOWN, false",
        "File, ReadWriteMany, '', UNKNOWN, true",
        "None, ReadWriteOnce, ext4, UNKNOWN, false",
        "File, ReadWriteOnce, ext4, VOLUME_MOUNT_GROUP, false"
    })
    void theFsGroupGoesByTheDriversPolicy(String policy, String mode, String fsType, Type capability, boolean isGiven)
            throws Exception {
        startDriver("fsGroupPolicy: " + policy, capability);
        String group = Files.getAttribute(folder, "unix:gid").toString();

        Path path = start(
                pod("p", "securityContext: {fsGroup: " + group + "}, " + CLAIM, mode, "", "fsType: '" + fsType + "',"));

        assertThat((Modes.of(path) & Modes.SETGID) != 0).isEqualTo(isGiven);
        assertThat(driver.last(Csi.NodePublishVolumeRequest.class)
                        .getVolumeCapability()
                        .getMount()
                        .getVolumeMountGroup())
                .isEqualTo(capability == Type.VOLUME_MOUNT_GROUP ? group : "");
    }

    @Test
    void aBlockVolumeIsADeviceOfItsOnePod() throws Exception {
        startDriver("", Type.STAGE_UNSTAGE_VOLUME, Type.SINGLE_NODE_MULTI_WRITER);
        String spec = CLAIM.replace("volumeMounts", "volumeDevices").replace("mountPath: /v", "devicePath: /dev/raw");
        Function<String, PodContext> pod = uid -> pod(uid, spec, "ReadWriteOncePod", "volumeMode: Block,", "");

        volumes.prepare(pod.apply("p"), "app", false).join();

        var capability = driver.last(Csi.NodePublishVolumeRequest.class).getVolumeCapability();
        assertThat(capability.hasBlock()).isTrue();
        assertThat(capability.getAccessMode().getMode()).isEqualTo(Mode.SINGLE_NODE_SINGLE_WRITER);
        assertThat(volumes.editsOf("p", pod.apply("p").pod(), "app").devices())
                .containsExactly(new ContainerEdits.Device(
                        folder + "/k/plugins/kubernetes.io/csi/volumeDevices/publish/pv-a/p", "/dev/raw", "mrw"));
        assertThatThrownBy(() -> start(pod.apply("q")))
                .hasMessageContaining("ReadWriteOncePod, and pod default/p has it");
        assertThatThrownBy(() -> start(pod("r", CLAIM, "ReadWriteOnce", "volumeMode: Block,", "")))
                .hasMessageContaining("is in volumeMounts");
    }

    @Test
    void aSubPathStaysInsideTheVolume() throws Exception {
        startDriver("");
        Files.createSymbolicLink(
                Files.createDirectories(folder.resolve("data/a")).resolve("out"), folder);
        Function<String, PodContext> pod =
                sub -> pod(sub, CLAIM.replace("/v}", "/v, subPath: " + sub + "}"), "ReadWriteOnce", "", "");

        assertThat(start(pod.apply("in")).toRealPath())
                .isEqualTo(folder.resolve("data/a/in").toRealPath());
        assertThatThrownBy(() -> start(pod.apply("out"))).hasMessageContaining("leads out of its volume");
    }

    @Test
    void aGrownClaimIsExpandedAndAFailureKeepsNoPodFromIt() throws Exception {
        startDriver("", Type.EXPAND_VOLUME);
        cluster.size = new ClusterStorage.ClaimSize(20, true, false);
        driver.failing.put("NodeExpandVolume", Status.OUT_OF_RANGE);

        Path path = start(pod("p", CLAIM, "ReadWriteMany", "", "nodeExpandSecretRef: {name: e, namespace: n},"));
        assertThat(cluster.expansions).containsExactly("data IN_PROGRESS 20", "data INFEASIBLE 20");

        driver.failing.clear();
        cluster.size = new ClusterStorage.ClaimSize(30, false, true);
        Await.until(() -> {
            timers.advance(Duration.ofMinutes(1));
            assertThat(path.resolve("size")).hasContent("30");
        });
        assertThat(cluster.expansions)
                .as("after another node has finished the claim")
                .hasSize(2);
        assertThat(driver.last(Csi.NodeExpandVolumeRequest.class).getSecretsMap())
                .containsEntry("from", "n/e");
    }

    @Test
    void theStatisticsAreTheDrivers() throws Exception {
        startDriver("", Type.GET_VOLUME_STATS);
        PodContext pod = pod("p");
        start(pod);

        MeteredVolume volume =
                volumes.meter("p", pod.pod(), pod.pod().mountedVolumes().get(0), true);

        assertThat(volume.plugin()).isEqualTo("kubernetes.io/csi:folders.test");
        assertThat(volume.usage().get().join().orElseThrow().bytes())
                .isEqualTo(new VolumeUsage.Amounts(1000, 700, 300));
    }

    @Test
    void whatADriverRefusedIsNotUndoneAndFilesThatItLeftStay() throws Exception {
        startDriver("");
        driver.failing.put("NodePublishVolume", Status.INVALID_ARGUMENT.withDescription("no such tier"));
        assertThatThrownBy(() -> start(pod("p")))
                .hasMessageContaining("MountVolume.SetUp failed for volume \"v\"")
                .hasMessageContaining("no such tier");
        Path left = Files.createFile(Files.createDirectory(
                        Path.of(driver.last(Csi.NodePublishVolumeRequest.class).getTargetPath()))
                .resolve("rows"));

        release("p");

        assertThat(driver.methods()).containsExactly("NodePublishVolume");
        assertThat(left).exists();
        assertThat(events).anyMatch(it -> it.message().contains("has left files"));
        assertThat(cluster.heldPods).isEmpty();
    }

    @Test
    void opensTheStoredSampleAndTearsItDownOnceTheDriverIsBack() throws Exception {
        try (InputStream sample = getClass().getResourceAsStream("csi-1.json")) {
            Files.writeString(
                    Files.createDirectories(folder.resolve("csi"))
                            .resolve(StoredFiles.nameFor("kubernetes.io/csi/folders.test^a")),
                    new String(sample.readAllBytes(), UTF_8)
                            .replace("/var/lib/kubelet", root.path().toString()));
        }
        plugins.close();
        startAgent();

        assertThat(volumes.recover()).containsExactly("p");
        release("p");
        assertThat(cluster.heldPods).containsExactly("p");
        startDriver("");

        Await.condition("the volume to be withdrawn", () -> cluster.inUse.isEmpty());
        assertThat(driver.methods()).containsExactly("NodeUnpublishVolume", "NodeUnstageVolume");
    }

    @Test
    void aVolumeStaysInUseAndIsTornDownAfterItsRecordIsLost() throws Exception {
        startDriver("", Type.STAGE_UNSTAGE_VOLUME);
        start(pod("p"));
        plugins.close();
        Folders.remove(CsiRecords.folderIn(new StateDir(folder)));

        startAgent();
        assertThat(cluster.inUse).containsExactly("kubernetes.io/csi/folders.test^a");
        assertThat(volumes.recover()).contains("p");
        release("p");

        Await.until(() -> assertThat(cluster.inUse).isEmpty());
        assertThat(driver.methods()).endsWith("NodeUnpublishVolume", "NodeUnstageVolume");
    }

    @Test
    void aMountBelowThePathKeepsAVolumeInUse() throws IOException {
        Path staging = Files.createDirectories(folder.resolve("staging"));
        Mounter mounter = new FakeMounter(Set.of(Files.createDirectory(staging.resolve("volume"))), List.of());

        assertThatThrownBy(() -> new CsiFolders(root, mounter, "node", warning -> {}).remove(staging))
                .hasMessageContaining("mounted, or a folder in it");
    }
}
