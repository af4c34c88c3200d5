package io.cglet.agent.app;

import io.cglet.agent.app.policies.PolicyService;
import io.cglet.agent.base.ElasticPool;
import io.cglet.agent.base.EventLoop;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.Threads;
import io.cglet.agent.base.Uids;
import io.cglet.agent.inspect.PolicyRecord;
import io.cglet.agent.managers.adjust.AdjustableTargets;
import io.cglet.agent.managers.adjust.KernelMeter;
import io.cglet.agent.managers.adjust.Meter;
import io.cglet.agent.managers.eviction.KernelSensors;
import io.cglet.agent.managers.eviction.Sensors;
import io.cglet.agent.managers.probe.LiveActions;
import io.cglet.agent.managers.service.MachineProxy;
import io.cglet.agent.managers.volume.ClaimManager;
import io.cglet.agent.managers.volume.VolumeManager;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.model.manifest.ManifestReader;
import io.cglet.agent.pods.CheckpointFiles;
import io.cglet.agent.pods.Dependencies;
import io.cglet.agent.pods.PodCheckpoints;
import io.cglet.agent.pods.PodReports;
import io.cglet.agent.pods.Reconciler;
import io.cglet.agent.pods.WorkloadCheckpoints;
import io.cglet.agent.pods.WorkloadFiles;
import io.cglet.agent.policy.admission.NodePolicy;
import io.cglet.agent.policy.resources.NodeResources;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.history.Records;
import io.cglet.agent.report.history.Watched;
import io.cglet.agent.report.oom.OomRecorder;
import io.cglet.agent.runtime.ContainerMounts;
import io.cglet.agent.runtime.Runtimes;
import io.cglet.agent.runtime.cri.CriHost;
import io.cglet.agent.runtime.cri.CriRuntime;
import io.cglet.agent.runtime.host.Host;
import io.cglet.agent.runtime.host.HostRuntime;
import io.cglet.agent.runtime.host.HostTools;
import io.cglet.agent.source.file.LastGood;
import io.cglet.agent.source.file.LocalSource;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Failsafe;
import io.cglet.cgroupfs.linux.Identity;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.machine.BlockDevices;
import io.cglet.cgroupfs.machine.Machine;
import io.cglet.cgroupfs.machine.MachineAddress;
import io.cglet.cgroupfs.machine.Topology;
import io.cglet.cgroupfs.mounts.CgroupMounts;
import io.cglet.cgroupfs.oom.KernelOomEvidence;
import io.cglet.cgroupfs.oom.OomEvidence;
import io.cglet.cgroupfs.process.Processes;
import io.cglet.cgroupfs.quota.ProjectQuotas;
import io.cglet.cgroupfs.simulated.ProcessTable;
import io.cglet.cgroupfs.simulated.SimulatedKernel;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.cgroupfs.subtree.ShellFailsafe;
import io.cglet.cgroupfs.subtree.Subtree;
import io.cglet.cgroupfs.subtree.Subtrees;
import io.cglet.cgroupfs.systemd.Slices;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.SystemClock;
import io.cglet.cgroupfs.watch.Watcher;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Builds an agent from real parts. Input is checked before any cgroup is touched. */
final class Assembly {

    private final AgentOptions options;
    private final Resources opened;
    private final Clock clock = new SystemClock();
    private final Machine machine;
    private final String nodeName;
    private final EventLog events;
    private final ExecutorService slow = Threads.pool("slow", 2);
    private final Watcher watcher;
    private final Executor workers;

    /** What must be closed is added to {@code opened}, so that a failure half-way leaks nothing. */
    Assembly(AgentOptions options, Consumer<Event> listener, Resources opened) throws IOException {
        this.options = options;
        this.opened = opened;
        this.machine = Machine.detect();
        this.nodeName = options.nodeName().orElse(NodePolicy.nameOf(machine));
        this.events = new EventLog(clock, nodeName, listener);
        this.watcher = opened.add(new Watcher());
        // A start looks at its volumes too. It may well take seconds on a busy node, where more threads would not help.
        this.workers = new ElasticPool("runtime", 4, Duration.ofSeconds(10), clock, watcher::after);
    }

