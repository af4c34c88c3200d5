package io.cglet.agent.managers.volume;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import io.cglet.agent.base.DiskUse;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.Modes;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.api.Backing;
import io.cglet.agent.model.api.ConfigMap;
import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.DeclaredStorage;
import io.cglet.agent.model.api.Grants;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Secret;
import io.cglet.agent.model.config.ImageConfig;
import io.cglet.agent.pods.StopKind;
import io.cglet.agent.policy.environment.NodeFacts;
import io.cglet.agent.policy.service.ServiceNames;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.runtime.PodContext;
import io.cglet.agent.runtime.VolumeSupport;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.linux.Identity;
import io.cglet.cgroupfs.quota.ProjectQuotas;
import io.cglet.testing.ManualClock;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each call is that of a new agent, so nothing here rests on what one remembers. */
class PodVolumesTest {
    private static final String TOKEN = "projected: {sources: [{serviceAccountToken: {path: key}}]}";
    private static final String CLAIM = "persistentVolumeClaim: {claimName: data}";

    @TempDir
    Path folder;

    private final Set<Path> mounted = new HashSet<>();
    private final List<String> mounts = new ArrayList<>();
    private final List<Event> events = new ArrayList<>();
    private ConfigObjects objects;
    private Path disk;

    @BeforeEach
    void makeObjects() throws IOException {
        disk = Files.createDirectory(folder.resolve("disk"));
        Modes.set(disk, 0755);
        Modes.set(Files.createFile(disk.resolve("key")), 0400);
        ConfigMap configMap = ConfigMap.of(yaml("{metadata: {name: it}, data: {key: value}}"));
        Secret secret = Secret.of(yaml("{metadata: {name: it}, stringData: {key: value}}"));
        Grants grants = new Grants(
                Map.of("v/key", "value"),
                Map.of("data", new Backing(disk.toString(), "Directory", true)),
                Map.of(),
                Optional.empty(),
                Optional.empty());
        objects = new ConfigObjects(
                Map.of(configMap.key(), configMap), Map.of(secret.key(), secret), Map.of("a", grants, "b", grants));
    }

    @AfterEach
    void remove() throws IOException {
        new StateDir(folder).runtimeDir().remove();
    }

    private void deleteObjects() {
        objects = new ConfigObjects(Map.of(), Map.of(), Map.of("a", Grants.NONE));
    }

    private static ObjectNode yaml(String text) throws IOException {
        return (ObjectNode) new YAMLMapper().readTree(text);
    }

    private PodContext pod(String uid, String spec, boolean runsEarlierVersion) throws IOException {
        return new PodContext(
                uid,
                Pod.of(yaml("{metadata: {name: %s, uid: %s}, spec: {%s}}".formatted(uid, uid, spec))),
                "",
                CgroupPath.of("/pod"),
                Limit.UNLIMITED,
                objects,
                DeclaredStorage.NONE,
                ServiceNames.NONE,
                ImageConfig.DEFAULTS.dns(),
                new NodeFacts("node", "127.0.0.1", Map.of()),
                runsEarlierVersion);
    }

    private static String mounting(String source, String security) {
        return ("securityContext: {%s}, volumes: [{name: v, %s}],"
                        + " containers: [{name: app, volumeMounts: [{name: v, mountPath: /v}]}]")
                .formatted(security, source);
    }

    private PodVolumes volumes(String uid) {
        StateDir stateDir = new StateDir(folder);
        EventLog log = new EventLog(new ManualClock(), "node", events::add);
        ClaimManager claims = Io.get(() -> new ClaimManager(stateDir, ProjectQuotas.NONE, log, Runnable::run));
        return new PodVolumes(stateDir, uid, new FakeMounter(mounted, mounts), claims, log);
    }

    private Path start(String uid, String source, String security) throws IOException {
        return hostPaths(pod(uid, mounting(source, security), false), "app").get(0);
    }

