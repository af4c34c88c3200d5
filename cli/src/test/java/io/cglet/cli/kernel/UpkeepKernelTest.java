package io.cglet.cli.kernel;

import static io.cglet.cli.kernel.TestPod.FILL;
import static io.cglet.cli.kernel.TestPod.IDLE;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.server.control.Operation;
import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Pods stay true through edits, outside writes, a full disk, bad neighbours and the agent's death. */
class UpkeepKernelTest extends SharedAgentTest {
    private static final long MIB = 1 << 20;

    TestAgent newAgent(String config) throws Exception {
        return new TestAgent(config);
    }

    @BeforeAll
    void start() throws Exception {
        agent = newAgent("containerLogMaxSize: 256Ki\ncontainerLogMaxFiles: 2");
        Guest.sh("mount -t tmpfs -o size=16m,mode=700 none \"$1\"", agent.stateDir());
        agent.start();
    }

    @Test
    void theNextAgentAdoptsWhatRunsAndLearnsHowTheRestEnded() throws Exception {
        Path go = agent.folder().resolve("go");
        String wait = "until [ -e " + go + " ]; do sleep 1; done; ";
        agent.write(limited("fails", wait + "echo last words; exit 42", 16).neverRestarted());
        agent.write(limited("hog", wait + "exec " + FILL, 16).neverRestarted());
        Cgroup stays = agent.run(limited("stays", IDLE, 16));
        long pid = agent.pid("stays", "app");
        List<Cgroup> termination = List.of(agent.cgroup("fails", "app"), agent.cgroup("hog", "app"));

        agent.signal("KILL");
        agent.awaitExit();
        Files.createFile(go);
        for (Cgroup cgroup : termination) {
            // A runtime removes the cgroup with the last process.
            Await.value(
                    "an end",
                    () -> Guest.sh("cat \"$1\" 2>/dev/null || true", cgroup.file("cgroup.procs")),
                    String::isEmpty);
        }
        stays.write("pids.max", "77");
        agent.start();

        assertThat(agent.awaitEnd("fails")).isEqualTo("Error 42");
        assertThat(agent.logs("fails")).isEqualTo("last words");
        assertThat(agent.awaitEnd("hog")).isEqualTo("OOMKilled 137");
        assertUndisturbed("stays", pid);
        assertThat(agent.awaitEvents("stays", "DriftRepaired"))
                .singleElement()
                .asString()
                .contains("\"77\"");
    }

    @Test
    void driftIsPutBackUnlessPausedAndAFightIsSlowedDown() throws Exception {
        Cgroup pod = agent.run(TestPod.onHost("drifter").running(IDLE).annotation("cglet/pids", "20"))
                .parent();
        for (int value = 31; value <= 35; value++) {
            System.out.println("drift was put back in " + millisToRepair(pod, value) + " ms");
        }
        assertThat(agent.awaitEvents("drifter", "DriftRepaired").get(0)).contains("pids.max", "\"31\"", "\"20\"");

        Await.condition("a fight", () -> {
            for (int round = 0; round < 6; round++) {
                millisToRepair(pod, 40);
            }
            return agent.events("drifter", "DriftRepaired").stream().anyMatch(message -> message.contains("fight"));
        });
        long start = System.nanoTime();
        for (int round = 0; round < 4; round++) {
            millisToRepair(pod, 41);
        }
        assertThat(TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start)).isGreaterThan(2000);

