package io.cglet.agent.app.policies;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.app.observe.ObservedPod;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.inspect.Inventory;
import io.cglet.agent.inspect.TargetSearch;
import io.cglet.agent.managers.adjust.AdjustableTargets;
import io.cglet.agent.managers.adjust.AdjustmentManager;
import io.cglet.agent.managers.cgroup.ManagedCgroups;
import io.cglet.agent.managers.cgroup.PolicyManager;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.model.api.ResourcePolicy;
import io.cglet.agent.model.config.ConfigReader;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.model.document.Problem;
import io.cglet.agent.model.manifest.ManifestReader;
import io.cglet.agent.model.manifest.Manifests;
import io.cglet.agent.pods.FakeMeter;
import io.cglet.agent.policy.resources.DiskResolver;
import io.cglet.agent.policy.resources.NodeResources;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.history.Watched;
import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupTarget;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.ControlValue;
import io.cglet.cgroupfs.Failsafe;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.simulated.SimulatedKernel;
import io.cglet.cgroupfs.systemd.UnitOverrides;
import io.cglet.cgroupfs.time.Moment;
import io.cglet.testing.FakeProcessTable;
import io.cglet.testing.ManualClock;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.stream.Collectors;

/** A policy manager on a simulated kernel with a manual clock, all on the test's thread. The machine outlives the agent. */
final class PolicyNode {
    static final long MI = 1 << 20;
    static final CgroupPath SYSTEM = CgroupPath.of("/system.slice");
    private static final Bytes PAGE = new Bytes(4096);
    private static final NodeResources CAPACITY =
            new NodeResources(OptionalLong.of(4000), OptionalLong.of(4096 * MI), OptionalLong.of(30_000), PAGE);

    final ManualClock clock = new ManualClock();
    final FakeProcessTable processes = new FakeProcessTable();
    final EventLog events = new EventLog(clock, "node", event -> {});
    final List<ObservedPod> pods = new ArrayList<>();
    final int ownPid = processes.spawn();
    final Path root;
    final StateDir stateDir;
    final SimulatedKernel kernel;
    final FakeSystemd systemd;
    final FakeMeter meter;

    /** What the failsafe would undo if the agent died now. */
    List<Failsafe.Undo> undos = List.of();

    PolicyManager manager;
    boolean complete = true;

    private AdjustableTargets targets;
    private AdjustmentManager adjustments;
    private NodeConfig config = NodeConfig.DEFAULTS;
    private List<ResourcePolicy> policies = List.of();
    private Deque<Runnable> tasks = new ArrayDeque<>();
    private Optional<Moment> nextPass = Optional.empty();

    PolicyNode(Path root, CgroupVersion version) throws IOException {
        this.root = root;
        stateDir = new StateDir(Files.createDirectories(root.resolve("state")));
        kernel = new SimulatedKernel(version, processes);
        systemd = new FakeSystemd(root, kernel);
        meter = new FakeMeter(clock, () -> kernel);
        startAgent();
    }

    /** From the insides of its annotations, target and resources, in YAML's flow style. */
    static String policy(String name, String annotations, String target, String resources) {
        return "{apiVersion: cglet/v1, kind: ResourcePolicy, metadata: {name: %s, annotations: {%s}}, spec: {target: {%s}, resources: {%s}}}"
                .formatted(name, annotations, target, resources);
    }

    static List<ResourcePolicy> read(String... documents) {
        Manifests manifests = new ManifestReader(false)
                .read("p.yaml", String.join("\n---\n", documents).getBytes(UTF_8));
        assertThat(documents.length == 0 ? List.<Problem>of() : manifests.problems())
                .noneMatch(Problem::isError);
        return new Policies(manifests.policies()).resourcePolicies();
    }

    /** In place of the one before, as if that had been killed. */
    void startAgent() throws IOException {
        tasks = new ArrayDeque<>();
        DiskResolver disks = path -> {
            if (!path.toString().equals("/dev/vdb")) {
                throw new IOException(path + " does not exist");
            }
            return new BlockDevice(254, 16);
        };
        manager = new PolicyManager(
                new PolicyManager.Dependencies(
                        new ManagedCgroups.Context(kernel.cgroups(), events, clock, tasks::add, tasks::add),
                        Optional.of(new UnitOverrides(systemd, root)),
                        new MachineTargets(
                                new TargetSearch(inventory(), OptionalInt.of(ownPid)),
                                any -> new MachineTargets.KubeletPods(List.copyOf(pods), List.of()),
                                parents -> {}),
                        stateDir,
                        CAPACITY,
                        disks,
                        true),
                config);
        manager.offer(policies, complete);
        targets = new AdjustableTargets(() -> 0);
        adjustments = new AdjustmentManager(
                new AdjustmentManager.Context(
                        clock,
                        tasks::add,
                        tasks::add,
                        events,
                        meter,
                        (all, lost) -> undos = all,
                        () -> config,
                        () -> CAPACITY),
                List.of(targets));
    }

