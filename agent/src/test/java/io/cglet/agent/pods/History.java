package io.cglet.agent.pods;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.Refusal;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.RestartPolicy;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import io.cglet.agent.policy.lifecycle.Exit;
import io.cglet.agent.policy.lifecycle.SourceKind;
import io.cglet.agent.report.status.PodView;
import io.cglet.agent.runtime.Launch;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.watch.Watch;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeMap;

/**
 * One seeded life of a node, with host pods or pods from images: edits, exits, drift, failed writes and probes, a full
 * disk, shortages, preemption, quotas, reloads, crashes and reboots.
 */
final class History {
    private static final int STEPS = 24;
    private static final List<String> NAMES = List.of("a", "b", "c");

    private static final List<String> CONFIGS = List.of(
            "{}",
            "{cpuManagerPolicy: static, reservedSystemCPUs: '0'}",
            "{maxPods: 2, qosReserved: {memory: 50%}}",
            "{evictionHard: {memory.available: 100Mi, pid.available: '500', nodefs.available: 10%, nodefs.inodesFree: 5%}, evictionPressureTransitionPeriod: 1s}");

    /** The real sources that a history has. Without files, its local pods come in ready-made snapshots. */
    enum Sources {
        NONE,
        FILES,
        API_SERVER,
        BOTH
    }

    private final Random random;
    private final Optional<FakeImages> images;

    /** Pods that may rightly have lost files: they were removed, could finish, or may have filled the disk. */
    private final Set<String> mayLoseFiles = new HashSet<>();

    private final Optional<DeviceFaults> devices;
    private final Sources sources;
    private final SimulatedSource.Local local;

    /** By name, the source of each pod that is not a local one. */
    private final Map<String, SimulatedSource> scheduled = new HashMap<>();

    private boolean hasQuota;
    private final RandomPods pods;
    private final TestNode node;
    private final Map<NamespacedName, DesiredPod> wanted = new TreeMap<>();
    private final List<Watch> faults = new ArrayList<>();
    private final List<String> story = new ArrayList<>();

    /** Whether cglet's writes reach the fuse. Those of the test and of the fake runtime must not. */
    private boolean inAgent;

    /** Only a history with files makes {@code folder}. */
    History(long seed, RandomPods pods, Sources sources, Path folder) throws IOException {
        this.sources = sources;
        this.random = new Random(new SplittableRandom(seed).nextLong());
        this.pods = pods;
        this.node = new TestNode(seed % 2 == 0 ? CgroupVersion.V2 : CgroupVersion.V1);
        this.images = Optional.of(new FakeImages(node)).filter(any -> seed % 4 >= 2);
        node.images = images;
        node.answers.put(RandomPods.PROBE, Outcome.PASSED);
        local = sources == Sources.FILES || sources == Sources.BOTH
                ? new FilePods(node, folder, pods, random, story, mayLoseFiles)
                : new ReadyMadePods(node);
        node.sources.add(local);
        if (sources == Sources.API_SERVER || sources == Sources.BOTH) {
            joinCluster();
        }
        node.restartAgent();
        if (seed % 16 < 4) {
            reload(CONFIGS.get(CONFIGS.size() - 1));
            node.settle();
        }
        devices = pods.haveDevices() ? Optional.of(new DeviceFaults(node, random, story)) : Optional.empty();
        node.runtime.beforeStart = this::checkStart;
        crashBetweenWrites();
    }

    private void joinCluster() {
        ApiServerPods cluster = new ApiServerPods(node, random, story);
        node.sources.add(cluster);
        (sources == Sources.BOTH ? List.of("c") : NAMES).forEach(name -> scheduled.put(name, cluster));

        reload("{}");
    }

    private void reload(String config) {
        node.reload(scheduled.isEmpty() ? config : "{cglet: {allowHostPods: true}, " + config.substring(1));
    }

    private void crashBetweenWrites() {
        node.kernel.failWrites(
                (path, file) -> {
                    if (inAgent) {
                        node.fuse.count();
                    }
                    return false;
                },
                Errno.EIO);
    }

