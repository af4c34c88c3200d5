package io.cglet.agent.app.policies;

import static io.cglet.agent.app.policies.PolicyNode.MI;
import static io.cglet.agent.app.policies.PolicyNode.SYSTEM;
import static io.cglet.agent.app.policies.PolicyNode.policy;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.StoredFiles;
import io.cglet.agent.inspect.Diagnosis;
import io.cglet.agent.inspect.Explainer;
import io.cglet.agent.inspect.Explanation;
import io.cglet.agent.inspect.Host;
import io.cglet.agent.inspect.Target;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.targets.PolicyView;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupTarget;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.machine.Machine;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Policies for systemd's units, and for containers. */
class UnitPoliciesTest {
    private static final String DB = policy(
            "db",
            "cglet/pids: '200', cglet/io: /dev/vdb wbps=2Mi, cglet/cpu-burst: 50%",
            "unit: 'db*'",
            "requests: {cpu: 500m, memory: 32Mi}, limits: {cpu: 2, memory: 64Mi}");
    private static final String MEMORY = policy("db", "", "unit: db.service", "limits: {memory: 64Mi}");

    @TempDir
    Path root;

    private PolicyNode node;

    @BeforeEach
    void boot() throws IOException {
        node = new PolicyNode(root, CgroupVersion.V2);
    }

    @ParameterizedTest
    @EnumSource
    void valuesHoldThroughReloadsRestartsAndDriftAndThenGoWithoutATrace(CgroupVersion version) throws IOException {
        node = new PolicyNode(root, version);
        CgroupPath db =
                node.service("db\\x2d1.service", "MemoryMax=512M", "CPUQuota=30%", "IOReadIOPSMax=/dev/block/8:0 77");
        node.systemd.setProperty(db.name(), true, List.of("TasksMax=99"));
        Map<String, String> before = node.files(db);
        Map<Path, String> dropIns = node.systemd.runtimeFiles();

        node.want(DB);
        Map<String, String> limited = node.files(db);
        assertThat(limited)
                .containsEntry("pids.max", "200")
                .containsAllEntriesOf(
                        version == CgroupVersion.V2
                                ? Map.of(
                                        "cpu.weight",
                                        "20",
                                        "cpu.max",
                                        "200000 100000",
                                        "cpu.max.burst",
                                        "100000",
                                        "memory.max",
                                        "67108864",
                                        "memory.low",
                                        "33554432",
                                        "io.max",
                                        "254:16 rbps=max wbps=2097152 riops=max wiops=max")
                                : Map.of(
                                        "cpu.shares",
                                        "512",
                                        "cpu.cfs_quota_us",
                                        "200000",
                                        "cpu.cfs_burst_us",
                                        "100000",
                                        "memory.limit_in_bytes",
                                        "67108864",
                                        "blkio.throttle.write_bps_device",
                                        "254:16 2097152"));
        assertThat(node.status("db")).isEqualTo("Ready");
        assertThat(node.systemd.reloads).isZero();

        node.systemd.reload();
        assertThat(node.files(db)).as("before the agent can act").isEqualTo(limited);
        node.systemd.stop(db.name());
        node.advanceSeconds(60);
        node.systemd.start(db.name());
        assertThat(node.read(db, "pids.max")).as("before the agent can act").isEqualTo("200");
        node.announce(db);
        assertThat(node.files(db)).isEqualTo(limited);
        assertThat(node.events.all()).noneMatch(Event::warning);

        node.kernel.write(db, "pids.max", "5");
        node.settle();
        assertThat(node.files(db)).isEqualTo(limited);
        assertThat(node.manager.views().get(0).driftRepairs()).isOne();

        node.want();
        assertThat(node.files(db)).isEqualTo(before);
        assertThat(node.systemd.runtimeFiles()).isEqualTo(dropIns);
        assertThat(node.stateDir.targets()).doesNotExist();
        assertThat(node.isIdle()).isTrue();
    }

    @Test
    void aPolicyWritesOnlyWhatItNamesAndGivesBackWhatAnEditDrops() throws IOException {
        CgroupPath db = node.service("db.service", "CPUQuota=30%");
        Map<String, String> expected = new HashMap<>(node.files(db));
        node.want(DB);
        node.want(MEMORY);
        expected.put("memory.max", "67108864");
        assertThat(node.files(db)).isEqualTo(expected);
    }

