package io.cglet.agent.app.policies;

import static io.cglet.agent.app.policies.PolicyNode.MI;
import static io.cglet.agent.app.policies.PolicyNode.SYSTEM;
import static io.cglet.agent.app.policies.PolicyNode.policy;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.Io;
import io.cglet.agent.report.targets.PolicyView;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.linux.Errno;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Seeded histories in which policies come and go and the agent dies. A twin machine without any policy says what to restore. */
class PolicyHistoriesTest {
    private static final int STEPS = 25;
    private static final List<String> UNITS = List.of("db.service", "db-copy.service", "web.service");

    @TempDir
    Path root;

    /** An error, so that none of the agent's handlers catches it. */
    private static final class Crash extends Error {
        private static final long serialVersionUID = 1;
    }

    private interface Change {
        void on(PolicyNode machine) throws IOException;
    }

    @Test
    void everyTargetEndsAsIfThereHadBeenNoPolicy() throws IOException {
        int first = Integer.getInteger("cglet.firstSeed", 0);
        int crashes = 0;
        for (int seed = first; seed < first + Math.min(60, Integer.getInteger("cglet.histories", 60)); seed++) {
            History history = new History(root.resolve("seed" + seed), seed);
            try {
                history.play();
            } catch (AssertionError e) {
                throw new AssertionError("seed " + seed + ": " + String.join("\n", history.story) + e.getMessage(), e);
            }
            crashes += history.crashes;
        }
        assertThat(crashes).isPositive();
    }

    private static final class History {
        final List<String> story = new ArrayList<>();
        int crashes;
        private final Random random;
        private final PolicyNode node;
        private final PolicyNode twin;
        private final List<CgroupPath> cgroups = new ArrayList<>();
        private final Map<String, String> policies = new TreeMap<>();
        private int writesLeft = -1;
        private Map<Path, String> filesAtCrash = Map.of();

        History(Path folder, int seed) throws IOException {
            random = new Random(seed);
            CgroupVersion version = CgroupVersion.values()[seed % 2];
            node = new PolicyNode(folder.resolve("node"), version);
            twin = new PolicyNode(folder.resolve("twin"), version);
            node.systemd.aroundCall = this::countWrite;
            node.kernel.failWrites(
                    (path, file) -> {
                        countWrite();
                        return false;
                    },
                    Errno.EIO);
        }

        private void countWrite() {
            if (writesLeft >= 0 && writesLeft-- == 0) {
                filesAtCrash = Io.get(node.systemd::runtimeFiles);
                throw new Crash();
            }
        }

        void play() throws IOException {
            for (String unit : UNITS) {
                String own = pick("Description=", "MemoryMax=512M", "CPUQuota=30%", "TasksMax=77");
                both(unit + " has " + own, machine -> machine.service(unit, own));
                cgroups.add(SYSTEM.child(unit));
            }
            CgroupPath leaf = node.createContainer("ci-1", "a", 48 * MI);
            twin.createContainer("ci-1", "a", 48 * MI);
            node.run(leaf);
            cgroups.addAll(List.of(leaf.parent(), leaf));
            for (int step = 0; step < STEPS; step++) {
                step();
                node.advanceSeconds(2);
                assertInForce();
            }
            policies.clear();
            offer();
            node.advanceSeconds(20);
            for (CgroupPath path : cgroups) {
                assertThat(node.files(path)).as("%s", path).isEqualTo(twin.files(path));
            }
            assertThat(node.systemd.runtimeFiles().values())
                    .containsExactlyInAnyOrderElementsOf(
                            twin.systemd.runtimeFiles().values());
            assertThat(node.stateDir.targets()).doesNotExist();
        }

        private void step() throws IOException {
            String unit = UNITS.get(random.nextInt(UNITS.size()));
            CgroupPath path = SYSTEM.child(unit);
            switch (random.nextInt(8)) {
                case 0, 1, 2 -> {
                    String name = pick("a", "b", "c");
                    String cpu = pick("", "cpu: 100m,", "cpu: 2,");
                    policies.put(
                            name,
                            policy(
                                    name,
                                    pick("", "cglet/pids: '9',")
                                            + pick("", "cglet/io: /dev/vdb wiops=" + pick("5", "6") + ",")
                                            + (cpu.isEmpty() ? "" : pick("", "cglet/cpu-burst: 100%")),
                                    pick("unit: 'db*'", "unit: " + unit, "container: 'ci-*'"),
                                    "limits: {" + cpu + pick("", "memory: 32Mi", "memory: 1Gi") + "}"));
                    offer();
                }
                case 3 -> {
                    policies.remove(pick("a", "b", "c"));
                    offer();
                }
                case 4 -> {
                    // Each in one way only: of two ways, which counts would depend on whether systemd has reloaded
                    // since.
                    String assignment = pick("TasksMax=33", "TasksMax=44", "MemoryLow=4M", "CPUWeight=300");
                    both(
                            "set-property " + unit + " " + assignment,
                            machine -> machine.systemd.setProperty(
                                    unit, assignment.startsWith("Tasks"), List.of(assignment)));
                }
                case 5 -> both("daemon-reload", machine -> machine.systemd.reload());
                default -> {
                    boolean runs = twin.kernel.cgroups().exists(path);
                    both(
                            (runs ? "stop " : "start ") + unit,
                            runs ? machine -> machine.systemd.stop(unit) : machine -> machine.systemd.start(unit));
                    node.announce(path);
                }
            }
        }

        private void offer() throws IOException {
            writesLeft = random.nextBoolean() ? random.nextInt(20) : -1;
            story.add("want " + policies.values() + ", dying after " + writesLeft + " writes");
            try {
                node.want(policies.values().toArray(String[]::new));
            } catch (Crash crash) {
                crashes++;
                node.systemd.putBack(filesAtCrash); // a process that is killed runs no finally block
                if (random.nextBoolean()) {
                    story.add("all policies go while the agent is down");
                    policies.clear();
                    node.wantLater();
                }
                node.restartAgent();
            }
            writesLeft = -1;
        }

        private void assertInForce() {
            for (PolicyView view : node.manager.views()) {
                assertThat(view.count(PolicyView.State.FAILED)).as("%s", view).isZero();
                view.targets().stream()
                        .filter(it -> it.state() == PolicyView.State.APPLIED
                                && !it.files().isEmpty())
                        .forEach(it -> assertThat(node.files(it.cgroup())).containsAllEntriesOf(it.files()));
            }
        }

        private void both(String what, Change change) throws IOException {
            story.add(what);
            change.on(node);
            change.on(twin);
        }

        private String pick(String... choices) {
            return choices[random.nextInt(choices.length)];
        }
    }
}
