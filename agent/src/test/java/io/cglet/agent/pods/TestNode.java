package io.cglet.agent.pods;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.Mockito.spy;

import io.cglet.agent.app.LoopAssembly;
import io.cglet.agent.managers.adjust.AdjustableTargets;
import io.cglet.agent.model.api.Action;
import io.cglet.agent.model.api.ConfigMap;
import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.ObjectMeta;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.model.api.Secret;
import io.cglet.agent.model.config.ConfigReader;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.model.document.Problem;
import io.cglet.agent.model.manifest.ManifestReader;
import io.cglet.agent.model.manifest.Manifests;
import io.cglet.agent.policy.admission.NodePolicy;
import io.cglet.agent.policy.lifecycle.CgroupLayout;
import io.cglet.agent.policy.resources.Hardware;
import io.cglet.agent.policy.resources.NodeResources;
import io.cglet.agent.policy.resources.QosClass;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.history.Departure;
import io.cglet.agent.report.oom.OomRecorder;
import io.cglet.agent.report.status.PodView;
import io.cglet.agent.runtime.ContainerRuntime;
import io.cglet.agent.runtime.ImageService;
import io.cglet.agent.runtime.Run;
import io.cglet.agent.runtime.Runtimes;
import io.cglet.agent.source.DesiredState;
import io.cglet.agent.source.SourceSnapshot;
import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupTarget;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Failsafe;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.machine.Topology;
import io.cglet.cgroupfs.oom.OomEvidence;
import io.cglet.cgroupfs.simulated.SimulatedKernel;
import io.cglet.cgroupfs.subtree.Subtree;
import io.cglet.cgroupfs.subtree.Subtrees;
import io.cglet.cgroupfs.time.Moment;
import io.cglet.testing.FakeProcessTable;
import io.cglet.testing.ManualClock;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** A reconciler on a simulated kernel with a manual clock, all on the test's thread. The machine outlives the agent. */
final class TestNode implements NodeViews {
    static final long MI = 1 << 20;
    static final NodeResources CAPACITY = new NodeResources(
            OptionalLong.of(4000),
            OptionalLong.of(4096 * MI),
            OptionalLong.of(30_000),
            new Bytes(4096),
            OptionalLong.of(FakeSensors.DISK_BYTES),
            new Hardware("amd64", Bytes.ZERO, Optional.of(Map.of()), Topology.uniform(1, 2, 2)));

    /** A loop that needs more passes than this at one instant is spinning. */
    private static final int MOST_PASSES = 1000;

    final CgroupVersion version;
    final ManualClock clock = new ManualClock();
    final FakeProcessTable processes = new FakeProcessTable();
    final MemoryCheckpoints store = new MemoryCheckpoints();
    final MemoryWorkloads workloads = new MemoryWorkloads(store);
    final FakeRuntime runtime;
    final List<Event> events = new ArrayList<>();
    final List<Departure> departures = new ArrayList<>();

    /** It outlives the agent, as the stored events do. */
    EventLog log = new EventLog(clock, "node", events::add);

    /** What an exec action answers, by its first word. One that is not listed never answers. */
    final Map<String, Outcome> answers = new HashMap<>(Map.of("true", Outcome.PASSED, "false", Outcome.failed("no")));

    /** Work on the agent's other threads that has not happened yet. */
    final Deque<Runnable> background = new ArrayDeque<>();

    final FakeVolumes volumes = new FakeVolumes(
            background::add, pod -> this.images.isPresent() && !pod.spec().asksForHostRuntime());

    final FakeProxy proxy = new FakeProxy(background::add);
    final FakeMeter meter = new FakeMeter(clock, () -> this.kernel);

    /** What is undone when the agent dies. */
    List<Failsafe.Undo> undos = List.of();

    boolean failsafeWorks = true;
    SimulatedKernel kernel;
    final FakeSensors sensors = new FakeSensors(() -> kernel);
    boolean evictsByDefault;
    /** With one, the next agent gives it every pod that does not ask for the host runtime. */
    Optional<FakeImages> images = Optional.empty();

    /** With any, the next agent gets its pods from these, and not from {@link #offer}. */
    final List<SimulatedSource> sources = new ArrayList<>();

    final TestDevices devices = new TestDevices(this);
    Reconciler reconciler;
    Fuse fuse = new Fuse();
    DesiredState desired = DesiredState.EMPTY;
    private NodeConfig config = NodeConfig.DEFAULTS;
    private NodeResources capacity = CAPACITY;
    private Deque<Runnable> loop = new ArrayDeque<>();
    private Moment nextPass = clock.now();
    private long uids;

    TestNode(CgroupVersion version) {
        this.version = version;
        kernel = new SimulatedKernel(version, processes)
                .withCpus(CAPACITY.hardware().topology());
        runtime = new FakeRuntime(processes, () -> kernel.cgroups(), clock, background::add);
        startAgent();
    }

