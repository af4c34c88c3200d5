package io.cglet.cli.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.server.control.Operation;
import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import io.cglet.testing.RealKernel;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A full node with bad neighbours, adjustments, a Deployment and a policy, whose agent is killed again and again under systemd's watchdog. */
@RealKernel
@Tag("load")
class LoadKernelTest {
    private static final int IDLE_PODS = 85;
    private static final int CRASHING_PODS = 20;
    private static final int KILLS = 4;

    private static final List<Map.Entry<String, String>> ADJUSTMENTS = List.of(
            Map.entry("cglet/memory-ceiling", "64Mi"),
            Map.entry("cglet/startup-cpu", "1"),
            Map.entry("cglet/protect", "cpu,io,memory"),
            Map.entry("cglet/reclaim", "true"),
            Map.entry("cglet/autosize", "cpu=1m..100m"));
    private static final String DEPLOYMENT = """
            {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"replicas": 2,
              "selector": {"matchLabels": {"app": "web"}}, "template": {"metadata": {"labels": {"app": "web"}}, "spec": {
                "runtimeClassName": "host", "containers": [{"name": "app", "command": ["sleep", "9999"]}]}}}}""";
    private static final String POLICY = """
            {"apiVersion": "cglet/v1", "kind": "ResourcePolicy", "metadata": {"name": "other"},
              "spec": {"target": {"unit": "other.service"}, "resources": {"limits": {"memory": "32Mi"}}}}""";

    @Test
    void noLimitLapsesNoExitIsLostAndNothingLeaks() throws Exception {
        TestAgent agent = new TestAgent("containerLogMaxSize: 256Ki\ncontainerLogMaxFiles: 2");
        Guest.sh("""
                systemd-run -q --collect --unit load --slice -.slice -p Type=notify -p WatchdogSec=60 -p Restart=always \\
                  -p KillMode=mixed -p TimeoutStartSec=300 -p CPUWeight=1000 -E CGLET_JAVA_OPTS \\
                  "$1" daemon "$2" --config "$3" --state-dir "$4"
                """, Guest.cglet(), agent.pods(), agent.config(), agent.stateDir());
        try {
            Guest.sh("systemd-run -q --collect --unit other sleep 9999");
            agent.write("policy", POLICY);
            agent.write("web", DEPLOYMENT);
            Await.value("the policy", LoadKernelTest::limitOfUnit, "33554432"::equals);
            Cgroup bomb = agent.run(limited("bomb", "b() { b | b & }; while :; do (b) 2>/dev/null; sleep 1; done")
                            .annotation("cglet/pids", "30")
                            .limit("cpu", "20m"))
                    .parent();
            agent.write(limited("flood", "exec yes").limit("cpu", "20m"));
            agent.write(limited("hog", "exec " + TestPod.FILL));
            for (int i = 0; i < IDLE_PODS; i++) {
                TestPod idle = limited("idle-" + i, "echo >>" + agent.folder() + "/idle-" + i + "; exec sleep 9999");
                Map.Entry<String, String> adjustment = ADJUSTMENTS.get(i % ADJUSTMENTS.size());
                agent.write(
                        i < 2 * ADJUSTMENTS.size()
                                ? idle.limit("cpu", "500m").annotation(adjustment.getKey(), adjustment.getValue())
                                : idle);
            }
            for (int i = 0; i < CRASHING_PODS; i++) {
                agent.write(limited("crash-" + i, "echo >>" + agent.folder() + "/crash-" + i + "; sleep 1; exit 7"));
            }
            Random random = new Random(1);
            for (int kill = 0; kill < KILLS; kill++) {
                // The first kill comes while pods start, and the others while they crash and are restarted.
                if (kill == 1) {
                    Await.value("the crash loops", () -> runs(agent, "crash-9"), count -> count > 0);
                }
                Thread.sleep(5000 + random.nextInt(20_000));
                Guest.sh("systemctl kill -s KILL --kill-whom=main load");
                assertThat(bomb.read("pids.max")).isEqualTo("30");
                assertThat(limitOfUnit()).isEqualTo("33554432");
                String restarts = Integer.toString(kill + 1);
                Await.value(
                        "the next agent",
                        () -> Guest.sh(
                                "systemctl show load --value -p NRestarts; systemctl show load --value -p ActiveState"),
                        (restarts + "\nactive")::equals);
            }

            List<JsonNode> pods = Await.value(
                    "every pod",
                    () -> pods(agent),
                    all -> all.size() == 110 && all.stream().allMatch(it -> hasSettled(agent, it)));
            for (JsonNode pod : pods) {
                check(agent, pod);
            }
            assertThat(agent.events("bomb", "PidsLimitHit")).isNotEmpty();
            assertThat(Guest.sh("journalctl -u load -o cat"))
                    .doesNotContain("Watchdog timeout", "Exception", "internal error");
            System.out.println(
                    Guest.sh("grep -E 'VmRSS|Threads' /proc/$(systemctl show load --value -p MainPID)/status"));
        } finally {
            Guest.sh(
                    "systemctl stop load; \"$1\" daemon --stop-pods --state-dir \"$2\"",
                    Guest.cglet(),
                    agent.stateDir());
        }
        assertThat(limitOfUnit()).isEqualTo("max");
        Guest.sh("systemctl stop other");
        TestAgent.assertNothingLeft();
        agent.close();
    }

