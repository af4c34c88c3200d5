package io.cglet.agent.runtime.cri;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.Threads;
import io.cglet.agent.managers.volume.ClaimManager;
import io.cglet.agent.managers.volume.TestVolumes;
import io.cglet.agent.managers.volume.VolumeManager;
import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.DeclaredStorage;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Secret;
import io.cglet.agent.model.config.ConfigReader;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.model.manifest.ManifestReader;
import io.cglet.agent.model.manifest.Manifests;
import io.cglet.agent.policy.environment.Invocation;
import io.cglet.agent.policy.environment.NodeFacts;
import io.cglet.agent.policy.lifecycle.RuntimeIds;
import io.cglet.agent.policy.service.ServiceNames;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.runtime.ContainerEdits;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.ContainerRuntime;
import io.cglet.agent.runtime.Launch;
import io.cglet.agent.runtime.NotReady;
import io.cglet.agent.runtime.PodContext;
import io.cglet.agent.runtime.Run;
import io.cglet.agent.runtime.Sandbox;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.mounts.Mounter;
import io.cglet.cgroupfs.process.Processes;
import io.cglet.cgroupfs.quota.ProjectQuotas;
import io.cglet.cgroupfs.simulated.ProcessTable;
import io.cglet.cgroupfs.simulated.SimulatedKernel;
import io.cglet.cgroupfs.watch.Watcher;
import io.cglet.testing.ManualClock;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** The runtime for images, on a {@link FakeCri} and a simulated kernel. */
abstract class CriFixture {
    private static final String PULL_SECRET = """
            {apiVersion: v1, kind: Secret, metadata: {name: login}, stringData:
              {.dockerconfigjson: '{"auths": {"https://registry.test/v2/": {"auth": "cmVhZGVyOnNlc2FtZQ=="}}}'}}""";

    @TempDir
    Path folder;

    final ManualClock clock = new ManualClock();
    final SimulatedKernel kernel = new SimulatedKernel(CgroupVersion.V2, ProcessTable.ofThisMachine());
    final Cgroups cgroups = kernel.cgroups();
    final List<Event> events = new CopyOnWriteArrayList<>();
    final List<String> ignored = new ArrayList<>();
    final List<Sandbox> readySandboxes = new ArrayList<>();
    private Watcher watcher;
    FakeCri cri;
    CriRuntime runtime;
    VolumeManager volumes;
    NodeConfig config;
    private int pods;

    ContainerEdits edits = ContainerEdits.NONE;

    @BeforeEach
    void open() throws IOException {
        watcher = new Watcher();
        cri = new FakeCri(folder.resolve("cri.sock"), cgroups);
        start("");
    }

    void start(String settings) throws IOException {
        if (runtime != null) {
            runtime.close();
        }
        config = ConfigReader.read(
                        folder + "/config.yaml",
                        ("containerRuntimeEndpoint: unix://" + folder + "/cri.sock\n" + settings).getBytes(UTF_8))
                .config()
                .orElseThrow();
        EventLog log = new EventLog(clock, "node", events::add);
        ClaimManager claims = new ClaimManager(new StateDir(folder), ProjectQuotas.NONE, log, Runnable::run);
        volumes = TestVolumes.manager(new StateDir(folder), new NoMounts(), claims, log);
        volumes.recover();
        runtime = new CriRuntime(
                new CriHost(
                        new StateDir(folder),
                        folder.resolve("var/log"),
                        true,
                        new Processes(watcher),
                        watcher,
                        cgroups,
                        kernel.reader(),
                        volumes,
                        clock,
                        Threads.pool("test", 2),
                        new EventLog(clock, "node", events::add)),
                config,
                false);
    }

    @AfterEach
    void close() {
        runtime.close();
        cri.close();
        watcher.close();
    }