    AgentParts assemble(boolean stopsPods) throws IOException {
        StateDir stateDir = options.stateDir();
        opened.add(stateDir.claim());
        Records records = opened.add(Records.open(stateDir, events, clock));
        PodCheckpoints store = openStore(stopsPods);
        List<PodCheckpoints.Stored> stored = store.load();

        if (!stopsPods) {
            AgentRecord.requireClusterKept(options, stored);
        }
        boolean strict = options.role() == AgentOptions.Role.FOREGROUND && stored.isEmpty();

        ConfigFile configFile = openConfigFile(strict);
        NodeResources whole = NodeResources.of(machine);
        NodeConfig config = strict ? configFile.read(whole) : configFile.readOrRecall(whole);
        boolean systemdDriver = AgentRecord.take(options, config, stored, clock.bootId(), events::stateWarning)
                .systemdDriver();
        ManifestReader reader = new ManifestReader(options.runsAllAsHostPods(config));
        ClaimManager claims = new ClaimManager(
                stateDir, options.isRealRoot() ? ProjectQuotas.KERNEL : ProjectQuotas.NONE, events, workers);
        LocalSource source = openSource(config, reader, claims, strict, stopsPods);

        Optional<SimulatedKernel> simulated = simulatedKernel();
        CgroupReader cgroups = simulated.isPresent() ? simulated.get().reader() : CgroupReader.ofThisMachine();
        Preflight.refuseCgroupV1(config.failsOnCgroupV1() && !stopsPods, cgroups);
        Subtree subtree = simulated.isPresent() ? Subtrees.simulated(simulated.get()) : claim(systemdDriver);
        try {
            EventLoop loop = new EventLoop(clock);
            opened.add(loop.followClock(watcher));
            Plugins plugins = new Plugins(options, watcher, events, workers, opened);
            VolumeManager volumes = Volumes.open(plugins, claims, clock);
            Dependencies deps = new Dependencies(
                    subtree,
                    runtimes(config, subtree, cgroups, volumes),
                    new LiveActions(),
                    store,
                    openWorkloadStates(strict),
                    events,
                    records.departures(),
                    clock,
                    loop,
                    slow,
                    Uids::next);
            return connect(
                    new Inputs(config, configFile, source, reader, claims, records, plugins, stopsPods),
                    deps,
                    loop,
                    cgroups,
                    volumes);
        } catch (IOException e) {
            if (stored.isEmpty()) {
                subtree.release();
            }
            throw e;
        }
    }

    /** What has been opened before the cgroups are claimed. */
    private record Inputs(
            NodeConfig config,
            ConfigFile configFile,
            LocalSource source,
            ManifestReader reader,
            ClaimManager claims,
            Records records,
            Plugins plugins,
            boolean stopsPods) {}

    private AgentParts connect(
            Inputs inputs, Dependencies deps, EventLoop loop, CgroupReader cgroups, VolumeManager volumes)
            throws IOException {
        StateDir stateDir = options.stateDir();
        Subtree subtree = deps.subtree();
        OomEvidence evidence = evidence();
        NodePolicy policy = policy(inputs.config(), machine, subtree, stateDir, nodeName);
        PolicyRecord.keep(stateDir, policy, events::stateWarning);
        OomRecorder kills = new OomRecorder(events, evidence, subtree.root(), clock);
        boolean evicts = options.role() == AgentOptions.Role.DAEMON && !options.simulated();
        MachineProxy proxy = new MachineProxy(stateDir, subtree, watcher, whyNoServices(), events::stateWarning);
        Meter meter = new KernelMeter(cgroups, subtree.root(), stateDir, clock, options.simulated());
        Failsafe failsafe = options.simulated()
                ? Failsafe.NONE
                : ShellFailsafe.in(subtree, new Processes(watcher), stateDir.runtimeDir()::create);
        AdjustableTargets targets = new AdjustableTargets(() -> 0);
        Reconciler reconciler = new LoopAssembly(
                        deps,
                        volumes,
                        volumes::emptyDirUse,
                        proxy,
                        meter,
                        failsafe,
                        targets,
                        kills,
                        sensors(cgroups),
                        evicts)
                .build(policy, inputs.plugins()::managers);
        reconciler.offer(
                inputs.stopsPods()
                        ? inputs.source().current().incomplete()
                        : inputs.source().current());
        recountOnMachineWideKills(evidence, loop, reconciler);
        if (!options.simulated()) {
            Supplier<List<Watched>> containers = reconciler.queries().digest(pod -> PodReports.of(List.of(pod)));
            inputs.records().sample(cgroups, loop, () -> targets.watchedBeside(containers.get()));
        }
        AddressWatch.open(options, policy, watcher, loop, reconciler).ifPresent(opened::add);
        PolicyService policies = opened.add(new PolicyService(
                new PolicyService.Setup(
                        stateDir,
                        machine,
                        watcher,
                        events,
                        clock,
                        options.simulated(),
                        Optional.empty(),
                        loop,
                        targets,
                        failsafe),
                inputs.config()));
        return new AgentParts(
                machine,
                cgroups,
                deps,
                loop,
                reconciler,
                inputs.source(),
                inputs.claims(),
                volumes,
                inputs.plugins(),
                inputs.reader(),
                inputs.configFile(),
                inputs.records(),
                policies,
                options.simulated());
    }

    private Optional<String> whyNoServices() {
        if (options.cluster().isPresent()) {
            return Optional.of("a Node leaves Services to kube-proxy; create this one in the cluster");
        }
        if (options.simulated()) {
            return Optional.of("under --simulate no traffic is forwarded, and no name resolves");
        }
        return Optional.of("only an agent that is root can forward traffic; use sudo")
                .filter(any -> !Identity.current().isRoot());
    }

