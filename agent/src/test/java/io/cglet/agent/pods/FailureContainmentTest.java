package io.cglet.agent.pods;

import static io.cglet.agent.pods.TestNode.pod;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A failure outside a pod's sync is an event, holds up nothing else, and is tried again. */
class FailureContainmentTest {
    private static final String OLD = pod("old", "containers: [{name: app, command: [x]}]");
    private static final String NEW =
            pod("new", "containers: [{name: app, command: [x], resources: {requests: {cpu: 1}}}]");

    private final TestNode node = new TestNode();

    @ParameterizedTest
    @ValueSource(strings = {"support", "children", "converge", "version", "shims", "podUids", "counters", "save"})
    void aBugAnywhereIsReportedAndTheNodeConvergesOnceItPasses(String method) throws IOException {
        node.want(OLD);
        node.fuse.failing.put(method, new IllegalStateException("a bug"));

        node.want(OLD, NEW);
        node.exit("old/app", 1);
        node.advanceSeconds(70);
        assertThat(node.messages("FailedSync")).anyMatch(message -> message.contains("a bug"));

        node.fuse.failing.clear();
        node.advanceSeconds(20);
        Converged.check(node);
    }

    @Test
    void aViewThatFailsForOnePodStopsNoRestart() {
        var unused = node.reconciler.queries().digest(view -> {
            if (view.state().key().name().equals("new")) {
                throw new IllegalStateException("a bug");
            }
            return List.of(view);
        });
        node.want(OLD, NEW);

        node.exit("old/app", 1);

        assertThat(node.running()).containsExactlyInAnyOrder("old/app", "new/app");
        assertThat(node.messages("FailedSync")).isNotEmpty();
    }

    @Test
    void aBugInTheHandlingOfOneResultIsThatPodsAlone() {
        node.want(OLD, NEW);
        node.fuse.failing.put("cgroups", new IllegalStateException("a bug"));
        node.run("old/app").exit(1);
        node.pass();
        node.fuse.failing.clear();
        node.exit("new/app", 1);
        node.advanceSeconds(20);

        assertThat(node.events)
                .filteredOn(event -> event.message().contains("a bug"))
                .anyMatch(event -> event.subject().key().name().equals("old"));
        assertThat(node.running()).containsExactlyInAnyOrder("old/app", "new/app");
    }

    @Test
    void protectionThatSystemdRefusedIsAskedForAgain() {
        node.fuse.failing.put("protect", new IOException("systemd is busy"));
        node.want(OLD);
        assertThat(node.messages("CannotEnforce")).contains("systemd is busy");

        node.fuse.failing.clear();
        node.advanceSeconds(5);
        assertThat(node.fuse.called).contains("protect");

        node.fuse.called.clear();
        node.advanceSeconds(60);
        assertThat(node.fuse.called).doesNotContain("protect");
    }
}