    String story() {
        List<String> last = node.events.stream()
                .skip(Math.max(0, node.events.size() - 12))
                .map(event -> event.subject() + " " + event.reason() + ": " + event.message())
                .toList();
        return String.join("\n", story) + "\nThe last events:\n" + String.join("\n", last);
    }

    void play() throws IOException {
        if (sources != Sources.NONE) {
            for (String name : NAMES) {
                edit(name);
            }
        }
        for (int step = 0; step < STEPS; step++) {
            for (SimulatedSource source : node.sources) {
                source.disturb();
            }
            devices.ifPresent(DeviceFaults::disturb);
            disturb();
            letAgentWork();
        }
        heal();
        Converged.check(node);
        checkFilesKept();
        node.sources.forEach(SimulatedSource::finish);
        node.reconciler.drain();
        node.advanceSeconds(60);
        assertThat(node.reconciler.hasStopped()).isTrue();
        assertThat(node.runtime.alive()).as("processes left").isEmpty();
        assertThat(node.podCgroups()).as("cgroups left").isEmpty();
        assertThat(node.store.files).as("state left").isEmpty();
        assertThat(node.devices.disk.files).as("devices left").isEmpty();
        assertThat(node.runtime.podUids()).as("logs left").isEmpty();
        images.ifPresent(it -> assertThat(it.podUids()).as("sandboxes left").isEmpty());
        assertThat(node.volumes.emptyDirs).as("volumes left").isEmpty();
        assertThat(node.volumes.mounted).as("mounts left").isEmpty();
        assertThat(node.events).as("bugs").noneMatch(event -> event.message().contains("Exception"));
    }

    /** Whatever else happened, a pod that was wanted all along is still the same pod, with all that its runs wrote. */
    private void checkFilesKept() {
        for (PodView view : node.views()) {
            String uid = view.state().uid();
            List<FakeRun> runs = node.runtime.runs.stream()
                    .filter(run -> run.id().pod().equals(view.state().key()))
                    .toList();
            if (view.state().source() == SourceKind.LOCAL
                    && !mayLoseFiles.contains(view.state().key().name())) {
                assertThat(runs)
                        .as("runs of %s", view.state().key())
                        .allMatch(run -> run.id().podUid().equals(uid));
                images.ifPresent(it -> assertThat(node.volumes.emptyDirs.get(uid))
                        .as("the emptyDir of %s", view.state().key())
                        .isEqualTo(runs.size()));
            }
        }
    }

    private void checkStart(Launch launch) {
        devices.ifPresent(it -> it.checkStart(launch));
        assertThat(node.runtime.alive())
                .as("earlier copies of %s", launch.id())
                .noneMatch(run -> run.id().pod().equals(launch.id().pod())
                        && run.id().container().equals(launch.id().container()));
        assertThat(node.kernel.cgroups().exists(launch.cgroup()))
                .as("the cgroup of %s", launch.id())
                .isTrue();
    }

    private void disturb() throws IOException {
        String name = pick(NAMES);
        switch (random.nextInt(28)) {
            case 0, 1, 2, 3, 4 -> edit(name);
            case 5 -> want(name, Optional.empty());
            case 6, 7, 8 -> someRun("exits").ifPresent(run -> run.exit(random.nextInt(2)));
            case 9 ->
                someRun("is killed for memory").ifPresent(run -> {
                    node.kernel.recordOomKill(run.launch.cgroup());
                    run.exit(Exit.KILLED_CODE);
                });
            case 10 ->
                someRun("uses memory")
                        .ifPresent(run -> node.kernel.setMemoryUse(
                                run.launch.cgroup(),
                                new Bytes(random.nextInt(100) * TestNode.MI),
                                new Bytes(20 * TestNode.MI)));
            case 11, 12 -> drift();
            case 13 -> failWrites();
            case 14 -> {
                node.store.full = !node.store.full;
                story.add("disk full: " + node.store.full);
            }
            case 15, 16, 17 -> {
                int calls = random.nextInt(1 << random.nextInt(9));
                story.add("a crash is " + calls + " calls away");
                node.fuse.blowAfter(calls);
            }
            case 18 -> command(name);
            case 19, 20 -> runShort();
            case 21, 22 ->
                want("vital", Optional.of(RandomPods.VITAL).filter(any -> !wanted.containsKey(TestNode.key("vital"))));
            case 23 -> {
                hasQuota = !hasQuota;
                story.add("quota: " + hasQuota);
                local.setQuota(hasQuota);
            }
            case 24 -> {
                String config = pick(CONFIGS);
                story.add("reload " + config);
                reload(config);
            }
            case 25 -> {
                boolean passes = random.nextBoolean();
                story.add("probes pass: " + passes);
                node.answers.put(RandomPods.PROBE, passes ? Outcome.PASSED : Outcome.failed("no"));
            }
            case 26 -> images.ifPresent(this::upsetRuntime);
            default -> upset();
        }
    }

