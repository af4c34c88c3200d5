package io.cglet.agent.managers.volume;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.plugin.Plugin;
import io.cglet.agent.base.plugin.RootDir;
import io.cglet.agent.model.api.CsiDriverSpec;
import io.cglet.agent.model.api.CsiVolume;
import io.cglet.agent.pods.StopKind;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.runtime.PodContext;
import io.cglet.cgroupfs.mounts.Mounter;
import io.cglet.cgroupfs.quota.ProjectQuotas;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Seeded histories of pods with CSI volumes. The agent dies and the machine reboots between any two steps, the driver comes, goes,
 * refuses and times out on work that it then does, and one volume hangs. {@code -Dcglet.firstSeed=N -Dcglet.histories=1} replays one.
 */
class CsiSimulationTest {
    private static final List<String> HANDLES = List.of("shared", "single-1", "single-2");
    private static final Plugin PLUGIN =
            new Plugin(CsiDrivers.PLUGIN_TYPE, FolderDriver.NAME, Path.of("/none"), List.of("1.0.0"));

    @Test
    void nothingIsLostPublishedTwiceOrLeft(@TempDir Path folder) throws IOException {
        long first = Long.getLong("cglet.firstSeed", 0);
        for (long seed = first; seed < first + Long.getLong("cglet.histories", 100); seed++) {
            History history = new History(folder.resolve(Long.toString(seed)), seed);
            try {
                history.play();
            } catch (AssertionError | RuntimeException e) {
                throw new AssertionError("seed " + seed + ": " + e + "\n" + String.join("\n", history.story), e);
            }
        }
    }

    /** A pod as the loop has it. */
    private static final class SimulatedPod {
        final PodContext context;
        final List<String> handles;
        Optional<CompletableFuture<Void>> preparing = Optional.empty();
        boolean runs;

        SimulatedPod(String uid, List<String> handles, boolean hasInline) {
            this.handles = handles;
            List<String> names = Stream.concat(
                            handles.stream(), Stream.of("inline").filter(any -> hasInline))
                    .toList();
            String volumes = names.stream()
                    .map(it -> "{name: %s, %s}"
                            .formatted(
                                    it,
                                    it.equals("inline")
                                            ? "csi: {driver: folders.test}"
                                            : "persistentVolumeClaim: {claimName: " + it + "}"))
                    .collect(Collectors.joining(","));
            String mounts = names.stream()
                    .map(it -> "{name: %s, mountPath: /%1$s}".formatted(it))
                    .collect(Collectors.joining(","));
            context = TestPods.inCluster(
                    uid,
                    "volumes: [%s], containers: [{name: app, volumeMounts: [%s]}]".formatted(volumes, mounts),
                    handles.stream()
                            .collect(Collectors.toMap(
                                    it -> it,
                                    it -> TestPods.csi(
                                            it, it.equals("shared") ? "ReadWriteOnce" : "ReadWriteOncePod", "", ""))));
        }
    }

    private static final class History {
        final List<String> story = new ArrayList<>();
        private final Random random;
        private final StateDir stateDir;
        private final RootDir root;
        private final FakeTimers timers = new FakeTimers();
        private final FakeClusterStorage cluster = new FakeClusterStorage();
        private final SimulatedDriver driver;
        private final Map<String, SimulatedPod> pods = new TreeMap<>();
        private final Map<String, List<Path>> mountsOfRunning = new HashMap<>();
        private final List<Runnable> tasks = new ArrayList<>();
        private VolumeManager volumes;
        private boolean isRegistered;

        History(Path folder, long seed) {
            random = new Random(seed * 7919);
            stateDir = new StateDir(folder);
            root = new RootDir(folder.resolve("kubelet"));
            driver = new SimulatedDriver(seed % 4 != 0, story);
            cluster.spec = CsiDriverSpec.of(
                    TestPods.yaml("{spec: {volumeLifecycleModes: [Persistent, Ephemeral], requiresRepublish: "
                            + (seed % 3 == 0) + "}}"));
        }

        void play() throws IOException {
            startAgent();
            setRegistered(true);
            for (int i = 0; i < 400; i++) {
                disturb(random.nextInt(200));
                check();
            }
            cluster.down = false;
            setRegistered(true);
            driver.hung.add("single-2");
            settle();
            // A pod keeps the volumes that it has got while it waits for others, as with a kubelet.
            pods.forEach((uid, pod) -> {
                if (!pod.handles.contains("single-2")
                        && (!pod.handles.contains("single-1") || usersOf("single-1") == 1)) {
                    boolean isBehindHung = pod.handles.contains("single-1")
                            && !cluster.heldPods.stream().allMatch(pods::containsKey);
                    assertThat(pod.runs || isBehindHung)
                            .as("%s runs beside a volume that hangs", uid)
                            .isTrue();
                }
            });
            driver.hung.clear();
            settle();
            pods.forEach((uid, pod) -> assertThat(
                            pod.runs || pod.handles.stream().anyMatch(it -> !it.equals("shared") && usersOf(it) > 1))
                    .as("%s runs", uid)
                    .isTrue());
            List.copyOf(pods.keySet()).forEach(this::delete);
            settle();
            assertThat(driver.handlesInUse()).isEmpty();
            assertThat(List.of(cluster.inUse, cluster.heldPods, cluster.attachedHandles, volumes.recover()))
                    .allMatch(Set::isEmpty);
            assertThat(timers.isIdle()).as("no timer is left").isTrue();
            try (Stream<Path> left = Files.walk(stateDir.path(), 4)) {
                assertThat(left.map(it -> stateDir.path().relativize(it).toString()))
                        .isSubsetOf(
                                "",
                                "csi",
                                "sandboxes",
                                "kubelet",
                                "kubelet/pods",
                                "kubelet/cglet-csi",
                                "kubelet/plugins",
                                "kubelet/plugins/kubernetes.io",
                                "kubelet/plugins/kubernetes.io/csi");
            }
        }