    List<Watched> watched() {
        return targets.watchedBeside(List.of());
    }

    Inventory inventory() {
        return new Inventory(kernel.reader(), root, stateDir);
    }

    void restartAgent() throws IOException {
        startAgent();
        settle();
    }

    /** The next agent gets them. */
    void wantLater(String... documents) {
        policies = read(documents);
    }

    void want(String... documents) {
        wantLater(documents);
        manager.offer(policies, complete);
        settle();
    }

    void configure(String yaml) {
        config = ConfigReader.read("config.yaml", yaml.getBytes(UTF_8)).config().orElseThrow();
        manager.reconfigure(config);
        settle();
    }

    /** As inotify would. Too little time passes for a sweep. */
    void announce(CgroupPath created) {
        manager.noteCreated(created);
        advance(Duration.ofMillis(100));
    }

    CgroupPath service(String name, String... assignments) throws IOException {
        systemd.add(SYSTEM.child(name), false, assignments);
        announce(SYSTEM.child(name));
        return SYSTEM.child(name);
    }

    /** As Podman makes one with crun, up to the start of its command. Returns the leaf. */
    CgroupPath createContainer(String name, String id, long memoryBytes) throws IOException {
        Path index = Files.createDirectories(root.resolve("var/lib/containers/storage/overlay-containers"))
                .resolve("containers.json");
        Files.writeString(index, "[{\"id\": \"" + id.repeat(64) + "\", \"names\": [\"" + name + "\"]}]");
        CgroupPath scope = CgroupPath.of("/machine.slice/libpod-" + id.repeat(64) + ".scope");
        systemd.add(scope, true, "MemoryMax=" + memoryBytes);
        CgroupPath leaf = scope.child("container");
        kernel.cgroups()
                .converge(List.of(new CgroupTarget(
                        leaf,
                        CgroupSettings.DEFAULTS
                                .withMemoryMax(Limit.of(memoryBytes))
                                .withPidsMax(Limit.of(2048)))));
        return leaf;
    }

    void run(CgroupPath cgroup) throws IOException {
        kernel.cgroups().attach(cgroup, processes.spawn());
    }

    void settle() {
        int passes = 0;
        do {
            assertThat(passes++).as("passes at one instant").isLessThan(100);
            while (!tasks.isEmpty()) {
                tasks.remove().run();
            }
            nextPass = manager.pass();
            targets.offer(
                    manager.adjustable(), kernel.cgroups(), (id, all) -> tasks.add(() -> manager.adjust(id, all)));
            Moment adjustAt = adjustments.sync(clock.now());
            nextPass = nextPass.map(at -> Moment.earlier(at, adjustAt));
        } while (!tasks.isEmpty()
                || nextPass.filter(at -> !clock.now().isBefore(at)).isPresent());
    }

    /** Makes a pass only when one is asked for. */
    void advance(Duration duration) {
        Moment until = clock.now().plus(duration);
        settle();
        while (nextPass.filter(at -> !until.isBefore(at)).isPresent()) {
            clock.advance(nextPass.get().since(clock.now()));
            settle();
        }
        clock.advance(until.since(clock.now()));
    }

    void advanceSeconds(long seconds) {
        advance(Duration.ofSeconds(seconds));
    }

    boolean isIdle() {
        return nextPass.isEmpty();
    }

    String read(CgroupPath cgroup, String file) throws IOException {
        return kernel.read(cgroup, file);
    }

    Map<String, String> files(CgroupPath cgroup) {
        return kernel.reader().controlValues(cgroup, PAGE).stream()
                .collect(Collectors.toMap(ControlValue::file, ControlValue::text));
    }

    /** The reason and message of its Ready condition, or "Ready". */
    String status(String policy) {
        return manager.views().stream()
                .filter(it -> it.policy().key().name().equals(policy))
                .findFirst()
                .orElseThrow()
                .unready()
                .map(why -> why.reason() + ": " + why.message())
                .orElse("Ready");
    }

    List<String> messages(String reason) {
        return events.all().stream()
                .filter(it -> it.reason().equals(reason))
                .map(Event::message)
                .toList();
    }
}