    @ParameterizedTest
    @ValueSource(strings = {"runtime", "persistent", "edit"})
    void whatAnAdministratorSetsMeanwhileWaitsForThePolicyToGo(String how) throws IOException {
        CgroupPath db = node.service("db.service", "MemoryMax=512M");
        node.want(MEMORY);
        if (how.equals("edit")) {
            node.systemd.edit(db.name(), "MemoryMax=300M");
        } else {
            node.systemd.setProperty(db.name(), how.equals("runtime"), List.of("MemoryMax=300M"));
        }
        node.settle();
        node.systemd.reload();
        assertThat(node.read(db, "memory.max")).as("before the agent can act").isEqualTo("67108864");
        node.want();
        assertThat(node.read(db, "memory.max")).isEqualTo(Long.toString(300 * MI));
        assertThat(node.systemd.runtimeFiles().values()).noneMatch(text -> text.contains("cglet"));
    }

    @Test
    void systemdEnablesAControllerThatIsMissing() throws IOException {
        node.service("db.service");
        node.kernel.write(SYSTEM, "cgroup.subtree_control", "-io");
        node.want(policy("db", "cglet/io: /dev/vdb riops=9", "unit: db", ""));
        assertThat(node.status("db")).isEqualTo("Ready");
        assertThat(node.messages("PolicyApplied"))
                .containsExactly(
                        "For unit db.service, changed io.max from \"\" to \"254:16 rbps=max wbps=max riops=9 wiops=max\"");
    }

    @Test
    void aPropertyThatTheKernelRefusedToSystemdIsOverriddenToo() throws IOException {
        node = new PolicyNode(root, CgroupVersion.V1);
        CgroupPath db = node.service("db.service");
        node.want(MEMORY);
        // It is above the limit on memory and swap together, so no file changes.
        node.systemd.setProperty(db.name(), false, List.of("MemoryMax=300M"));
        node.advanceSeconds(10);
        node.systemd.stop(db.name());
        node.systemd.start(db.name());
        assertThat(node.read(db, "memory.limit_in_bytes"))
                .as("before the agent can act")
                .isEqualTo("67108864");
    }

    @Test
    void aUnitThatIsStoppedAtTheRemovalStartsWithItsOwnValues() throws IOException {
        CgroupPath db = node.service("db.service", "MemoryMax=512M");
        Map<String, String> before = node.files(db);
        node.want(DB);
        node.systemd.stop(db.name());
        node.advanceSeconds(10);
        assertThat(node.manager.views().get(0).targets())
                .singleElement()
                .extracting(PolicyView.TargetView::state)
                .isEqualTo(PolicyView.State.STOPPED);
        node.wantLater();
        node.restartAgent();
        assertThat(node.systemd.runtimeFiles()).isEmpty();
        node.systemd.start(db.name());
        assertThat(node.files(db)).isEqualTo(before);
    }

    @Test
    void onlySoManyEndedInstancesKeepTheirDropIns() throws IOException {
        node.want(policy("each", "cglet/pids: '9'", "unit: 'conn@*'", ""));
        for (int i = 0; i < 103; i++) {
            node.systemd.add(SYSTEM.child("conn@" + i + ".service"), false);
        }
        node.advanceSeconds(10);
        for (int i = 0; i < 103; i++) {
            node.systemd.stop("conn@" + i + ".service");
        }
        node.advanceSeconds(10);
        assertThat(node.systemd.runtimeFiles()).hasSize(100);
        assertThat(node.systemd.reloads).isZero();
    }

    @Test
    void neitherAPolicyNorItsRemovalLowersMemoryBelowWhatIsUsed() throws IOException {
        CgroupPath db = node.service("db.service", "MemoryMax=128M");
        node.kernel.setMemoryUse(db, new Bytes(100 * MI), Bytes.ZERO);
        node.want(DB);
        node.systemd.reload();
        assertThat(node.status("db")).startsWith("MemoryInUse: db.service");
        assertThat(node.files(db))
                .containsEntry("memory.max", Long.toString(128 * MI))
                .containsEntry("pids.max", "200");
        node.kernel.setMemoryUse(db, new Bytes(10 * MI), new Bytes(90 * MI));
        node.advanceSeconds(2);
        node.systemd.reload();
        assertThat(node.read(db, "memory.max")).isEqualTo(Long.toString(64 * MI));

        node.want(DB.replace("64Mi", "1Gi"));
        node.kernel.setMemoryUse(db, new Bytes(500 * MI), Bytes.ZERO);
        node.want();
        node.advanceSeconds(10);
        assertThat(node.files(db))
                .containsEntry("memory.max", Long.toString(1024 * MI))
                .containsEntry("pids.max", FakeSystemd.DEFAULT_TASKS);
        assertThat(node.messages("FailedRestore")).singleElement().asString().contains("128Mi");
        node.kernel.setMemoryUse(db, new Bytes(MI), Bytes.ZERO);
        node.advanceSeconds(10);
        assertThat(node.read(db, "memory.max")).isEqualTo(Long.toString(128 * MI));
        assertThat(node.systemd.killed).isEmpty();
    }

