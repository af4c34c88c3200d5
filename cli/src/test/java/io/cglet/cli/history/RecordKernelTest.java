package io.cglet.cli.history;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Json;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.events.EventStore;
import io.cglet.agent.report.events.OomKill;
import io.cglet.agent.report.history.History;
import io.cglet.agent.report.history.Sample;
import io.cglet.agent.server.control.ControlClient;
import io.cglet.agent.server.control.Operation;
import io.cglet.cli.kernel.Cgroup;
import io.cglet.cli.kernel.TestAgent;
import io.cglet.cli.kernel.TestPod;
import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import io.cglet.testing.RealKernel;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;

/** The OOM record, history and recommend under one daemon, first without the kernel's log and, after a crash, with it. */
@RealKernel
@Tag("inspect")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class RecordKernelTest {
    /** Limits are in mebibytes, or four times that for images, since runc needs several to start a container. */
    private static final long UNIT = Boolean.getBoolean("cglet.images") ? 4 << 20 : 1 << 20;

    private static final String FILL = "dd if=/dev/zero of=/dev/null bs=512M count=1";
    private static final List<String> WITHOUT_LOG =
            List.of("unshare", "--mount", "sh", "-ec", "mount --bind /dev/null /dev/kmsg; exec \"$@\"", "sh");

    /** Runs out of memory in a child each time that a line comes down a pipe, and outlives it. */
    private static final String ON_DEMAND = "while :; do read go < %1$s && " + FILL + "; done";

    /** Keeps a child that holds 8 MiB, and so is the machine's first victim. */
    private static final String STANDING_WORKER = "while :; do dd if=/dev/zero bs=8M count=1; done 1<> %1$s-unread & ";

    @AutoClose
    private TestAgent agent;

    @BeforeAll
    void start() throws Exception {
        long totalBytes = 1024 * Long.parseLong(Guest.sh("awk '/^MemTotal:/ { print $2 }' /proc/meminfo"));
        agent = new TestAgent(
                "evictionHard: {memory.available: 0%}\nsystemReserved: {memory: '" + (totalBytes - 96 * UNIT) + "'}");
        agent.write(TestPod.onHost("busy")
                .running(TestPod.BUSY)
                .request("cpu", "20m")
                .limit("cpu", "50m")
                .limit("memory", units(16)));
        agent.write(withPodLimit(onDemand("worker", "").limit("memory", units(8))));
        agent.write(withPodLimit(onDemand("shared", "")));
        agent.write(onDemand("loose", STANDING_WORKER));
        launch(WITHOUT_LOG);
    }

    /** Otherwise the pod's limit equals its one container's, and is hit first: the pod is charged for a little more. */
    private static TestPod withPodLimit(TestPod pod) {
        return pod.spec(spec -> spec.withObject("/resources/limits").put("memory", units(12)));
    }

    private static String units(int count) {
        return Long.toString(count * UNIT);
    }

    private void launch(List<String> wrapper) throws Exception {
        agent.launch(wrapper, "daemon", agent.pods().toString());
        Await.condition("the agent to answer", () -> {
            try {
                return agent.node().isObject();
            } catch (IOException notYet) {
                return false;
            }
        });
    }

    @AfterAll
    void stop() throws Exception {
        agent.removeAll();
        agent.stop();
    }

    private TestPod onDemand(String name, String first) throws Exception {
        Path pipe = agent.folder().resolve(name);
        Guest.sh("mkfifo \"$1\" \"$1-unread\"", pipe);
        return TestPod.onHost(name)
                .annotation("cglet/oom-kill", "process")
                .running((first + ON_DEMAND).formatted(pipe));
    }

    private void fill(String pod) throws Exception {
        agent.awaitPod(pod, it -> TestAgent.status(it).path("state").has("running"));
        poke(pod);
    }

    private void poke(String pod) throws Exception {
        Guest.sh("timeout 300 sh -c 'echo > \"$0\"' \"$1\"", agent.folder().resolve(pod));
    }

    private List<Event> kills(String pod) throws IOException {
        return EventStore.read(new StateDir(agent.stateDir())).stream()
                .map(EventStore.Stored::event)
                .filter(event ->
                        event.kill().isPresent() && event.subject().key().name().equals(pod))
                .toList();
    }

    /** Waits for the pod's nth kill to be on disk, and checks that there is no other. */
    private Event awaitKill(String pod, int nth) throws Exception {
        List<Event> kills = Await.value("kill " + nth + " of " + pod, () -> kills(pod), seen -> seen.size() >= nth);
        assertThat(kills).hasSize(nth).allMatch(event -> event.count() == 1);
        System.out.println(pod + ": " + kills.get(nth - 1).message());
        return kills.get(nth - 1);
    }

    private interface Cause {
        void run() throws Exception;
    }

    /** Prints the time from the kernel's line to the write that puts the event in the state folder. */
    private Event timed(String level, Cause cause, String pod, int nth) throws Exception {
        KillTimer timer = new KillTimer();
        cause.run();
        Event event = awaitKill(pod, nth);
        Duration delay = timer.until(new StateDir(agent.stateDir()).events());
        System.out.println("ms from a kill at the " + level + "'s limit to its event: " + delay.toMillis());
        return event;
    }

    private static void assertBoundary(Event event, OomKill.Scope scope, OptionalLong limitBytes) {
        assertThat(event.kill().flatMap(OomKill::boundary)).as(event.message()).hasValueSatisfying(boundary -> {
            assertThat(boundary.scope()).isEqualTo(scope);
            assertThat(boundary.limitBytes()).isEqualTo(limitBytes);
        });
    }

    private static Optional<String> victim(Event event) {
        return event.kill().flatMap(OomKill::victim).map(OomKill.Victim::name);
    }

    /** One kill at each level. The kernel's own key for it calls the machine's killer, which picks the best-effort pod. */
    private List<Event> killAtEachLevel(int workerKills, int round) throws Exception {
        Event container = timed("container", () -> fill("worker"), "worker", workerKills);
        assertBoundary(container, OomKill.Scope.CONTAINER, OptionalLong.of(8 * UNIT));
        Event pod = timed("pod", () -> fill("shared"), "shared", round);
        assertBoundary(pod, OomKill.Scope.POD, OptionalLong.of(12 * UNIT));
        Event tier = timed("tier", () -> fill("loose"), "loose", 2 * round - 1);
        assertBoundary(tier, OomKill.Scope.TIER, OptionalLong.of(96 * UNIT));
        Await.condition(
                "the worker to be gone",
                () -> agent.cgroup("loose", "app").pids().size() == 3);
        Thread.sleep(1500); // the counters put a kill within a second of a tier's down to the same shortage
        Event machine = timed("machine", () -> Guest.sh("echo f > /proc/sysrq-trigger"), "loose", 2 * round);
        assertBoundary(machine, OomKill.Scope.MACHINE, OptionalLong.empty());
        return List.of(container, pod, tier, machine);
    }

    @Test
    @Order(1)
    void withoutTheKernelsLogTheCountersTellWhoseLimitWasHit() throws Exception {
        assertThat(killAtEachLevel(1, 1)).allMatch(event -> victim(event).isEmpty());
        for (String pod : List.of("worker", "shared", "loose")) {
            assertThat(TestAgent.status(agent.pod(pod)).path("restartCount").asInt())
                    .as(agent.output())
                    .isZero();
        }
    }

    @Test
    @Order(2)
    void aKillWhileTheAgentIsDeadIsRecordedOnceAndSoAreThoseBefore() throws Exception {
        Cgroup worker = agent.cgroup("worker", "app");
        agent.signal("KILL");
        agent.awaitExit();
        poke("worker");
        Await.condition(
                "the kill",
                () -> worker.counter(Guest.isV2() ? "memory.events" : "memory.oom_control", "oom_kill") == 2);
        launch(List.of());

        Event missed = awaitKill("worker", 2);
        assertThat(victim(missed)).hasValue("dd");
        assertBoundary(missed, OomKill.Scope.CONTAINER, OptionalLong.of(8 * UNIT));
        assertThat(agent.events("shared", "OOMKilled")).hasSize(1);
        assertThat(agent.events("loose", "OOMKilled")).hasSize(2);
    }

    @Test
    @Order(3)
    void theKernelsLogNamesTheVictim() throws Exception {
        assertThat(killAtEachLevel(3, 2))
                .map(RecordKernelTest::victim)
                .map(Optional::orElseThrow)
                .containsExactly("dd", "dd", "dd", "dd");
    }

    @Test
    @Order(4)
    void aContainerThatDiesAtOnceIsOneKillHoweverManyProcessesItHad() throws Exception {
        agent.write(withPodLimit(TestPod.onHost("instant"))
                .running("exec " + FILL)
                .limit("memory", units(2))
                .neverRestarted());
        agent.write(TestPod.onHost("group")
                .running("sleep 999 & sleep 999 & " + FILL + "; wait")
                .annotation("cglet/oom-kill", "container")
                .limit("memory", units(8))
                .neverRestarted());
        assertThat(agent.awaitEnd("instant")).isEqualTo("OOMKilled 137");
        assertThat(agent.awaitEnd("group")).isEqualTo("OOMKilled 137");
        assertBoundary(awaitKill("instant", 1), OomKill.Scope.CONTAINER, OptionalLong.of(2 * UNIT));
        assertThat(awaitKill("group", 1).message()).contains("container app, starting with process", "(dd");
    }

    @Test
    @Order(5)
    void aStormThatOutrunsTheKernelsReportsLosesNoKill() throws Exception {
        agent.write(TestPod.onHost("storm")
                .running("for i in $(seq 25); do " + FILL + "; done; true")
                .annotation("cglet/oom-kill", "process")
                .limit("memory", units(3))
                .neverRestarted());
        assertThat(agent.awaitEnd("storm")).isEqualTo("Completed 0");
        awaitKill("storm", 25);
        List<Integer> pids = kills("storm").stream()
                .flatMap(event -> event.kill().flatMap(OomKill::victim).stream())
                .map(OomKill.Victim::pid)
                .toList();
        System.out.println("storm: victims named: " + pids.size());
        assertThat(pids).isNotEmpty().doesNotHaveDuplicates();
    }

    @Test
    @Order(6)
    void historyHoldsWhatTheKernelMeasuredAndRecommendRaisesTheLimitsThatStruck() throws Exception {
        History history = new History(new StateDir(agent.stateDir()));
        List<Sample> samples = Await.value(
                "samples",
                () -> {
                    agent.ask(ControlClient.request(Operation.FLUSH));
                    return history.since((pod, owner) -> pod.name().equals("busy"), Instant.EPOCH).stream()
                            .flatMap(past -> past.samples().stream())
                            .filter(Sample::isMeasured)
                            .toList();
                },
                seen -> seen.size() >= 2);
        Sample busy = Sample.merged(samples);
        // The quota holds its use near 50m; a loaded host can only starve it or stretch the time that it is charged.
        assertThat(busy.cpuMillis()).isBetween(10L, 100L);
        assertThat(busy.throttledPercent()).isGreaterThan(20);
        assertThat(busy.memoryBytes()).isBetween(4096L, 16 * UNIT);

        JsonNode advice = Json.MAPPER.readTree(
                Guest.sh("\"$1\" recommend --min-data 1s -o json --state-dir \"$2\"", Guest.cglet(), agent.stateDir()));
        Map<String, JsonNode> limits = new HashMap<>();
        advice.path("items")
                .forEach(it -> limits.put(it.path("name").asText(), it.at("/containers/0/recommended/limits")));
        assertThat(limits.get("busy").path("cpu").asLong()).isGreaterThan(60);
        assertThat(limits.get("instant").path("memory").asLong()).isGreaterThanOrEqualTo(3 * UNIT);
        assertThat(limits.get("worker").path("memory").asLong()).isGreaterThanOrEqualTo(12 * UNIT);
    }
}