    PodContext pod(String spec) {
        Manifests manifests = new ManifestReader(false)
                .read(
                        "pod.yaml",
                        ("---\n{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {" + spec + "}}\n---\n"
                                        + PULL_SECRET)
                                .getBytes(UTF_8));
        assertThat(manifests.problems()).isEmpty();
        String uid = new UUID(0, ++pods).toString();
        Secret secret = manifests.secrets().get(0);
        return new PodContext(
                uid,
                manifests.workloads().get(0).template(),
                "",
                CgroupPath.of("/pod" + uid),
                Limit.UNLIMITED,
                new ConfigObjects(Map.of(), Map.of(secret.key(), secret)),
                DeclaredStorage.NONE,
                ServiceNames.NONE,
                config.images().dns(),
                new NodeFacts("node", Run.LOOPBACK, Map.of()),
                false);
    }

    PodContext ofImage(String image, String more) {
        return pod(more + "containers: [{name: app, image: '" + image + "'}]");
    }

    /** As an API server would hand it over. */
    static PodContext inCluster(PodContext pod) {
        ObjectNode document = pod.pod().document();
        document.withObjectProperty("metadata").put("uid", pod.uid());
        return new PodContext(
                pod.uid(),
                Pod.of(document),
                "",
                pod.cgroup(),
                pod.memoryBytes(),
                pod.objects(),
                pod.storage(),
                pod.services(),
                pod.dns(),
                pod.node(),
                false);
    }

    Sandbox prepare(PodContext pod) {
        return prepare(pod, pod.pod().spec().containers().get(0));
    }

    private Sandbox prepare(PodContext pod, Container container) {
        volumes.prepare(pod, container.name(), false).join();
        return runtime.prepare(pod, container, new ContainerRuntime.Progress() {
                    @Override
                    public void event(String reason, String message) {}

                    @Override
                    public void waitingFor(String what) {}

                    @Override
                    public void ignores(String field) {
                        ignored.add(field);
                    }

                    @Override
                    public void sandboxReady(Sandbox sandbox) {
                        readySandboxes.add(sandbox);
                    }
                })
                .join();
    }

    NotReady refusal(PodContext pod) {
        return NotReady.in(catchThrowable(() -> prepare(pod))).orElseThrow();
    }

    Run run(PodContext pod) {
        return run(pod, CgroupSettings.DEFAULTS, Map.of());
    }

    Run run(PodContext pod, CgroupSettings settings, Map<String, String> env) {
        return run(pod, 0, settings, env);
    }

    Run run(PodContext pod, int attempt, CgroupSettings settings, Map<String, String> env) {
        return run(pod, pod.pod().spec().containers().get(0), attempt, settings, env, Optional.empty());
    }

    Run run(
            PodContext pod,
            Container container,
            CgroupSettings settings,
            Map<String, String> env,
            Optional<RuntimeIds> target) {
        return run(pod, container, 0, settings, env, target);
    }

    private Run run(
            PodContext pod,
            Container container,
            int attempt,
            CgroupSettings settings,
            Map<String, String> env,
            Optional<RuntimeIds> target) {
        prepare(pod, container);
        return runtime.start(new Launch(
                        new ContainerId(pod.uid(), pod.pod().key(), container.name(), attempt),
                        "revision",
                        pod.pod().spec(),
                        container,
                        new Invocation(List.of(), List.of(), env),
                        edits,
                        pod.cgroup(),
                        1000,
                        config.containerLogs(),
                        settings,
                        target,
                        ids -> CompletableFuture.completedFuture(null)))
                .join();
    }

    /** These pods have no volume that needs one. */
    private static final class NoMounts implements Mounter {
        @Override
        public void resizeTmpfs(Path folder, Limit bytes) {}

        @Override
        public void tmpfs(Path folder, Limit bytes) {
            throw new AssertionError(folder);
        }

        @Override
        public void bind(Path source, Path target) {
            throw new AssertionError(target);
        }

        @Override
        public void hugetlbfs(Path folder, Bytes page) {
            throw new AssertionError(folder);
        }

        @Override
        public void mount(String source, Path folder, String type, List<String> options) {
            throw new AssertionError(folder);
        }

        @Override
        public void formatIfBlank(Path device, String type, Progress progress) {
            throw new AssertionError(device);
        }

        @Override
        public boolean isMounted(Path path) {
            return false;
        }

        @Override
        public void unmountAll(Path path) {}
    }
}