        private long usersOf(String handle) {
            return pods.values().stream()
                    .filter(it -> it.handles.contains(handle))
                    .count();
        }

        private void disturb(int what) throws IOException {
            Optional<String> pod =
                    pods.keySet().stream().skip(random.nextInt(pods.size() + 1)).findFirst();
            if (what < 120) {
                runTask();
            } else if (what < 160) {
                driver.step(random, true);
            } else if (what < 178) {
                sync();
            } else if (what < 184 && pods.size() < 4) {
                String uid = "pod-" + story.size();
                List<String> handles =
                        HANDLES.stream().filter(any -> random.nextInt(5) < 2).toList();
                pods.put(uid, new SimulatedPod(uid, handles, handles.isEmpty() || random.nextInt(4) == 0));
                story.add("create " + uid + " with " + handles);
            } else if (what < 188) {
                pod.ifPresent(this::delete);
            } else if (what < 192) {
                timers.advance(Duration.ofSeconds(random.nextInt(70)));
            } else if (what < 194) {
                story.add("the agent dies");
                startAgent();
            } else if (what < 195) {
                story.add("reboot");
                timers.clock.reboot();
                driver.reboot();
                pods.values().forEach(it -> it.runs = false);
                mountsOfRunning.clear();
                startAgent();
            } else if (what < 199) {
                setRegistered(random.nextInt(4) > 0);
            } else {
                cluster.down = random.nextInt(3) == 0;
            }
        }

        private boolean runTask() {
            if (tasks.isEmpty()) {
                return false;
            }
            tasks.remove(random.nextInt(tasks.size())).run();
            return true;
        }

        private void settle() throws IOException {
            for (int round = 0; round < 8; round++) {
                sync();
                while (runTask() || driver.step(random, false)) {
                    check();
                }
                timers.advance(Duration.ofMinutes(2));
            }
        }

        private void startAgent() throws IOException {
            tasks.clear();
            timers.clear();
            driver.agentDied();
            pods.values().forEach(it -> it.preparing = Optional.empty());
            EventLog events = new EventLog(timers.clock, "node", event -> {
                if (event.reason().equals("StateWarning") || event.message().contains("internal error")) {
                    driver.breaches.add(event.message());
                }
            });
            Mounter mounter = new FakeMounter(driver.mounted, new ArrayList<>());
            CsiVolumes csi = new CsiVolumes(stateDir, root, mounter, events, tasks::add, timers, timers.clock.bootId());
            volumes = new VolumeManager(new VolumeManager.Setup(
                    stateDir,
                    mounter,
                    new ClaimManager(stateDir, ProjectQuotas.NONE, events, tasks::add),
                    Optional.of(csi),
                    events,
                    tasks::add,
                    timers.clock,
                    timers));
            volumes.recover();
            csi.join(cluster);
            pods.values().stream().filter(it -> it.runs).forEach(it -> {
                var unused = volumes.refresh(it.context);
            });
            isRegistered = false;
            setRegistered(random.nextInt(3) > 0);
        }

        private void setRegistered(boolean is) {
            CsiDrivers drivers = volumes.csi().orElseThrow().drivers();
            if (is && !isRegistered) {
                drivers.register(PLUGIN, driver.connect(), () -> {}).join();
            } else if (!is && isRegistered) {
                drivers.deregister(PLUGIN);
            }
            isRegistered = is;
        }

        private void delete(String uid) {
            story.add("delete " + uid);
            pods.remove(uid);
            mountsOfRunning.remove(uid);
            var unused = volumes.release(uid, StopKind.FINAL);
        }

        /** What the loop and the attach-detach controller do. */
        private void sync() throws IOException {
            for (SimulatedPod pod : pods.values()) {
                cluster.attachedHandles.addAll(pod.handles);
                if (pod.preparing
                        .filter(it -> it.isDone() && !it.isCompletedExceptionally())
                        .isPresent()) {
                    story.add("start " + pod.context.uid());
                    pod.runs = true;
                    mountsOfRunning.put(pod.context.uid(), TestPods.hostPaths(volumes, pod.context));
                }
                pod.preparing = pod.preparing.filter(it -> !it.isDone());
                if (!pod.runs && pod.preparing.isEmpty()) {
                    pod.preparing = Optional.of(volumes.prepare(pod.context, "app", false));
                }
            }
            for (String uid : new TreeSet<>(volumes.recover())) {
                if (!pods.containsKey(uid)) {
                    var unused = volumes.release(uid, StopKind.FINAL);
                }
            }
            cluster.attachedHandles.removeIf(
                    it -> usersOf(it) == 0 && !cluster.inUse.contains(CsiVolume.uniqueName(FolderDriver.NAME, it)));
        }

        private void check() {
            assertThat(driver.breaches).isEmpty();
            for (String handle : driver.handlesInUse()) {
                if (HANDLES.contains(handle)) {
                    assertThat(cluster.inUse).contains(CsiVolume.uniqueName(FolderDriver.NAME, handle));
                    assertThat(cluster.attachedHandles).contains(handle);
                }
            }
            driver.published
                    .keySet()
                    .forEach(path -> assertThat(cluster.heldPods)
                            .as("pods that may not be deleted")
                            .anyMatch(uid -> path.contains("/" + uid + "/")));
            mountsOfRunning.values().forEach(paths -> assertThat(driver.mounted).containsAll(paths));
        }
    }
}
