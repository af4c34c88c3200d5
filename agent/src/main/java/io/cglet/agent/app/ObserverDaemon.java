package io.cglet.agent.app;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.app.observe.KubeletObserver;
import io.cglet.agent.app.observe.NewCgroups;
import io.cglet.agent.app.observe.ObservedPod;
import io.cglet.agent.app.policies.PolicyService;
import io.cglet.agent.base.EventLoop;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.Threads;
import io.cglet.agent.inspect.Inventory;
import io.cglet.agent.managers.adjust.AdjustableTargets;
import io.cglet.agent.managers.adjust.AdjustmentManager;
import io.cglet.agent.managers.adjust.KernelMeter;
import io.cglet.agent.managers.adjust.Meter;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.model.manifest.ManifestReader;
import io.cglet.agent.pods.CheckpointFiles;
import io.cglet.agent.policy.admission.NodePolicy;
import io.cglet.agent.policy.resources.NodeResources;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.history.Records;
import io.cglet.agent.report.metrics.AgentMetrics;
import io.cglet.agent.report.metrics.MeteredNode;
import io.cglet.agent.report.metrics.Routes;
import io.cglet.agent.server.control.ControlServer;
import io.cglet.agent.server.control.Operation;
import io.cglet.agent.source.SourceSnapshot;
import io.cglet.agent.source.file.LastGood;
import io.cglet.agent.source.file.LocalSource;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Failsafe;
import io.cglet.cgroupfs.RealCgroups;
import io.cglet.cgroupfs.machine.Machine;
import io.cglet.cgroupfs.mounts.CgroupMounts;
import io.cglet.cgroupfs.oom.KernelOomEvidence;
import io.cglet.cgroupfs.process.Processes;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.cgroupfs.subtree.ShellFailsafe;
import io.cglet.cgroupfs.systemd.Notifier;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.Moment;
import io.cglet.cgroupfs.time.SystemClock;
import io.cglet.cgroupfs.watch.Watcher;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** {@code daemon --observe}: the records and metrics of an agent, for pods that a kubelet runs, and its ResourcePolicies. */
public final class ObserverDaemon implements Daemon {
    private final Resources opened;
    private final Clock clock = new SystemClock();
    private final EventLoop loop = new EventLoop(clock);
    private final Machine machine;
    private final EventLog events;
    private final Records records;
    private final ConfigFile configFile;
    private final NodeConfig firstConfig;
    private final KubeletObserver observer;
    private final LocalSource source;
    private final PolicyService policies;
    private final AdjustmentManager adjustments;
    private final PolicyRequests policyRequests;
    private final ServiceReports service;
    private final OptionalPort port = new OptionalPort(this::routes);
    private NodeConfig config;
    private volatile Optional<AgentMetrics> metrics = Optional.empty();

    private ObserverDaemon(AgentOptions options, Consumer<Event> listener, Resources opened) throws IOException {
        this.opened = opened;
        List<Consumer<Event>> listeners = new CopyOnWriteArrayList<>(List.of(listener));
        StateDir stateDir = options.stateDir();
        machine = Machine.detect();
        events = new EventLog(clock, NodePolicy.nameOf(machine), event -> listeners.forEach(it -> it.accept(event)));
        opened.add(stateDir.claim());
        records = opened.add(Records.open(stateDir, events, clock));
        configFile = new ConfigFile(options.config(), new LastGood(stateDir.lastGood(), events::stateWarning), events);
        firstConfig = configFile.readOrRecall(NodeResources.of(machine));
        Watcher watcher = opened.add(new Watcher());
        opened.add(loop.followClock(watcher));
        observer = openObserver(stateDir, watcher);
        config = firstConfig;
        AdjustableTargets targets = new AdjustableTargets(this::requestedMemoryBytes);
        Failsafe failsafe = ShellFailsafe.inRootCgroup(
                RealCgroups.open(CgroupMounts.detect(), watcher),
                new Processes(watcher),
                stateDir.runtimeDir()::create);
        NodeResources capacity = Capacity.ofMachine(machine, firstConfig, stateDir.path());
        Meter meter = new KernelMeter(CgroupReader.ofThisMachine(), CgroupPath.ROOT, stateDir, clock, false);
        adjustments = new AdjustmentManager(
                new AdjustmentManager.Context(
                        clock, loop, Threads.pool("slow", 1), events, meter, failsafe, () -> config, () -> capacity),
                List.of(targets));
        policies = opened.add(new PolicyService(
                new PolicyService.Setup(
                        stateDir,
                        machine,
                        watcher,
                        events,
                        clock,
                        false,
                        Optional.of(observer::pods),
                        loop,
                        targets,
                        failsafe),
                firstConfig));
        ManifestReader reader = new ManifestReader(false);
        ManifestReports reports = new ManifestReports(events);
        source = opened.add(new LocalSource(
                options.policyPaths(firstConfig),
                options.standardInput(),
                new LocalSource.Context(
                        stateDir,
                        () -> CheckpointFiles.podsIn(stateDir),
                        List::of,
                        reader,
                        watcher,
                        clock,
                        reports,
                        events::stateWarning)));
        reports.release();
        policyRequests = new PolicyRequests(policies, source, reader);
        service = new ServiceReports(
                Notifier.fromEnvironment(),
                events,
                () -> "Pods observed: " + observer.pods().size(),
                () -> Duration.ZERO);
        opened.add(port);
        port.open(firstConfig.readOnlyPort());
        listeners.add(event -> metrics.ifPresent(it -> it.count(event)));
        records.sample(CgroupReader.ofThisMachine(), loop, () -> targets.watchedBeside(observer.containers()));
        opened.add(new ControlServer(stateDir.socket(), (request, wire) -> answer(request)));
    }