    /** Of any resource, because of a pod or of something else. */
    private void runShort() {
        FakeSensors machine = node.sensors;
        switch (random.nextInt(6)) {
            case 0 -> machine.outsideBytes = machine.outsideBytes == 0 ? 4000 * TestNode.MI : 0;
            case 1 -> machine.outsideTasks = machine.outsideTasks == 0 ? 29_900 : 0;
            case 2 -> machine.freeInodes = machine.freeInodes == 0 ? FakeSensors.INODES : 0;
            case 3 ->
                someRun("fills the disk with its log").ifPresent(run -> {
                    mayLoseFiles.add(run.id().pod().name());
                    node.runtime.logBytes.put(run.id().pod().name(), FakeSensors.DISK_BYTES - 500 * TestNode.MI);
                    machine.freeDiskBytes = 500 * TestNode.MI;
                });
            default ->
                someRun("fills the memory")
                        .ifPresent(run -> node.kernel.setMemoryUse(
                                run.launch.cgroup(), new Bytes(4050 * TestNode.MI), Bytes.ZERO));
        }
        story.add("others hold %d bytes and %d tasks; %d inodes are free"
                .formatted(machine.outsideBytes, machine.outsideTasks, machine.freeInodes));
    }

    private void upsetRuntime(FakeImages runtime) {
        if (random.nextBoolean() || runtime.podsWithSandboxes().isEmpty()) {
            runtime.down = !runtime.down;
            story.add("the runtime is down: " + runtime.down);
        } else {
            String uid = pick(runtime.podsWithSandboxes());
            story.add("the sandbox of " + uid + " ends");
            runtime.loseSandbox(uid);
        }
    }

    private void edit(String name) throws IOException {
        want(name, Optional.of(pods.next(name, Optional.ofNullable(wanted.get(TestNode.key(name))), random)));
    }

    private void want(String name, Optional<DesiredPod> pod) throws IOException {
        story.add(name + " := " + pod.map(pods::describe).orElse("nothing"));
        if (pod.filter(it -> it.pod().spec().restartPolicy() == RestartPolicy.ALWAYS)
                .isEmpty()) {
            mayLoseFiles.add(name);
        }
        wanted.compute(TestNode.key(name), (key, before) -> pod.orElse(null));
        scheduled.getOrDefault(name, local).want(name, pod);
    }

    private Optional<FakeRun> someRun(String what) {
        List<FakeRun> running = node.runtime.running();
        Optional<FakeRun> run = running.isEmpty() ? Optional.empty() : Optional.of(pick(running));
        run.ifPresent(it -> story.add(it.name() + " " + what));
        return run;
    }

    private void drift() throws KernelException {
        List<CgroupPath> paths = node.podCgroups();
        if (paths.isEmpty()) {
            return;
        }
        CgroupPath path = pick(paths);
        String file = pick(
                node.version == CgroupVersion.V2
                        ? List.of("cpu.weight", "cpu.max", "memory.max", "pids.max")
                        : List.of("cpu.shares", "cpu.cfs_quota_us", "memory.limit_in_bytes", "pids.max"));
        long value = file.startsWith("memory") ? 512 * TestNode.MI : 5000;
        try {
            node.kernel.write(path, file, Long.toString(value));
            story.add("drift in " + file + " of " + path);
        } catch (KernelException refused) {
            story.add("the kernel refuses drift in " + file + " of " + path);
        }
    }

