package io.cglet.cli.policies;

import static io.cglet.cli.policies.TestPolicies.awaitFiles;
import static io.cglet.cli.policies.TestPolicies.awaitStatus;
import static io.cglet.cli.policies.TestPolicies.files;
import static io.cglet.cli.policies.TestPolicies.policy;
import static io.cglet.cli.policies.TestPolicies.send;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.server.control.ControlClient;
import io.cglet.agent.server.control.Operation;
import io.cglet.cli.Views;
import io.cglet.cli.kernel.Cgroup;
import io.cglet.cli.kernel.TestAgent;
import io.cglet.cli.kernel.TestPod;
import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import io.cglet.testing.RealKernel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** ResourcePolicies on real units and on Podman's containers. The guest has no Docker, whose layout is that of Podman with runc. */
@RealKernel
@Tag("inspect")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class PoliciesKernelTest {
    private static final String ALL = "cglet/pids: '200', cglet/io: /dev/vdb wbps=2Mi wiops=100, cglet/cpu-burst: 50%";
    private static final String RESOURCES = "requests: {cpu: 250m, memory: 16Mi}, limits: {cpu: 255m, memory: 64Mi}";
    private static final int PORT = 10_259;

    private TestAgent agent;
    private ControlClient client;

    @BeforeAll
    void start() throws Exception {
        agent = new TestAgent("readOnlyPort: " + PORT);
        client = new ControlClient(new StateDir(agent.stateDir()));
        launch();
    }

    private void launch() throws Exception {
        agent.launch(List.of(), "daemon", agent.pods().toString());
        agent.awaitOutput("cglet: ");
    }

    @AfterEach
    void removeTargets() throws Exception {
        Files.writeString(
                Files.createDirectories(Path.of("/var/tmp/keep")).resolve("policies.log"),
                agent.output(),
                StandardOpenOption.CREATE,
                StandardOpenOption.APPEND);
        agent.removeAll();
        Guest.sh("""
            systemctl stop 'lab-*'
            rm -rf /etc/systemd/system/lab-* /etc/systemd/system.control/lab-* /run/systemd/system.control/lab-*
            systemctl daemon-reload
            """);
    }

    @AfterAll
    void stop() throws Exception {
        agent.stop();
    }

    private static Map<String, String> limited() throws Exception {
        String disk = Guest.sh("cat /sys/block/vdb/dev");
        return Guest.isV2()
                ? Map.of(
                        "cpu.weight",
                        "10",
                        "cpu.max",
                        "25500 100000",
                        "cpu.max.burst",
                        "12750",
                        "memory.max",
                        "67108864",
                        "memory.low",
                        "16777216",
                        "pids.max",
                        "200",
                        "io.max",
                        disk + " rbps=max wbps=2097152 riops=max wiops=100")
                : Map.of(
                        "cpu.shares",
                        "256",
                        "cpu.cfs_quota_us",
                        "25500",
                        "cpu.cfs_burst_us",
                        "12750",
                        "memory.limit_in_bytes",
                        "67108864",
                        "pids.max",
                        "200",
                        "blkio.throttle.write_iops_device",
                        disk + " 100");
    }

    private static Cgroup service(String name, String lines) throws Exception {
        Files.writeString(
                Path.of("/etc/systemd/system", name), "[Service]\nExecStart=/bin/sleep 9999\n" + lines + "\n");
        Guest.sh("systemctl daemon-reload; systemctl start \"$1\"", name);
        return new Cgroup(Path.of("/system.slice", name));
    }

    private static String show(String unit, String property) throws Exception {
        return Guest.sh("systemctl show --value -p \"$2\" \"$1\"", unit, property);
    }

    private static String dropIns() throws Exception {
        return Guest.sh("grep -rs '' /run/systemd/system.control /run/systemd/transient | grep '/lab-.*\\.d/' | sort");
    }

    @Test
    void aServiceIsLimitedThroughSystemdAndGetsAllItsOwnValuesBack() throws Exception {
        String name = "lab-db\\x2d1.service";
        Cgroup db = service(name, "MemoryMax=40%\nCPUQuota=30%\nTasksMax=nonsense");
        Guest.sh("systemctl set-property --runtime \"$1\" TasksMax=99", name);
        Map<String, String> before = files(db);
        String dropIns = dropIns();

        String policy = policy("db", ALL, "unit: 'lab-db*'", RESOURCES);
        send(client, Operation.APPLY, policy);
        awaitStatus(client, "db", "Ready");
        assertThat(files(db)).containsAllEntriesOf(limited());
        assertThat(show(name, "MemoryMax")).isEqualTo("67108864");

        // With the agent stopped, only systemd can be keeping them.
        agent.signal("STOP");
        try {
            Guest.sh("systemctl daemon-reload; systemctl cat \"$1\"", name);
            assertThat(files(db)).containsAllEntriesOf(limited());
            Guest.sh("systemctl restart \"$1\"", name);
            assertThat(files(db)).containsEntry("pids.max", "200").containsEntry(Cgroup.memoryLimitFile(), "67108864");
        } finally {
            agent.signal("CONT");
        }
        awaitFiles(db, limited());
        Await.condition("a repair to be reported", () -> {
            db.write("pids.max", "7");
            awaitFiles(db, limited());
            return !agent.events("db", "DriftRepaired").isEmpty();
        });
        assertThat(Guest.get(PORT, "/metrics")).contains("cglet_policy_ready{namespace=\"default\",policy=\"db\"} 1");
        assertThat(Guest.sh(
                        "\"$1\" explain --interval 100ms --state-dir \"$2\" \"$3\"",
                        Guest.cglet(),
                        agent.stateDir(),
                        name))
                .containsPattern("memory limit +set by +ResourcePolicy default/db")
                .doesNotContain("differs");

        send(client, Operation.DELETE, policy);
        awaitFiles(db, before);
        assertThat(dropIns()).isEqualTo(dropIns);
        assertThat(show(name, "NeedDaemonReload")).isEqualTo("no");
    }

    @Test
    void anAdministratorsValuesWaitAndAreRestoredAfterACrashEvenToAStoppedUnit() throws Exception {
        Cgroup live = service("lab-live.service", "");
        Cgroup idle = service("lab-idle.service", "MemoryMax=200M");
        Map<String, String> idleBefore = files(idle);
        agent.write("all", policy("all", ALL, "unit: 'lab-*'", RESOURCES));
        awaitStatus(client, "all", "Ready");
        Guest.sh("systemd-run -q --unit lab-later -p TasksMax=55 sleep 9999");
        Cgroup later = new Cgroup(Path.of("/system.slice/lab-later.service"));
        awaitFiles(later, limited());

        Guest.sh("systemctl set-property lab-live MemoryMax=300M; systemctl stop lab-idle");
        Await.condition(
                "systemd to have the policy's limit again",
                () -> show("lab-live", "MemoryMax").equals("67108864")
                        && dropIns().contains("zzz-cglet.conf")
                        && !dropIns().contains(".cglet:"));
        agent.signal("KILL");
        agent.awaitExit();
        Guest.sh("systemctl daemon-reload");
        assertThat(files(live)).containsAllEntriesOf(limited());

        Files.delete(agent.pods().resolve("all.json"));
        launch();
        Await.condition("the records to go", () -> Files.notExists(new StateDir(agent.stateDir()).targets()));
        assertThat(dropIns()).isEmpty();
        Guest.sh("systemctl start lab-idle");
        assertThat(files(idle)).isEqualTo(idleBefore);
        Map<String, String> expected = new TreeMap<>(idleBefore);
        expected.put(Cgroup.memoryLimitFile(), Long.toString(300 << 20));
        assertThat(files(live)).isEqualTo(expected);
        assertThat(files(later)).containsEntry("pids.max", "55");
        assertThat(show("lab-later", "MemoryMax")).isEqualTo("infinity");
    }

    @Test
    void aLowerMemoryLimitWaitsAndKillsNothing() throws Exception {
        Cgroup hog =
                service("lab-hog.service", "ExecStartPost=/bin/dd if=/dev/zero of=/dev/shm/lab-fill bs=1M count=48");
        String pid = show("lab-hog", "MainPID");
        String policy = policy("hog", "", "unit: lab-hog", "limits: {memory: 16Mi}");
        send(client, Operation.APPLY, policy);
        awaitStatus(client, "hog", "MemoryInUse");
        Guest.sh("systemctl daemon-reload; rm /dev/shm/lab-fill");
        awaitStatus(client, "hog", "Ready");
        assertThat(hog.read(Cgroup.memoryLimitFile())).isEqualTo("16777216");
        assertThat(show("lab-hog", "MemoryMax")).isEqualTo("16777216");
        assertThat(show("lab-hog", "MainPID")).isEqualTo(pid);
        send(client, Operation.DELETE, policy);
    }

    @Test
    void aWildcardReachesNeitherPid1NorTheAgent() throws Exception {
        String policy = policy("scopes", "cglet/pids: '4000'", "unit: '*.scope'", "");
        send(client, Operation.APPLY, policy);
        assertThat(awaitStatus(client, "scopes", "TargetRefused").findValuesAsText("message"))
                .contains("PID 1 runs in it");
        assertThat(show("init.scope", "TasksMax")).isNotEqualTo("4000");
        send(client, Operation.DELETE, policy);
    }

    @ParameterizedTest
    @ValueSource(strings = {"crun", "runc"})
    void aContainerThatStartsLaterIsLimitedAndGetsItsOwnLimitsBack(String runtime) throws Exception {
        String policy = policy("ci", ALL, "container: 'ci-*'", RESOURCES);
        send(client, Operation.APPLY, policy);
        awaitStatus(client, "ci", "NoMatch");
        String run =
                "podman --runtime $1 run -q -d --name $2 --network none --memory 24m --cpus 0.1 --pids-limit 77 --device-write-bps /dev/vdb:9mb oci-archive:/opt/images/busybox.tar sleep 9999";
        try {
            List<Cgroup> cgroups = new ArrayList<>();
            for (String name : List.of("ci-1", "other")) {
                Guest.sh(run, runtime, name);
                cgroups.add(Cgroup.of(Long.parseLong(Guest.sh("podman inspect -f '{{.State.Pid}}' $1", name))));
            }
            awaitStatus(client, "ci", "Ready");
            Guest.sh("systemctl daemon-reload");
            awaitFiles(cgroups.get(0), limited());
            assertThat(files(cgroups.get(1))).containsEntry("pids.max", "77");

            send(client, Operation.DELETE, policy);
            assertThat(files(cgroups.get(0))).isEqualTo(files(cgroups.get(1)));
            assertThat(files(cgroups.get(0).parent()))
                    .isEqualTo(files(cgroups.get(1).parent()));
            assertThat(Guest.sh("grep -rls cglet /run/systemd/transient/libpod* || true"))
                    .isEmpty();
        } finally {
            Guest.sh("podman rm -f -t 0 -i ci-1 other");
        }
    }

    @Test
    void unitsAreAdjustedAndNoThrottleOutlivesTheAgent() throws Exception {
        assumeTrue(Guest.isV2());
        Path go = agent.folder().resolve("go");
        Path grow = Files.writeString(agent.folder().resolve("grow.py"), """
            import mmap, os, sys, time
            while not os.path.exists(sys.argv[1]): time.sleep(0.5)
            held = [mmap.mmap(-1, 2 << 20, flags=mmap.MAP_PRIVATE | mmap.MAP_POPULATE) for _ in range(50)]
            os.remove(sys.argv[1])
            time.sleep(9999)
            """);
        agent.write(
                "adjusted",
                String.join(
                        "---\n",
                        policy(
                                "grow",
                                "cglet/memory-ceiling: 256Mi, cglet/startup-cpu: 900m for=1h",
                                "unit: lab-grow",
                                "limits: {cpu: 100m, memory: 48Mi}"),
                        policy("server", "cglet/protect: cpu", "unit: lab-server", "requests: {cpu: 100m}"),
                        policy("hog", "cglet/pids: '50'", "unit: lab-hog", "")));
        Cgroup growing = new Cgroup(Path.of("/system.slice/lab-grow.service"));
        Cgroup hog = new Cgroup(Path.of("/system.slice/lab-hog.service"));
        Guest.sh("systemd-run --unit lab-grow python3 -S $1 $2", grow, go);
        awaitFiles(growing, Map.of("memory.high", Integer.toString(42 << 20), "cpu.max", "90000 100000"));
        awaitStatus(client, "grow", "Ready");

        Files.createFile(go);
        Await.condition("it to have grown", () -> Files.notExists(go));
        Guest.sh("systemctl daemon-reload; systemctl is-active lab-grow");
        assertThat(Views.of(agent.stateDir()).text("explain", "lab-grow.service"))
                .contains("cglet/memory-ceiling sets");

        Guest.sh("for unit in server hog; do systemd-run --unit lab-$unit sh -c \"$1\"; done", TestPod.BUSY);
        Await.value(
                "a hold",
                Await.PATIENCE,
                Duration.ofMillis(200),
                () -> files(hog).get("cpu.max"),
                it -> !it.startsWith("max"));
        agent.signal("KILL");
        agent.awaitExit();
        try {
            awaitFiles(hog, Map.of("cpu.max", "max 100000", "cpu.weight", "100"));
            Guest.sh("systemctl daemon-reload; systemctl is-active lab-grow");
            assertThat(List.of(hog.read("cpu.max"), growing.read("memory.high")))
                    .containsExactly("max 100000", "max");
        } finally {
            Guest.sh("systemctl stop lab-server lab-hog");
            launch();
        }
    }
}
