package io.cglet.agent.pods;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.Io;
import io.cglet.agent.report.events.Event;
import io.cglet.cgroupfs.CgroupPath;
import java.util.List;
import org.junit.jupiter.api.AfterEach;

/** A node whose pods ask for adjustments. */
abstract class AdjustedNodeTest {
    TestNode node = new TestNode();

    static String pod(String name, String annotations, String resources, String more) {
        return TestNode.pod(
                name,
                annotations,
                "containers: [{name: app, command: [x], resources: {%s}%s}]".formatted(resources, more));
    }

    CgroupPath cgroup(String pod) {
        return node.run(pod + "/app").launch.cgroup();
    }

    String read(CgroupPath cgroup, String file) {
        return Io.get(() -> node.read(cgroup, file));
    }

    /** Of the container and of its pod. */
    List<String> both(String pod, String file) {
        return List.of(read(cgroup(pod), file), read(cgroup(pod).parent(), file));
    }

    static String mebibytes(long count) {
        return Long.toString(count * TestNode.MI);
    }

    @AfterEach
    void noAdjustmentPassedForAnythingElse() {
        assertThat(node.events).map(Event::reason).doesNotContain("DriftRepaired", "Resized", "FailedSync");
    }
}