    private void failWrites() {
        if (faults.isEmpty()) {
            Random coin = new Random(random.nextLong());
            faults.add(node.kernel.failWrites((path, file) -> inAgent && coin.nextInt(4) == 0, Errno.EIO));
        } else {
            faults.remove(0).close();
        }
        story.add("writes fail: " + !faults.isEmpty());
    }

    private void command(String name) {
        boolean restart = random.nextBoolean();
        story.add((restart ? "restart " : "pause ") + name);
        try {
            if (restart) {
                node.reconciler.queries().restart(TestNode.key(name));
            } else {
                node.reconciler.queries().pause(TestNode.key(name), Duration.ofSeconds(20));
            }
        } catch (Refusal refusal) {
            story.add(refusal.getMessage());
        }
    }

    private void upset() {
        switch (random.nextInt(3)) {
            case 0 -> {
                story.add("reboot");
                images.ifPresent(FakeImages::reboot);
                node.reboot();
                faults.clear();
                crashBetweenWrites();
            }
            case 1 -> {
                story.add("the state files are lost");
                node.store.files.clear();
                comeBack();
            }
            default -> {
                story.add("the wall clock steps");
                node.clock.stepWallClock(Duration.ofHours(random.nextInt(48) - 24));
            }
        }
    }

    /** Often too little for the agent to finish, so that the next disturbance finds it half-way. */
    private void letAgentWork() {
        int effort = random.nextInt(5);
        story.add("  work " + effort);
        inAgent = true;
        try {
            switch (effort) {
                case 0 -> node.pass();
                case 1 -> {
                    node.pass();
                    node.pass();
                }
                case 2 -> node.settle();
                default -> node.advance(Duration.ofMillis(random.nextInt(12_000)));
            }
            Recount.check(node.reconciler);
        } catch (Fuse.Blown crash) {
            inAgent = false;
            comeBack();
        } finally {
            inAgent = false;
        }
    }

    /** A start that was under way at the crash has either happened or not. */
    private void comeBack() {
        story.add("  crash");
        node.fuse.blowAfter(0);
        for (Runnable task : node.background) {
            try {
                if (random.nextBoolean()) {
                    task.run();
                }
            } catch (Fuse.Blown dead) {
                story.add("  a task dies with it");
            }
        }
        node.killAgent();
        images.ifPresent(FakeImages::forgetAgent);
        node.clock.advance(Duration.ofMillis(random.nextInt(3000)));
        if (random.nextInt(3) == 0) {
            someRun("exits unseen").ifPresent(run -> run.exit(1));
        }
        node.startAgent();
    }

    /** Ends every fault, lets init containers succeed, and waits out the longest back-off. */
    private void heal() throws IOException {
        story.add("heal");
        node.fuse.disarm();
        faults.forEach(Watch::close);
        node.store.full = false;
        devices.ifPresent(DeviceFaults::heal);
        node.sensors.outsideBytes = 0;
        node.sensors.outsideTasks = 0;
        node.sensors.freeInodes = FakeSensors.INODES;
        node.sensors.freeDiskBytes = FakeSensors.DISK_BYTES;
        node.runtime.logBytes.clear();
        node.answers.put(RandomPods.PROBE, Outcome.PASSED);
        images.ifPresent(it -> it.down = false);
        local.setQuota(false);
        want("vital", Optional.empty());
        reload("{}");
        for (SimulatedSource source : node.sources) {
            source.heal();
        }
        // A real source has a back-off of its own, and orphans wait for it.
        for (int round = 0; round < (sources == Sources.NONE ? 4 : 6); round++) {
            for (FakeRun run : node.runtime.running()) {
                node.kernel.setMemoryUse(run.launch.cgroup(), new Bytes(0), new Bytes(0));
                if (run.id().container().equals(RandomPods.INIT)) {
                    run.exit(0);
                }
            }
            node.advanceSeconds(20);
        }
    }

    private <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