    @Test
    void aWildcardSparesWhatTheMachineNeedsAndNothingSelectsTheAgent() throws IOException {
        List<CgroupPath> spared = new ArrayList<>();
        for (String path : List.of(
                "/system.slice/ssh.service",
                "/system.slice/agent.service",
                "/user.slice/user-0.slice/session-1.scope",
                "/cglet.slice/cglet-pods.scope",
                "/kubepods.slice/kubepods-burstable.slice")) {
            node.systemd.add(CgroupPath.of(path), false);
            spared.addAll(List.of(CgroupPath.of(path), CgroupPath.of(path).parent()));
        }
        node.kernel.cgroups().attach(SYSTEM.child("agent.service"), node.ownPid);
        CgroupPath db = node.service("db.service");
        List<Map<String, String>> before = spared.stream().map(node::files).toList();
        String pids = "cglet/pids: '7'";
        node.want(
                policy("all", pids, "unit: '*'", ""),
                policy("slices", pids, "unit: '*.slice'", ""),
                policy("scopes", pids, "unit: '*.scope'", ""),
                policy("above", pids, "unit: system.slice", ""));
        assertThat(spared.stream().map(node::files)).isEqualTo(before);
        assertThat(node.read(db, "pids.max")).isEqualTo("7");
        assertThat(node.status("all")).isEqualTo("Ready");
        assertThat(node.status("above")).isEqualTo("TargetRefused: system.slice: cglet itself runs in it");
        assertThat(node.messages("TargetRefused"))
                .anyMatch(it -> it.startsWith("ssh.service") && it.contains("\"ssh\""));

        node.want(policy("ssh", pids, "unit: 'ssh*'", ""));
        assertThat(node.read(SYSTEM.child("ssh.service"), "pids.max")).isEqualTo("7");
    }

    @Test
    void aConflictAndALackOfTargetsAreReported() throws IOException {
        CgroupPath db = node.service("db.service");
        String wide = policy("a-wide", "cglet/pids: '7'", "unit: 'd?.service'", "");
        node.want(wide, MEMORY, policy("typo", "", "container: 'bd*'", "limits: {cpu: 1}"));
        node.advanceSeconds(120);
        assertThat(node.files(db))
                .containsEntry("pids.max", FakeSystemd.DEFAULT_TASKS)
                .containsEntry("memory.max", "67108864");
        assertThat(node.status("a-wide")).startsWith("Conflict: db.service: ResourcePolicy default/db");
        assertThat(node.status("typo")).isEqualTo("NoMatch: nothing that runs here matches container bd*");
        assertThat(node.events.all())
                .filteredOn(Event::warning)
                .map(it -> it.reason() + it.count())
                .containsExactly("PolicyConflict1", "NoMatch1");
        node.want(wide);
        assertThat(node.files(db)).containsEntry("pids.max", "7").containsEntry("memory.max", "max");
    }

    @Test
    void aMissingDiskOrASilentSystemdIsReportedAndLosesNothing() throws IOException {
        CgroupPath db = node.service("db.service");
        node.want(DB);
        node.want(DB.replace("/dev/vdb", "/dev/nope"));
        assertThat(node.status("db"))
                .isEqualTo("Failed: db.service: cglet/io is not in force: /dev/nope does not exist");
        assertThat(node.read(db, "io.max")).contains("wbps=2097152");
        node.systemd.answers = false;
        node.want(DB.replace("'200'", "'300'"));
        assertThat(node.status("db")).contains("systemctl failed");
        node.want();
        node.advanceSeconds(10);
        assertThat(node.messages("FailedRestore")).isNotEmpty();
        node.systemd.answers = true;
        node.advanceSeconds(10);
        assertThat(node.files(db))
                .containsEntry("pids.max", FakeSystemd.DEFAULT_TASKS)
                .containsEntry("io.max", "");
    }