    TestNode() {
        this(CgroupVersion.V2);
    }

    /** Gives the next agent a runtime for images, of which a test may stub any call. */
    FakeImages stubbedImages() {
        images = Optional.of(spy(new FakeImages(this)));
        return images.get();
    }

    /** A pod in YAML's flow style, from the inside of its spec. */
    static String pod(String name, String spec) {
        return pod(name, "", spec);
    }

    static String pod(String name, String annotations, String spec) {
        return "{apiVersion: v1, kind: Pod, metadata: {name: %s, annotations: {%s}}, spec: {%s}}"
                .formatted(name, annotations, spec);
    }

    static DesiredState desire(String... documents) {
        Manifests manifests = new ManifestReader(true)
                .read("pods.yaml", String.join("\n---\n", documents).getBytes(UTF_8));
        assertThat(documents.length == 0 ? List.<Problem>of() : manifests.problems())
                .noneMatch(Problem::isError);
        ConfigObjects objects = new ConfigObjects(
                manifests.configMaps().stream().collect(Collectors.toMap(ConfigMap::key, it -> it)),
                manifests.secrets().stream().collect(Collectors.toMap(Secret::key, it -> it)));
        return new DesiredState(SourceSnapshot.local(
                manifests.workloads(), SourceSnapshot.Undecided.NONE, objects, new Policies(manifests.policies())));
    }

    /** Makes these all that the sources want, and lets the agent do what it can at once. */
    void want(String... documents) {
        offer(desire(documents));
        settle();
    }

    void offer(DesiredState next) {
        desired = next;
        publish(next.snapshot());
    }

    void publish(SourceSnapshot snapshot) {
        loop.add(() -> reconciler.offer(snapshot));
    }

    void configure(String yaml) {
        reload(yaml);
        settle();
    }

    /** The next agent has it too, if this one dies first. */
    void reload(String yaml) {
        config = ConfigReader.read("config.yaml", yaml.getBytes(UTF_8)).config().orElseThrow();
        NodePolicy policy = policy();
        loop.add(() -> reconciler.reconfigure(policy));
    }

    void withHugePages(long bytes) {
        Map<Bytes, Bytes> pools = Map.of(new Bytes(2 * MI), new Bytes(bytes));
        capacity = capacity.with(capacity.storageBytes(), capacity.hardware().withHugePages(Optional.of(pools)));
        reconciler.reconfigure(policy());
    }

    NodePolicy policy() {
        return NodePolicy.of(config, capacity, version, path -> new BlockDevice(8, 0), "node", Run.LOOPBACK);
    }

    @Override
    public Reconciler reconciler() {
        return reconciler;
    }