    private List<Path> hostPaths(PodContext pod, String container) throws IOException {
        PodVolumes volumes = volumes(pod.uid());
        volumes.setUp(pod, PodVolumes.neededBy(pod.pod(), container, true), Map.of());
        return volumes.mounts(pod.pod(), pod.pod().spec().container(container).orElseThrow(), Map.of()).stream()
                .flatMap(mount -> mount.hostPath().stream())
                .toList();
    }

    /** Such as {@code 640 0:2000}. */
    private static String access(Path path) throws IOException {
        return Integer.toOctalString(Modes.of(path) & 07777) + " " + Files.getAttribute(path, "unix:uid") + ":"
                + Files.getAttribute(path, "unix:gid");
    }

    private static void assumeRoot() {
        assumeTrue(Identity.current().isRoot(), "only root can give files away");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "configMap: {name: it}",
                "secret: {secretName: it}",
                "projected: {sources: [{secret: {name: it}}]}",
                TOKEN
            })
    void aContainerRestartsWithAVolumeWhoseSourceIsGone(String source) throws IOException {
        start("a", source, "");
        deleteObjects();

        assertThat(start("a", source, "").resolve("key")).hasContent("value");
        assertThatThrownBy(() -> start("b", source, ""))
                .hasMessageContaining("MountVolume.SetUp failed for volume \"v\"");
    }

    @Test
    void thatHoldsForAVolumeOfAnEarlierReleaseAndNotForAnEditThatNamesAnotherObject() throws IOException {
        Path volume = start("a", "configMap: {name: it}", "");
        Files.delete(volume.resolveSibling("v.json"));
        deleteObjects();

        assertThat(start("a", "configMap: {name: it}", "").resolve("key")).hasContent("value");
        assertThatThrownBy(() -> start("a", "configMap: {name: other}", ""))
                .hasMessageContaining("\"other\" not found");
    }

    @Test
    void anOptionalObjectIsEmptiedWhenItIsDeletedAndNotWhenItIsUnknown() throws IOException {
        String source = "secret: {secretName: it, optional: true}";
        start("a", source, "");

        objects = ConfigObjects.NONE;
        assertThat(start("a", source, "").resolve("key")).hasContent("value");
        deleteObjects();
        assertThat(start("a", source, "").resolve("key")).doesNotExist();
    }

    @Test
    void onlyANewSandboxWaitsForTheVolumesOfOtherContainers() throws IOException {
        PodContext pod = pod(
                "a",
                mounting("configMap: {name: missing}", "").replace("[{name: app", "[{name: bare}, {name: app"),
                false);

        assertThat(hostPaths(pod, "bare")).isEmpty();
        assertThatThrownBy(() -> volumes("a").setUp(pod, PodVolumes.neededBy(pod.pod(), "bare", false), Map.of()))
                .hasMessageContaining("not found");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"secret: {secretName: it}", "configMap: {name: it}", "emptyDir: {}", "emptyDir: {medium: Memory}"
            })
    void aVolumeThatAnEditTakesAwayGoesOnceItsContainerHasEnded(String source) throws IOException {
        Path volume = start("a", source, "");

        volumes("a").refresh(pod("a", "containers: [{name: app}]", true));
        assertThat(volume).exists();
        volumes("a").refresh(pod("a", "containers: [{name: app}]", false));

        assertThat(volume.getParent()).isEmptyDirectory();
        assertThat(mounted).isEmpty();
    }

    @Test
    void anEmptyDirThatIsStillDeclaredKeepsItsData() throws IOException {
        Path file = Files.createFile(start("a", "emptyDir: {}", "").resolve("file"));

        volumes("a").refresh(pod("a", "volumes: [{name: v, emptyDir: {}}], containers: [{name: app}]", false));

        assertThat(file).exists();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "secret: {secretName: it}",
                TOKEN,
                "downwardAPI: {items: [{path: key, fieldRef: {fieldPath: metadata.name}}]}"
            })
    void whatMayBeSecretIsWrittenOnlyToATmpfs(String source) throws IOException {
        Path volume = start("a", source, "");
        assertThat(mounted).containsExactly(volume);

        volumes("a").tearDown(StopKind.UNTIL_LATER);

        assertThat(volume).isEmptyDirectory();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            runAsGroup: 5                  | {name: other}                                     | 644 0:0
            runAsUser: 1000                | {name: other}                                     | 600 1000:0
            fsGroup: 2000                  | {name: other}                                     | 640 0:2000
            runAsUser: 1000, fsGroup: 2000 | {name: other}                                     | 640 1000:2000
            runAsUser: 1000                | {name: other, securityContext: {runAsUser: 1001}} | 644 0:0
            """)
    void aTokenIsItsUsersIfAllContainersHaveTheSame(String security, String other, String expected) throws IOException {
        assumeRoot();
        PodContext pod = pod("a", mounting(TOKEN, security) + ", initContainers: [" + other + "]", false);

        assertThat(access(hostPaths(pod, "app").get(0).resolve("key"))).isEqualTo(expected);
    }

    @Test
    void fsGroupGivesAClaimTheKubeletsModesAndFollowsNoLink() throws IOException {
        assumeRoot();
        Path outside = Files.createFile(folder.resolve("outside"));
        Modes.set(outside, 0600);
        Path link = Files.createSymbolicLink(disk.resolve("link"), outside);
        Modes.set(Files.createFile(disk.resolve("program")), 04700);

        start("a", CLAIM, "fsGroup: 2000");

        assertThat(access(disk)).isEqualTo("2775 0:2000");
        assertThat(access(disk.resolve("key"))).isEqualTo("660 0:2000");
        assertThat(access(disk.resolve("program"))).isEqualTo("4760 0:2000");
        assertThat(Files.getAttribute(link, "unix:gid", LinkOption.NOFOLLOW_LINKS))
                .isEqualTo(2000);
        assertThat(access(outside)).isEqualTo("600 0:0");
    }

    @Test
    void fsGroupLeavesAReadOnlyClaimAlone() throws IOException {
        assumeRoot();
        start("a", "persistentVolumeClaim: {claimName: data, readOnly: true}", "fsGroup: 2000");

        assertThat(access(disk)).isEqualTo("755 0:0");
        assertThat(access(disk.resolve("key"))).isEqualTo("400 0:0");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void fsGroupLeavesAClaimAloneWhileAnotherPodUsesIt(boolean startedByAnEarlierRelease) throws IOException {
        assumeRoot();
        if (startedByAnEarlierRelease) {
            volumes("a").refresh(pod("a", mounting(CLAIM, "fsGroup: 1000"), false));
        } else {
            start("a", CLAIM, "");
        }

        start("b", CLAIM, "fsGroup: 2000");
        assertThat(access(disk.resolve("key"))).isEqualTo("400 0:0");
        assertThat(events).map(Event::reason).containsExactly("AlreadyMountedVolume");

        volumes("a").tearDown(StopKind.FINAL);
        volumes("b").tearDown(StopKind.FINAL);
        start("b", CLAIM, "fsGroup: 2000");
        assertThat(access(disk.resolve("key"))).isEqualTo("660 0:2000");
    }

    @Test
    void aRestartChangesNoModeThatThePodHasSet() throws IOException {
        assumeRoot();
        start("a", CLAIM, "fsGroup: 2000");
        Modes.set(disk.resolve("key"), 0600);
        deleteObjects();

        assertThat(start("a", CLAIM, "fsGroup: 2000")).isEqualTo(disk.toRealPath());
        assertThat(access(disk.resolve("key"))).isEqualTo("600 0:2000");
    }

    @ParameterizedTest
    @CsvSource({
        "OnRootMismatch, 2770, 400 0:0",
        "OnRootMismatch, 770, 660 0:2000",
        "OnRootMismatch, 2750, 660 0:2000",
        "Always, 2770, 660 0:2000"
    })
    void onRootMismatchGoesByTheGroupAndModeOfTheTop(String policy, String top, String expected) throws IOException {
        assumeRoot();
        Files.setAttribute(disk, "unix:gid", 2000);
        Modes.set(disk, Integer.parseInt(top, 8));

        start("a", CLAIM, "fsGroup: 2000, fsGroupChangePolicy: " + policy);

        assertThat(access(disk.resolve("key"))).isEqualTo(expected);
    }

    @Test
    void anEmptyDirThatOutlastsItsSandboxGetsTheNewFsGroup() throws IOException {
        assumeRoot();
        Path volume = start("a", "emptyDir: {medium: Memory}", "fsGroup: 1000");
        assertThat(access(volume)).isEqualTo("2777 0:1000");
        Modes.set(Files.createFile(volume.resolve("file")), 0600);

        volumes("a").tearDown(StopKind.RESTART);
        start("a", "emptyDir: {medium: Memory}", "fsGroup: 2000");

        assertThat(access(volume.resolve("file"))).isEqualTo("660 0:2000");
    }

    @Test
    void whatAPodHasWrittenIsCountedInBlocksAndInodes() throws IOException {
        Path volume = start("a", "emptyDir: {}", "");
        byte[] megabyte = new byte[1 << 20];
        new Random(1).nextBytes(megabyte);
        Files.createLink(volume.resolve("same"), Files.write(volume.resolve("file"), megabyte));
        try (RandomAccessFile sparse =
                new RandomAccessFile(volume.resolve("sparse").toFile(), "rw")) {
            sparse.setLength(1L << 30);
        }

        Map<String, DiskUse> use = volumes("a").diskUse();

        assertThat(use.get("v").inodes()).isEqualTo(3);
        assertThat(use.get("v").bytes()).isBetween(1L << 20, 1100L << 10);
    }

    private void grant(String claimName, Backing claim) {
        Grants grants = new Grants(Map.of(), Map.of(claimName, claim), Map.of(), Optional.empty(), Optional.empty());
        objects = new ConfigObjects(Map.of(), Map.of(), Map.of("a", grants));
    }

    @Test
    void anEphemeralVolumeIsTheClaimThatIsNamedAfterItsPod() throws IOException {
        grant("a-v", new Backing(disk.toString(), "Directory", true));

        assertThat(start("a", "ephemeral: {volumeClaimTemplate: {}}", "")).isEqualTo(disk.toRealPath());
    }

    @Test
    void aLocalVolumeWithMountOptionsIsMountedOnceAndKeepsItsFiles() throws IOException {
        grant(
                "data",
                new Backing(
                        disk.toString(),
                        "Directory",
                        true,
                        Optional.of(new Backing.Mounting("ext4", List.of("noexec")))));

        Path point = start("a", CLAIM, "");
        assertThat(start("a", CLAIM, "")).isEqualTo(point);
        assertThat(mounted).containsExactly(point);
        assertThat(mounts).containsExactly(disk.toRealPath() + " [bind, noexec]");

        volumes("a").tearDown(StopKind.FINAL);
        assertThat(mounted).isEmpty();
        assertThat(disk.resolve("key")).exists();
    }

    @ParameterizedTest
    @CsvSource({
        "HugePages, 'hugepages-2Mi: 4Mi', 2097152",
        "HugePages-1Gi, 'hugepages-2Mi: 4Mi, hugepages-1Gi: 1Gi', 1073741824",
        "HugePages, 'hugepages-2Mi: 4Mi, hugepages-1Gi: 1Gi',",
        "HugePages-1Gi, 'hugepages-2Mi: 4Mi',",
        "HugePages-x, 'hugepages-2Mi: 4Mi',",
        "HugePages, '',"
    })
    void anEmptyDirOfHugePagesHasTheSizeThatThePodRequests(String medium, String requests, Long page)
            throws IOException {
        String spec = mounting("emptyDir: {medium: " + medium + "}", "")
                .replace("name: app,", "name: app, resources: {requests: {" + requests + "}},");
        PodContext pod = pod("a", spec, false);

        assertThat(VolumeSupport.refusals(pod.pod())).hasSize(page == null ? 1 : 0);
        if (page != null) {
            hostPaths(pod, "app");
            assertThat(Modes.of(hostPaths(pod, "app").get(0)) & 07777).isEqualTo(0777);
            assertThat(mounts).containsExactly("hugetlbfs " + page);
        }
    }
}