    @Test
    void aPolicyThatMayBeInAnUnreadableFileStays() throws IOException {
        CgroupPath db = node.service("db.service");
        node.want(MEMORY);
        node.complete = false;
        node.wantLater();
        node.restartAgent();
        assertThat(node.read(db, "memory.max")).isEqualTo("67108864");
        node.complete = true;
        node.want();
        assertThat(node.read(db, "memory.max")).isEqualTo("max");
    }

    @Test
    void nothingIsWrittenUnlessTheOriginalIsOnRecord() throws IOException {
        CgroupPath db = node.service("db.service");
        Files.createFile(node.stateDir.targets());
        node.want(MEMORY);
        assertThat(node.read(db, "memory.max")).isEqualTo("max");
        assertThat(node.status("db")).startsWith("Failed");
    }

    @ParameterizedTest
    @EnumSource
    void aContainerIsTakenOnceItsRuntimeIsDoneAndGetsItsOwnLimitsBack(CgroupVersion version) throws IOException {
        node = new PolicyNode(root, version);
        String memory = version == CgroupVersion.V2 ? "memory.max" : "memory.limit_in_bytes";
        node.want(policy("ci", "cglet/pids: '50'", "container: 'ci-*'", "limits: {memory: 96Mi}"));
        CgroupPath leaf = node.createContainer("ci-1", "a", 48 * MI);
        node.announce(leaf.parent());
        assertThat(node.status("ci")).startsWith("Pending");
        node.kernel.write(leaf, "pids.max", "1000");
        List<Map<String, String>> before = List.of(node.files(leaf.parent()), node.files(leaf));
        node.run(leaf);
        node.advance(Duration.ofMillis(100));
        node.systemd.reload();
        assertThat(List.of(leaf.parent(), leaf))
                .allSatisfy(it -> assertThat(node.files(it))
                        .containsEntry(memory, Long.toString(96 * MI))
                        .containsEntry("pids.max", "50"));
        node.kernel.write(leaf, "pids.max", "3");
        node.wantLater();
        node.restartAgent();
        assertThat(List.of(node.files(leaf.parent()), node.files(leaf))).isEqualTo(before);
        assertThat(node.systemd.reloads).as("only the test's own").isOne();
    }

    @Test
    void aRecordInTheFirstFormatIsRestoredInItsOwnBootAlone() throws IOException {
        CgroupPath box = CgroupPath.of("/docker/" + "d".repeat(64));
        node.kernel.cgroups().converge(List.of(new CgroupTarget(box, CgroupSettings.DEFAULTS)));
        for (String expected : List.of("2048", "50")) {
            node.kernel.write(box, "pids.max", "50");
            try (InputStream sample = getClass().getResourceAsStream("target-1.json")) {
                Files.copy(
                        sample,
                        Files.createDirectories(node.stateDir.targets()).resolve(StoredFiles.nameFor(box.toString())));
            }
            node.restartAgent();
            assertThat(node.read(box, "pids.max")).isEqualTo(expected);
            assertThat(node.stateDir.targets()).doesNotExist();
            node.clock.reboot();
        }
    }

    @Test
    void explainNamesThePolicyAndSeesDrift() throws IOException {
        CgroupPath db = node.service("db.service", "MemoryMax=512M");
        node.want(MEMORY);
        node.kernel.write(db, "memory.max", "max");
        Host host = new Host(node.inventory(), Machine.detect(), true);
        Explanation explanation =
                new Explainer(Target.of(host, host.inventory().identify(db)), () -> 0).finish(Instant.EPOCH);
        assertThat(explanation.sections().get(0).values())
                .filteredOn(it -> it.setting() == Setting.MEMORY_MAX)
                .singleElement()
                .satisfies(it -> {
                    assertThat(it.field()).contains("ResourcePolicy default/db");
                    assertThat(it.formula()).contains("the memory limit: 64Mi; it was 536870912");
                });
        assertThat(explanation.diagnoses())
                .map(Diagnosis::summary)
                .containsExactly("has values that differ from ResourcePolicy default/db");
    }
}