    void startAgent() {
        fuse = new Fuse();
        loop = new ArrayDeque<>();
        nextPass = clock.now();
        try {
            Subtree subtree = Subtrees.simulated(kernel);
            Dependencies deps = new Dependencies(
                    fuse.guard(Subtree.class, subtree),
                    new Runtimes(
                            fuse.guard(ContainerRuntime.class, runtime),
                            images.map(it -> new Runtimes.Cri(
                                    fuse.guard(ContainerRuntime.class, it), fuse.guard(ImageService.class, it), it)),
                            images.isEmpty()),
                    this::runAction,
                    fuse.guard(PodCheckpoints.class, store),
                    fuse.guard(WorkloadCheckpoints.class, workloads),
                    log,
                    departures::add,
                    clock,
                    loop::add,
                    background::add,
                    () -> new UUID(0, ++uids).toString());
            reconciler = new LoopAssembly(
                            deps,
                            fuse.guard(ResourceManager.class, volumes),
                            volumes::emptyDirUse,
                            proxy,
                            meter,
                            this::arm,
                            new AdjustableTargets(() -> 0),
                            new OomRecorder(log, OomEvidence.NONE, subtree.root(), clock),
                            sensors,
                            evictsByDefault)
                    .build(policy(), devices);
            if (sources.isEmpty()) {
                reconciler.offer(desired.snapshot());
            }
            for (SimulatedSource source : sources) {
                reconciler.offer(source.start());
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** For the next agent. */
    void withHardware(Hardware hardware) {
        capacity = capacity.with(capacity.storageBytes(), hardware);
        kernel = new SimulatedKernel(version, processes).withCpus(hardware.topology());
    }

    private void arm(List<Failsafe.Undo> next, Runnable lost) throws IOException {
        if (!failsafeWorks && !next.isEmpty()) {
            throw new IOException("no pid is free");
        }
        undos = next;
    }

    private CompletableFuture<Outcome> runAction(ActionRequest request) {

        String word = ((Action.Exec) request.action()).command().get(0);
        runtime.journal.add("run " + word);
        return answers.containsKey(word)
                ? CompletableFuture.completedFuture(answers.get(word))
                : new CompletableFuture<>();
    }

    /** As kill -9 would. */
    void killAgent() {
        fuse.blowAfter(0);
        fuse.closeWatches();
        Optional<Set<Setting>> existing = Optional.of(EnumSet.complementOf(EnumSet.of(Setting.CPUSET)));
        kernel.cgroups()
                .converge(undos.stream()
                        .map(undo -> new CgroupTarget(undo.path(), undo.safe(), existing))
                        .toList());
        undos = List.of();
        background.clear();
    }

    void restartAgent() {
        killAgent();
        startAgent();
        settle();
    }

    /** Cuts the power, and starts an agent on the new boot. */
    void reboot() {
        killAgent();
        for (FakeRun run : runtime.alive()) {
            run.finish(OptionalInt.empty(), "");
            processes.family(run.mainPid).forEach(processes::exit);
        }
        clock.reboot();
        kernel = new SimulatedKernel(version, processes)
                .withCpus(CAPACITY.hardware().topology());
        startAgent();
    }

    /** One turn of the loop, with none of the background's work. */
    void pass() {
        runLoopTasks();
        nextPass = reconciler.pass();
    }

    private void runLoopTasks() {
        while (!loop.isEmpty()) {
            loop.remove().run();
        }
    }

    /** As another thread of the agent does: its question waits behind what the loop has been told, and wakes it. */
    List<PodView> askLoop(Predicate<NamespacedName> which) {
        if (!loop.isEmpty()) {
            nextPass = clock.now();
            runLoopTasks();
        }
        return reconciler.queries().views(which, false);
    }

    private void runSources() {
        for (SimulatedSource source : sources) {
            for (int tasks = 0;
                    source.nextDue().filter(at -> !clock.now().isBefore(at)).isPresent();
                    tasks++) {
                assertThat(tasks).as("tasks of a source at one instant").isLessThan(MOST_PASSES);
                source.runNext();
            }
        }
    }

    private Moment nextWakeUp() {
        return sources.stream().flatMap(source -> source.nextDue().stream()).reduce(nextPass, Moment::earlier);
    }

    private boolean hasWork() {
        return !loop.isEmpty() || !background.isEmpty() || !clock.now().isBefore(nextWakeUp());
    }

    /** Runs everything that is due now. */
    void settle() {
        int passes = 0;
        do {
            assertThat(passes++).as("passes at one instant").isLessThan(MOST_PASSES);
            runSources();
            while (!background.isEmpty()) {
                background.remove().run();
            }
            pass();
        } while (hasWork());
    }

    /** Wakes the loop only when it asked to be woken, so that a deadline which it forgets is missed. */
    void advance(Duration duration) {
        Moment until = clock.now().plus(duration);
        settle();
        while (!until.isBefore(nextWakeUp())) {
            clock.advance(nextWakeUp().since(clock.now()));
            runSources();
            if (hasWork()) {
                settle();
            }
        }
        clock.advance(until.since(clock.now()));
    }

    void advanceSeconds(long seconds) {
        advance(Duration.ofSeconds(seconds));
    }

    /** The living run of {@code pod/container}. */
    FakeRun run(String name) {
        List<FakeRun> runs = runtime.running().stream()
                .filter(run -> run.name().equals(name))
                .toList();
        assertThat(runs).as("runs of %s", name).hasSize(1);
        return runs.get(0);
    }

    void exit(String name, int code) {
        run(name).exit(code);
        settle();
    }

    List<String> running() {
        return runtime.running().stream().map(FakeRun::name).toList();
    }

    /** What has been done to containers since the last call. */
    List<String> done() {
        List<String> lines = List.copyOf(runtime.journal);
        runtime.journal.clear();
        return lines;
    }

    static NamespacedName key(String pod) {
        return new NamespacedName(ObjectMeta.DEFAULT_NAMESPACE, pod);
    }

    List<String> messages(String reason) {
        return events.stream()
                .filter(event -> event.reason().equals(reason))
                .map(Event::message)
                .toList();
    }

    String read(CgroupPath path, String file) throws KernelException {
        return kernel.read(path, file);
    }

    /** Every cgroup of a pod or a container. */
    List<CgroupPath> podCgroups() throws KernelException {
        List<CgroupPath> found = new ArrayList<>();
        CgroupLayout layout = new CgroupLayout(Subtrees.simulated(kernel).root());
        for (QosClass qos : QosClass.values()) {
            for (CgroupPath child : kernel.cgroups().children(layout.tier(qos))) {
                if (CgroupLayout.isPod(child)) {
                    found.add(child);
                    found.addAll(kernel.cgroups().children(child));
                }
            }
        }
        return found;
    }
}
