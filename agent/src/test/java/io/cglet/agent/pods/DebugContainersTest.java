package io.cglet.agent.pods;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Refusal;
import org.junit.jupiter.api.Test;

/** The ephemeral containers of {@code cglet debug}. */
class DebugContainersTest {
    private static final String APP = "containers: [{name: app, command: [a], resources: {limits: {memory: %s}}}]";

    private final TestNode node = new TestNode();

    private void debug(String pod, String name) throws Refusal {
        ObjectNode container = JsonNodeFactory.instance.objectNode().put("name", name);
        container.putArray("command").add("sh");
        node.reconciler.queries().debugContainers().add(TestNode.key(pod), container);
        node.settle();
    }

    @Test
    void oneOutlastsAnEditAndTheAgentAndNeverRunsAgain() throws Refusal {
        node.want(TestNode.pod("web", APP.formatted("64Mi")));
        debug("web", "debugger");

        node.want(TestNode.pod("web", APP.formatted("128Mi")));
        node.restartAgent();
        assertThat(node.done()).containsExactly("start web/app", "start web/debugger");
        assertThat(node.run("web/debugger").launch.cgroup().parent())
                .isEqualTo(node.run("web/app").launch.cgroup().parent());

        node.exit("web/debugger", 3);
        node.reboot();
        node.advanceSeconds(600);
        assertThat(node.running()).containsExactly("web/app");
        assertThat(node.status("web", "/ephemeralContainerStatuses/0/state/terminated/exitCode"))
                .isEqualTo("3");
        assertThat(node.condition("web", "Ready")).isEqualTo("True");
    }

    @Test
    void aReplicaIsNotReplacedForIt() throws Refusal {
        node.want(Workloads.replicas("Deployment", "", "v1"));

        debug("web-0", "debugger");
        node.restartAgent();
        node.advanceSeconds(120);

        assertThat(node.done())
                .filteredOn(it -> !it.startsWith("run "))
                .containsExactly("start web-0/app", "start web-0/debugger");
        assertThat(node.workload("Deployment", "web")
                        .at("/status/updatedReplicas")
                        .asInt())
                .isOne();
    }

    @Test
    void itStartsBesideAStuckInitContainerAndKeepsNoPodAlive() throws Refusal {
        node.want(TestNode.pod(
                "web", "restartPolicy: Never, initContainers: [{name: init, command: [a]}], " + APP.formatted("64Mi")));

        debug("web", "debugger");
        assertThat(node.running()).containsExactly("web/init", "web/debugger");
        node.exit("web/init", 0);
        node.exit("web/app", 0);

        assertThat(node.running()).isEmpty();
        assertThat(node.status("web", "/phase")).isEqualTo("Succeeded");
        assertThatThrownBy(() -> debug("web", "late")).hasMessageContaining("is not running");
    }

    @Test
    void anEditThatWaitsNeitherHoldsItUpNorComesWithIt() throws Refusal {
        node.want(TestNode.pod("web", APP.formatted("64Mi")));
        node.want(TestNode.pod("web", "hostUsers: false, " + APP.formatted("128Mi")));

        debug("web", "debugger");

        assertThat(node.running()).containsExactly("web/app", "web/debugger");
        assertThat(node.status("web", "/containerStatuses/0/resources/limits/memory"))
                .isEqualTo("64Mi");
    }

    @Test
    void onlyTheLastFewThatHaveEndedAreKept() throws Refusal {
        node.want(TestNode.pod("web", APP.formatted("64Mi")));

        for (int i = 0; i < 8; i++) {
            debug("web", "d" + i);
            node.exit("web/d" + i, 0);
        }

        assertThat(node.views().get(0).state().containers()).containsOnlyKeys("app", "d3", "d4", "d5", "d6", "d7");
        assertThatThrownBy(() -> debug("web", "app")).hasMessageContaining("already has a container");
    }
}