    /**
     * Takes the state folder, and no cgroup.
     *
     * @param listener hears of every event, on any thread, and must not block
     */
    public static ObserverDaemon open(AgentOptions options, Consumer<Event> listener) throws IOException {
        Resources opened = new Resources();
        try {
            return new ObserverDaemon(options, listener, opened);
        } catch (IOException e) {
            opened.close();
            throw e;
        }
    }

    private KubeletObserver openObserver(StateDir stateDir, Watcher watcher) throws IOException {
        CgroupMounts mounts = CgroupMounts.detect();
        KernelOomEvidence evidence = opened.add(new KernelOomEvidence(mounts, watcher, clock));
        NewCgroups arrivals = opened.add(new NewCgroups(mounts, watcher));
        var deps = new KubeletObserver.Dependencies(
                new Inventory(
                        CgroupReader.ofThisMachine(), firstConfig.observing().hostRoot(), stateDir),
                RealCgroups.open(mounts, watcher),
                evidence,
                arrivals::follow,
                this::podsListed,
                events,
                clock,
                Threads.pool("kubelet", 1),
                () -> loop.execute(() -> {}));
        KubeletObserver made = opened.add(new KubeletObserver(deps, firstConfig.observing()));
        evidence.onKill(report -> made.heardOfKill());
        return made;
    }

    private long requestedMemoryBytes() {
        return observer.containers().stream()
                .filter(it -> it.running().isPresent())
                .mapToLong(it -> it.requests().memoryBytes())
                .sum();
    }

    private void podsListed() {
        policies.notePods();
    }

    private void offer(SourceSnapshot snapshot) {
        if (!snapshot.workloads().isEmpty()) {
            events.normal(
                    events.node(),
                    "KindSkipped",
                    "An observer runs no pod, and takes only the ResourcePolicies from "
                            + snapshot.workloads().get(0).origin());
        }
        policies.offer(snapshot);
    }

    private Routes routes() throws IOException {
        Routes routes = new Routes(new MeteredNode(
                events.node().key().name(),
                machine,
                CgroupReader.ofThisMachine(),
                clock,
                false,
                () -> observer.pods().stream().map(ObservedPod::metered).toList()));
        routes.metrics().followPolicies(policies::views);
        metrics = Optional.of(routes.metrics());
        return routes;
    }

    private JsonNode answer(JsonNode request) throws IOException {
        Operation operation = Stream.of(Operation.values())
                .filter(known -> known.name().equals(request.path("operation").asText()))
                .findFirst()
                .orElseThrow(PolicyRequests::onlyObserves);
        ObjectNode answer = JsonNodeFactory.instance.objectNode();
        if (operation == Operation.EVENTS || operation == Operation.FLUSH) {
            records.answer(operation == Operation.FLUSH, request, answer);
        } else {
            policyRequests.answer(operation, request, answer);
        }
        return answer;
    }

    @Override
    public String description() {
        return "observing a kubelet's pods; cgroups are written only for ResourcePolicies"
                + firstConfig.observing().enforcedAnnotations(true).stream()
                        .sorted()
                        .map(key -> ", " + key)
                        .collect(Collectors.joining());
    }

    @Override
    public void run() throws InterruptedException {
        source.start(this::offer);
        Housekeeping housekeeping = new Housekeeping(clock.now());
        loop.run(
                () -> {
                    Moment start = clock.now();
                    Moment next = Moment.earlier(observer.pass(), adjustments.sync(start));
                    Moment now = clock.now();
                    metrics.ifPresent(it -> it.passTook(now.since(start)));
                    housekeeping.afterPass(now);
                    return Moment.earlier(next, service.afterPass(now));
                },
                failure -> events.failure(events.node(), "", failure));
    }

    @Override
    public synchronized void reload() {
        loop.execute(service::reloading);
        try {
            NodeConfig next = configFile.read(NodeResources.of(machine));
            ReloadReport report = new ReloadReport();
            port.reload(next.readOnlyPort(), report);
            report.untilRestart(
                    "cglet.hostRoot",
                    firstConfig.observing().hostRoot(),
                    next.observing().hostRoot());
            policies.reconfigure(next);
            loop.execute(() -> {
                observer.reconfigure(next.observing());
                config = next;
                adjustments.reconfigure();
                report.publish(events);
            });
        } catch (IOException e) {
            configFile.reportInvalid(e);
        } finally {
            loop.execute(service::reloaded);
        }
    }

    @Override
    public void leave() {
        loop.execute(() -> {
            service.stopping();
            loop.stop();
        });
    }

    @Override
    public void close() throws IOException {
        opened.close();
    }
}
