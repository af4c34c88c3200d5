package io.cglet.agent.runtime.host;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.Threads;
import io.cglet.agent.managers.volume.ClaimManager;
import io.cglet.agent.managers.volume.LinkMounter;
import io.cglet.agent.managers.volume.TestVolumes;
import io.cglet.agent.managers.volume.VolumeManager;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.model.document.Problem;
import io.cglet.agent.model.manifest.ManifestReader;
import io.cglet.agent.model.manifest.Manifests;
import io.cglet.agent.policy.environment.Invocation;
import io.cglet.agent.policy.lifecycle.PodChanges;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.runtime.ContainerEdits;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.Launch;
import io.cglet.agent.runtime.LogQuery;
import io.cglet.agent.runtime.Run;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.linux.Identity;
import io.cglet.cgroupfs.process.Processes;
import io.cglet.cgroupfs.quota.ProjectQuotas;
import io.cglet.cgroupfs.simulated.ProcessTable;
import io.cglet.cgroupfs.simulated.SimulatedKernel;
import io.cglet.cgroupfs.time.SystemClock;
import io.cglet.cgroupfs.watch.Watcher;
import io.cglet.testing.Await;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** Real processes under real shims, in the simulated kernel's cgroups. */
abstract class HostFixture {
    static final String UID = "00000000-0000-0000-0000-000000000001";
    static final CgroupPath CGROUP = CgroupPath.of("/app");

    static final String OTHER_UID = "00000000-0000-0000-0000-000000000002";
    static final CgroupPath OTHER_CGROUP = CgroupPath.of("/other");
    static final CgroupPath SHIMS = CgroupPath.of("/shims");

    @TempDir
    Path folder;

    Watcher watcher;
    final List<String> warnings = new CopyOnWriteArrayList<>();

    Cgroups cgroups;
    Host host;
    HostRuntime runtime;
    VolumeManager volumes;
    ContainerEdits edits = ContainerEdits.NONE;
    NodeConfig.ContainerLogs logs = NodeConfig.DEFAULTS.containerLogs();

    @BeforeEach
    void openRuntime() throws IOException {
        watcher = new Watcher();
        cgroups = new SimulatedKernel(CgroupVersion.V2, ProcessTable.ofThisMachine()).cgroups();
        cgroups.create(SHIMS);
        cgroups.create(CGROUP);
        cgroups.create(OTHER_CGROUP);
        restart(HostTools.ofThisMachine());
    }

    /** Makes the runtime of a new agent. */
    void restart(HostTools tools) throws IOException {
        StateDir stateDir = new StateDir(folder);
        EventLog log = new EventLog(new SystemClock(), "node", event -> {});
        ClaimManager claims = new ClaimManager(stateDir, ProjectQuotas.NONE, log, Runnable::run);
        volumes = TestVolumes.manager(stateDir, new LinkMounter(stateDir), claims, log);
        host = new Host(
                tools,
                Identity.current(),
                new Processes(watcher),
                watcher,
                cgroups,
                SHIMS,
                new SystemClock(),
                Threads.pool("test", 2),
                folder.resolve("containers"),
                stateDir.runtimeDir(),
                volumes,
                true);
        runtime = new HostRuntime(host, false, warnings::add);
    }

    RunFiles files(int attempt) {
        return new RunFiles(host.folder().resolve(UID).resolve("app"), attempt);
    }

    @AfterEach
    void leaveNoProcess() throws IOException {
        Await.until(() -> assertThat(host.cgroups().kill(CGROUP)).isTrue());
        Await.until(() -> assertThat(host.cgroups().kill(OTHER_CGROUP)).isTrue());
        Await.until(() -> assertThat(host.cgroups().processes(host.shims())).isEmpty());
        watcher.close();
        host.runtimeDir().remove();
    }

    static Pod pod(String containerFields) {
        Manifests manifests = new ManifestReader(true)
                .read("pod.yaml", """
                apiVersion: v1
                kind: Pod
                metadata: {name: web}
                spec:
                  runtimeClassName: host
                  containers:
                  - {name: app, %s}
                """.formatted(containerFields).getBytes(UTF_8));
        assertThat(Problem.errors(manifests.problems())).isEmpty();
        return manifests.workloads().get(0).template();
    }

    CompletableFuture<Run> launch(int attempt, String fields, Map<String, String> env, String... argv) {
        return launch(UID, attempt, fields, env, argv);
    }

    CompletableFuture<Run> launch(String uid, int attempt, String fields, Map<String, String> env, String... argv) {
        return launch(uid, attempt, pod(fields), env, argv);
    }

    CompletableFuture<Run> launch(String uid, int attempt, Pod pod, Map<String, String> env, String... argv) {
        CgroupPath cgroup = uid.equals(UID) ? CGROUP : OTHER_CGROUP;
        return runtime.start(new Launch(
                new ContainerId(uid, pod.key(), "app", attempt),
                PodChanges.revision(pod, "app"),
                pod.spec(),
                pod.spec().containers().get(0),
                new Invocation(List.of(argv), List.of(), env),
                edits,
                cgroup,
                1000,
                logs,
                CgroupSettings.DEFAULTS,
                Optional.empty(),
                ids -> CompletableFuture.failedFuture(new AssertionError("it has its cgroup"))));
    }

    Run start(String script) {
        return launch(0, "", Map.of(), "sh", "-c", script).join();
    }

    String log(Run run, OptionalLong tail) throws IOException {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        runtime.copyLog(run.id(), new LogQuery(tail, Optional.empty(), false), () -> false, out);
        return out.toString(UTF_8);
    }

    String outputOf(Run run) throws IOException {
        run.watch().join();
        return log(run, OptionalLong.empty());
    }
}