    private static String limitOfUnit() throws Exception {
        return Guest.sh("cat /sys/fs/cgroup/system.slice/other.service/memory.max");
    }

    private static TestPod limited(String name, String script) {
        return TestPod.onHost(name)
                .running(script)
                .request("memory", "1Mi")
                .request("cpu", "1m")
                .limit("memory", "16Mi");
    }

    private static List<JsonNode> pods(TestAgent agent) throws IOException {
        return agent.ask(TestAgent.request(Operation.PODS, "")
                        .put("objects", true)
                        .put("measured", true))
                .path("items")
                .valueStream()
                .toList();
    }

    /** Each run of an idle or a crashing pod leaves one byte, so these count its runs without the agent. */
    private static long runs(TestAgent agent, String name) {
        return agent.folder().resolve(name).toFile().length();
    }

    private static boolean hasSettled(TestAgent agent, JsonNode item) {
        String name = item.at("/summary/name").asText();
        JsonNode status = TestAgent.status(item.path("object"));
        if (name.startsWith("crash")) {
            return runs(agent, name) >= 3
                    && runs(agent, name) == status.path("restartCount").asInt() + 1;
        }
        return name.startsWith("idle")
                ? runs(agent, name) > 0 && status.path("ready").asBoolean()
                : true;
    }

    private static void check(TestAgent agent, JsonNode item) throws IOException {
        String name = item.at("/summary/name").asText();
        if (name.startsWith("idle")) {
            assertThat(runs(agent, name)).as(name).isOne();
            // A ceiling holds while the agent is down, and the next one takes its time to lower the limit.
            boolean hasCeiling = item.at("/object/metadata/annotations").has("cglet/memory-ceiling");
            assertThat(Long.parseLong(
                            Cgroup.of(item.at("/summary/pids/app").asLong()).read(Cgroup.memoryLimitFile())))
                    .as(name)
                    .isBetween(16L << 20, (hasCeiling ? 64L : 16L) << 20);
        } else if (name.startsWith("web")) {
            assertThat(agent.events(name, "Exited")).as(name).isEmpty();
        } else if (name.startsWith("crash")) {
            assertThat(agent.events(name, "Exited"))
                    .as(name)
                    .isNotEmpty()
                    .allMatch(message -> message.contains("code 7 "));
        } else if (name.equals("hog")) {
            assertThat(agent.events(name, "OOMKilled")).isNotEmpty();
        }
    }
}
