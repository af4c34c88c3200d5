package io.cglet.agent.app;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.EventLoop;
import io.cglet.agent.base.Folders;
import io.cglet.agent.base.Json;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.Threads;
import io.cglet.agent.base.Uids;
import io.cglet.agent.managers.adjust.AdjustableTargets;
import io.cglet.agent.managers.adjust.KernelMeter;
import io.cglet.agent.managers.eviction.KernelSensors;
import io.cglet.agent.managers.probe.LiveActions;
import io.cglet.agent.managers.service.MachineProxy;
import io.cglet.agent.managers.volume.ClaimManager;
import io.cglet.agent.managers.volume.LinkMounter;
import io.cglet.agent.managers.volume.VolumeManager;
import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.model.config.ConfigReader;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.model.manifest.ManifestReader;
import io.cglet.agent.pods.CheckpointFiles;
import io.cglet.agent.pods.Dependencies;
import io.cglet.agent.pods.Reconciler;
import io.cglet.agent.pods.WorkloadFiles;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.oom.OomRecorder;
import io.cglet.agent.runtime.Runtimes;
import io.cglet.agent.runtime.cri.CriHost;
import io.cglet.agent.runtime.cri.CriRuntime;
import io.cglet.agent.source.SourceSnapshot;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Failsafe;
import io.cglet.cgroupfs.machine.Machine;
import io.cglet.cgroupfs.oom.OomEvidence;
import io.cglet.cgroupfs.process.Processes;
import io.cglet.cgroupfs.quota.ProjectQuotas;
import io.cglet.cgroupfs.simulated.ProcessTable;
import io.cglet.cgroupfs.simulated.SimulatedKernel;
import io.cglet.cgroupfs.subtree.Subtree;
import io.cglet.cgroupfs.subtree.Subtrees;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.Moment;
import io.cglet.cgroupfs.time.SystemClock;
import io.cglet.cgroupfs.watch.Watcher;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;

/**
 * Takes one pod from an image through a loop of its own, so that the JVM has linked that code before a real pod waits
 * for it, and the launcher's class-data archive holds it. Its kernel is simulated, its runtime runs nothing, and it
 * writes only to its folder, which it removes.
 */
public final class ImageRehearsal {
    private static final Duration TIMEOUT = Duration.ofMinutes(1);
    private static final String POD = """
            apiVersion: v1
            kind: Pod
            metadata: {name: cglet-rehearsal, labels: {app: rehearsal}}
            spec:
              restartPolicy: Never
              volumes: [{name: data, emptyDir: {}}]
              containers:
              - name: app
                image: "app:1"
                ports: [{containerPort: 80}]
                env: [{name: A, value: b}]
                resources: {requests: {cpu: 1m, memory: 16Mi}, limits: {cpu: 100m, memory: 32Mi}}
                volumeMounts: [{name: data, mountPath: /data}]
            """;

    private final StateDir state;
    private final Watcher watcher;
    private final Executor workers = Threads.pool("rehearsal", 1);
    private final Clock clock = new SystemClock();
    private final EventLoop loop = new EventLoop(clock);
    private final SimulatedKernel kernel = new SimulatedKernel(CgroupVersion.V2, ProcessTable.ofThisMachine());
    private final List<String> reasons = new CopyOnWriteArrayList<>();
    private final EventLog events = new EventLog(clock, "node", event -> reasons.add(event.reason()));

    private ImageRehearsal(StateDir state, Watcher watcher) {
        this.state = state;
        this.watcher = watcher;
    }

    /** Returns the reasons of its events. It ends early once {@code unwanted} is done. */
    public static List<String> perform(Path folder, CompletableFuture<?> unwanted)
            throws IOException, InterruptedException {
        try (Resources opened = new Resources()) {
            StateDir state = new StateDir(folder);
            opened.add((Closeable) () -> Folders.remove(folder));
            opened.add(state.claim());
            Path socket = folder.resolve("cri");
            opened.add(new RehearsalRuntime(socket));
            JsonNode settings = Json.MAPPER.createObjectNode().put("containerRuntimeEndpoint", "unix://" + socket);
            NodeConfig config = ConfigReader.read("config", Json.MAPPER.writeValueAsBytes(settings))
                    .config()
                    .orElseThrow(() -> new IOException(socket + " cannot be a runtime's endpoint"));
            ImageRehearsal rehearsal = new ImageRehearsal(state, opened.add(new Watcher()));
            var unused = unwanted.thenRun(() -> rehearsal.loop.execute(rehearsal.loop::stop));
            rehearsal.run(rehearsal.assemble(config, opened));
            return List.copyOf(rehearsal.reasons);
        }
    }

    private Reconciler assemble(NodeConfig config, Resources opened) throws IOException {
        Machine machine = Machine.detect();
        Subtree subtree = Subtrees.simulated(kernel);
        ClaimManager claims = new ClaimManager(state, ProjectQuotas.NONE, events, workers);
        VolumeManager volumes = new VolumeManager(new VolumeManager.Setup(
                state, new LinkMounter(state), claims, Optional.empty(), events, workers, clock, watcher::after));
        CriRuntime cri = opened.add(new CriRuntime(
                new CriHost(
                        state,
                        state.path().resolve("log"),
                        true,
                        new Processes(watcher),
                        watcher,
                        kernel.cgroups(),
                        kernel.reader(),
                        volumes,
                        clock,
                        workers,
                        events),
                config,
                false));
        Dependencies deps = new Dependencies(
                subtree,
                new Runtimes(cri, Optional.of(new Runtimes.Cri(cri, cri, cri)), false),
                new LiveActions(),
                new CheckpointFiles(state.podStates(), workers, events::stateWarning),
                new WorkloadFiles(state.workloadStates(), events::stateWarning),
                events,
                departure -> {},
                clock,
                loop,
                workers,
                Uids::next);
        return new LoopAssembly(
                        deps,
                        volumes,
                        volumes::emptyDirUse,
                        new MachineProxy(state, subtree, watcher, Optional.of("a rehearsal"), events::stateWarning),
                        new KernelMeter(kernel.reader(), subtree.root(), state, clock, true),
                        Failsafe.NONE,
                        new AdjustableTargets(() -> 0),
                        new OomRecorder(events, OomEvidence.NONE, subtree.root(), clock),
                        new KernelSensors(machine, Optional.empty(), kernel.reader(), state.path()),
                        false)
                .build(
                        Assembly.policy(config, machine, subtree, state, "node"),
                        (same, store) -> new LoopAssembly.Added(List.of(), List.of()));
    }

    /** The pod is removed once it has exited. */
    private void run(Reconciler reconciler) throws InterruptedException {
        List<Workload> pods =
                new ManifestReader(false).read("pod", POD.getBytes(UTF_8)).workloads();
        reconciler.offer(SourceSnapshot.local(pods, SourceSnapshot.Undecided.NONE, ConfigObjects.NONE, Policies.NONE));
        reconciler.afterEachSync(pod -> {
            if (reasons.contains("Exited")) {
                loop.execute(reconciler::drain);
                reconciler.afterEachSync(any -> {});
            }
        });
        Moment deadline = clock.now().plus(TIMEOUT);
        loop.run(
                () -> {
                    Moment next = reconciler.pass();
                    if (reconciler.hasStopped() || !clock.now().isBefore(deadline)) {
                        loop.stop();
                    }
                    return Moment.earlier(next, deadline);
                },
                failure -> loop.stop());
    }
}
