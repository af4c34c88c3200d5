package io.cglet.agent.pods;

import static io.cglet.agent.pods.TestNode.MI;
import static io.cglet.agent.pods.TestNode.pod;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.policy.eviction.NodeCondition;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;

/** A daemon under the default thresholds: 100Mi of 4096Mi of memory, and 1000Mi of 10,000Mi of disk. */
abstract class EvictionScenario {
    static final CgroupPath BACKUP = CgroupPath.of("/backup.service");

    final TestNode node = new TestNode();
    final FakeSensors machine = node.sensors;

    @BeforeEach
    void asADaemon() {
        node.evictsByDefault = true;
        node.restartAgent();
    }

    static String requesting(String name, String memory) {
        return pod(name, "containers: [{name: app, command: [x], resources: {requests: {memory: " + memory + "}}}]");
    }

    static String bestEffort(String name) {
        return requesting(name, "0");
    }

    void use(String pod, long heldMi) {
        if (node.running().contains(pod + "/app")) {
            node.kernel.setMemoryUse(node.run(pod + "/app").launch.cgroup(), new Bytes(heldMi * MI), Bytes.ZERO);
        }
    }

    CgroupPath cgroupOf(String pod) {
        return node.run(pod + "/app").launch.cgroup().parent();
    }

    /** Does it each tenth of a second, and stops early at an eviction. Returns how often it did. */
    int repeat(int times, Runnable step) {
        int before = evicted().size();
        int done = 0;
        for (; done < times && evicted().size() == before; done++) {
            step.run();
            node.advance(Duration.ofMillis(100));
        }
        return done;
    }

    void write(CgroupPath writer, long mebibytes) {
        machine.written.merge(writer, mebibytes * MI, Long::sum);
        machine.freeDiskBytes -= mebibytes * MI;
    }

    List<String> evicted() {
        return node.events.stream()
                .filter(it -> it.reason().equals("Evicted"))
                .map(it -> it.subject().toString())
                .toList();
    }

    /** The condition's message, which the one event about it must have too. */
    String causeOf(NodeCondition condition) {
        String cause = node.reconciler
                .queries()
                .pressure()
                .states()
                .get(condition)
                .cause()
                .orElseThrow();
        assertThat(node.messages("NoPodEvicted")).containsExactly(condition + ": " + cause);
        return cause;
    }
}