        agent.ask(TestAgent.request(Operation.PAUSE, "drifter").put("millis", 600_000));
        pod.write("pids.max", "50");
        Thread.sleep(3000);
        assertThat(pod.read("pids.max")).isEqualTo("50");
        agent.ask(TestAgent.request(Operation.PAUSE, "drifter").put("millis", 0));
        Await.value("the repair", () -> pod.read("pids.max"), "20"::equals);
    }

    private static long millisToRepair(Cgroup pod, int wrong) throws Exception {
        long start = System.nanoTime();
        pod.write("pids.max", Integer.toString(wrong));
        while (true) {
            boolean repaired = pod.read("pids.max").equals("20");
            long millis = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start);
            if (repaired) {
                return millis;
            }
            assertThat(millis).as("the wait for a repair").isLessThan(60_000);
            Thread.sleep(20);
        }
    }

    /** On v1 systemd empties and removes a unit's cgroups in each hierarchy that it thinks the unit does not need. */
    @Test
    void aReloadOfSystemdDisturbsNoCgroup() throws Exception {
        agent.run(limited("reloaded", IDLE, 32).annotation("cglet/io", "/dev/vdb wbps=1Mi"));
        long pid = agent.pid("reloaded", "app");
        Path membership = Path.of("/proc/" + pid + "/cgroup");
        String membershipBefore = Files.readString(membership);
        String inodes = "-path '*/cglet_*' -printf '%i %p\\n'";
        String inodesBefore = Guest.findCgroups(inodes);
        assertThat(inodesBefore).contains(Cgroup.of(pid).path().toString());

        // The second call is answered only after systemd has worked off what the first one queued.
        Guest.sh("systemctl daemon-reload; systemd-run -q --scope -p IOAccounting=yes true");
        assertThat(Files.readString(membership)).isEqualTo(membershipBefore);
        assertThat(Guest.findCgroups(inodes)).isEqualTo(inodesBefore);
        assertUndisturbed("reloaded", pid);
        // systemd 252 has no property for this file of a scope, and resets it.
        assertThat(agent.events("reloaded", "DriftRepaired"))
                .allMatch(
                        message -> agent.usesImages() && message.matches("memory.oom.group of [^;]*; put back \"1\""));
    }

    @Test
    void aResizeKeepsTheProcessAndExecJoinsItsCgroup() throws Exception {
        Cgroup web = agent.run(limited("web", IDLE, 32).limit("cpu", "300m"));
        long pid = agent.pid("web", "app");
        for (int size : List.of(64, 16)) {
            agent.write(limited("web", IDLE, size).limit("cpu", size * 10 + "m"));
            awaitMemoryLimit("web", size);
            // A runtime may still be writing the resize before, which cglet then puts right.
            for (Cgroup cgroup : List.of(web, web.parent())) {
                Await.until(() -> {
                    assertThat(memoryLimit(cgroup)).isEqualTo(size * MIB);
                    assertThat(cgroup.read(Guest.isV2() ? "cpu.max" : "cpu.cfs_quota_us"))
                            .matches(size + "000( 100000)?");
                });
            }
        }
        assertUndisturbed("web", pid);
        // In a cgroup namespace, the container's own is the root.
        assertThat(Cgroup.in(agent.exec("web", "cat /proc/self/cgroup")))
                .isEqualTo(agent.usesImages() && Guest.isV2() ? new Cgroup(Path.of("/")) : web);
    }

    @Test
    void aMemoryCutReclaimsCacheButWaitsForAnonymousMemory() throws Exception {
        String cache = "dd if=/dev/zero of=" + agent.folder() + "/cache bs=1M count=32 conv=fsync; " + IDLE;
        // dd keeps its buffer for as long as the pipe is full.
        String heap = "dd if=/dev/zero bs=32M count=1 | sleep 9999; " + IDLE;
        agent.write(limited("heap", heap, 64));
        Cgroup cached = agent.run(limited("cache", cache, 64));
        Cgroup held = agent.cgroup("heap", "app");
        long cachePid = agent.pid("cache", "app");
        long heapPid = agent.pid("heap", "app");
        Await.condition("use", () -> cached.memoryBytes() > 32 * MIB && held.memoryBytes() > 32 * MIB);

        agent.write(limited("cache", cache, 16));
        agent.write(limited("heap", heap, 16));
        awaitMemoryLimit("cache", 16);
        assertThat(memoryLimit(cached)).isEqualTo(16 * MIB);
        agent.awaitEvents("heap", "MemoryLimitWaiting");
        assertThat(agent.pod("heap").at("/status/conditions").findValuesAsText("reason"))
                .contains("MemoryInUse");
        assertThat(List.of(memoryLimit(held), memoryLimit(held.parent()))).containsOnly(64 * MIB);

        Guest.sh("kill $(pgrep -x -P $1 sleep)", heapPid);
        awaitMemoryLimit("heap", 16);
        assertUndisturbed("cache", cachePid);
        assertUndisturbed("heap", heapPid);
    }

    @Test
    void aFullStateDiskStopsNoEnforcement() throws Exception {
        Cgroup web = agent.run(limited("web", IDLE, 32));
        long pid = agent.pid("web", "app");
        Path ballast = agent.stateDir().resolve("ballast");
        try {
            assertThat(Guest.sh("! LC_ALL=C cat /dev/zero >\"$1\"", ballast)).contains("No space left");
            agent.write(limited("web", IDLE, 48));
            // A pod from an image does not start until its run can be recorded.
            if (!agent.usesImages()) {
                agent.write(limited("hog", "echo lost; exec " + FILL, 16).neverRestarted());
                assertThat(agent.awaitEnd("hog")).isEqualTo("OOMKilled 137");
            }
            awaitMemoryLimit("web", 48);
            web.write("pids.max", "77");
            Await.value("the repair", () -> web.read("pids.max"), "max"::equals);
            assertUndisturbed("web", pid);
            // The page that the manifest's old copy frees is enough for the state of one pod.
            agent.awaitOutput(agent.usesImages() ? "No space left" : "StateNotSaved");
        } finally {
            Files.delete(ballast);
        }
    }

    @Test
    void floodingHangingAndStubbornPodsDelayNoOther() throws Exception {
        agent.write(TestPod.onHost("flood")
                .running(agent.usesImages() ? "while :; do printf %0200000d 0; sleep 0.1; done" : "exec yes")
                .limit("cpu", "50m"));
        agent.write(hooked("hung", "exec sleep 9999"));
        // containerd keeps all of a hook's output in memory.
        agent.write(hooked("loud", agent.usesImages() ? "exec sleep 9999" : "exec yes")
                .limit("cpu", "200m"));
        Cgroup stubborn = agent.run(TestPod.onHost("stubborn")
                .running("trap '' TERM; sleep 9999 & wait")
                .spec(spec -> spec.put("terminationGracePeriodSeconds", 9999)));
        long stubbornPid = agent.pid("stubborn", "app");
        Await.value("its trap", stubborn::pids, pids -> pids.size() == 2);
        Files.delete(agent.pods().resolve("stubborn.json"));
        try {
            agent.awaitEvents("stubborn", "Killing");
            agent.write(TestPod.onHost("quick").running("true").neverRestarted());
            assertThat(agent.awaitEnd("quick")).isEqualTo("Completed 0");
            assertThat(agent.summary("stubborn").path("status").asText()).isEqualTo("Terminating");
            for (String name : List.of("hung", "loud")) {
                Await.value("the hook of " + name, agent.cgroup(name, "app")::pids, pids -> pids.size() == 3);
                assertThat(TestAgent.status(agent.pod(name)).path("started").asText())
                        .isEqualTo("false");
            }
        } finally {
            Guest.sh("kill -9 $1", stubbornPid);
        }

        long flood = agent.pid("flood", "app");
        Await.condition("a flood", () -> bytesWritten(flood) > 4 * MIB);
        String uid = agent.pod("flood").at("/metadata/uid").asText();
        String list = "find \"$1\"/*/$2 -ignore_readdir_race -name '*.log*' -printf '%s\\n'";
        List<Long> sizes =
                Guest.sh(list, agent.stateDir(), uid).lines().map(Long::valueOf).toList();
        // A segment is removed just after its successor's number is chosen, and a listing may straddle that.
        assertThat(sizes).hasSizeBetween(1, 3);
        // A runtime's log is rotated when it is seen to be too large.
        assertThat(sizes).allMatch(size -> size <= (agent.usesImages() ? 4 * MIB : MIB / 4));
    }

    private static TestPod hooked(String name, String postStart) {
        return TestPod.onHost(name)
                .running(IDLE)
                .container(it -> it.withArray("/lifecycle/postStart/exec/command")
                        .add("sh")
                        .add("-c")
                        .add(postStart));
    }

    private static long bytesWritten(long pid) throws IOException {
        return Long.parseLong(
                Files.readString(Path.of("/proc/" + pid + "/io")).replaceFirst("(?s).*wchar: (\\d+).*", "$1"));
    }

    private static TestPod limited(String name, String script, int memoryMib) {
        return TestPod.onHost(name).running(script).limit("memory", memoryMib + "Mi");
    }

    private static long memoryLimit(Cgroup cgroup) throws IOException {
        return Long.parseLong(cgroup.read(Cgroup.memoryLimitFile()));
    }

    private void awaitMemoryLimit(String name, int mib) throws Exception {
        agent.awaitPod(
                name,
                pod -> TestAgent.status(pod)
                                .at("/resources/limits/memory")
                                .asText()
                                .equals(mib + "Mi")
                        && !pod.at("/status/conditions")
                                .findValuesAsText("type")
                                .contains("PodResizeInProgress"));
    }

    private void assertUndisturbed(String name, long pid) throws Exception {
        JsonNode summary = agent.summary(name);
        assertThat(summary.at("/pids/app").asLong()).as("%s", summary).isEqualTo(pid);
        assertThat(summary.path("restarts").asInt()).isZero();
        assertThat(agent.events(name, "OOMKilled")).isEmpty();
    }
}