    private PodCheckpoints openStore(boolean stopsPods) throws IOException {
        CheckpointFiles store = new CheckpointFiles(options.stateDir().podStates(), slow, events::stateWarning);
        if (options.role() == AgentOptions.Role.DAEMON && !stopsPods) {
            store.reinstate();
        }
        return store;
    }

    private WorkloadCheckpoints openWorkloadStates(boolean strict) throws IOException {
        WorkloadFiles states = new WorkloadFiles(options.stateDir().workloadStates(), events::stateWarning);
        if (strict) {
            states.retireAll(); // they are a daemon's that had no pod left
        } else if (options.role() == AgentOptions.Role.DAEMON) {
            states.reinstate();
        }
        return states;
    }

    private ConfigFile openConfigFile(boolean strict) throws IOException {
        LastGood lastGood = new LastGood(options.stateDir().lastGood(), events::stateWarning);
        if (strict) {
            lastGood.clear(); // with no pod to keep, a run goes by its input alone
        }
        return new ConfigFile(options.config(), lastGood, events);
    }

    private static void recountOnMachineWideKills(OomEvidence evidence, EventLoop loop, Reconciler reconciler) {
        evidence.onKill(report -> {
            if (report.machineWide()) {
                loop.execute(reconciler::recountKills);
            }
        });
    }

    private Subtree claim(boolean systemdDriver) throws IOException {
        Path folder = options.stateDir().path();
        return systemdDriver
                ? Subtrees.claimAsSlices(folder, watcher, Threads.pool("systemd", 1))
                : Subtrees.claim(folder, watcher);
    }

    private Runtimes runtimes(NodeConfig config, Subtree subtree, CgroupReader cgroups, ContainerMounts mounts)
            throws IOException {
        boolean allHostPods = options.runsAllAsHostPods(config);
        Processes processes = new Processes(watcher);

        Host host = new Host(
                HostTools.ofThisMachine(),
                Identity.current(),
                processes,
                watcher,
                subtree.cgroups(),
                subtree.shims(),
                clock,
                workers,
                options.stateDir().containers(),
                options.stateDir().runtimeDir(),
                mounts,
                options.simulated());
        Optional<CriRuntime> cri = options.simulated()
                ? Optional.empty()
                : Optional.of(opened.add(new CriRuntime(
                        new CriHost(
                                options.stateDir(),
                                Path.of("/var/log"),
                                Identity.current().isRoot(),
                                processes,
                                watcher,
                                subtree.cgroups(),
                                cgroups,
                                mounts,
                                clock,
                                workers,
                                events),
                        config,
                        Slices.isSlice(subtree.root()))));
        return new Runtimes(
                new HostRuntime(host, allHostPods, events::stateWarning),
                cri.map(it -> new Runtimes.Cri(it, it, it)),
                allHostPods);
    }

    private LocalSource openSource(
            NodeConfig config, ManifestReader reader, ClaimManager claims, boolean strict, boolean stopsPods)
            throws IOException {
        ManifestReports reports = new ManifestReports(events);
        List<Path> paths = options.manifestPaths(config);
        LocalSource source = opened.add(new LocalSource(
                paths,
                options.standardInput(),
                new LocalSource.Context(
                        options.stateDir(),
                        () -> CheckpointFiles.podsIn(options.stateDir()),
                        claims::bound,
                        config.staticPods() ? reader.forStaticPodsOf(nodeName) : reader,
                        watcher,
                        clock,
                        reports,
                        events::stateWarning)));
        if (strict && !reports.firstErrors().isEmpty()) {
            throw Refusal.ofBadInput(reports.firstErrors());
        }
        if (!stopsPods) { // which has no use for manifests, and so none for their faults
            reports.release();
        }
        return source;
    }

    private OomEvidence evidence() throws IOException {
        return options.simulated()
                ? OomEvidence.NONE
                : opened.add(new KernelOomEvidence(CgroupMounts.detect(), watcher, clock));
    }

    static NodePolicy policy(NodeConfig config, Machine machine, Subtree subtree, StateDir stateDir, String name)
            throws IOException {
        NodeResources capacity = Capacity.of(machine, config, subtree, stateDir);
        return NodePolicy.of(
                config,
                capacity,
                subtree.cgroups().version(),
                BlockDevices::diskOf,
                name,
                AddressWatch.fixedAddress(config, name).orElseGet(MachineAddress::detect));
    }

    private Optional<SimulatedKernel> simulatedKernel() throws IOException {
        return options.simulated()
                ? Optional.of(
                        new SimulatedKernel(CgroupVersion.V2, ProcessTable.ofThisMachine()).withCpus(Topology.detect()))
                : Optional.empty();
    }

    private Sensors sensors(CgroupReader pods) {
        Optional<CgroupReader> whole;
        try {
            whole = Optional.of(options.simulated() ? CgroupReader.ofThisMachine() : pods);
        } catch (KernelException none) {
            whole = Optional.empty(); // a simulation runs where there are no cgroups too
        }
        return new KernelSensors(machine, whole, pods, options.stateDir().path());
    }
}
