package io.cglet.cli.cluster;

import static io.cglet.cli.cluster.ClusterManifests.IDLE;
import static io.cglet.cli.cluster.ClusterManifests.pod;
import static io.cglet.cli.cluster.ClusterManifests.spec;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import org.junit.jupiter.api.Test;

/** Tests of which pods a Node takes. They share the nodes of {@link SimulatedClusterTest}. */
interface NodeAdmissionTests {
    ControlPlane cluster();

    SimulatedNodes nodes();

    @Test
    default void aPodThatTheNodeCannotTakeFailsWithTheReason() throws Exception {
        nodes().reconfigure("127.0.0.2", "# no host pods");
        try {
            cluster().apply(pod("greedy", spec(IDLE, "5", "nodeName: localhost,")));
            cluster()
                    .apply(pod("garbled", spec(IDLE, "10m", "nodeName: localhost,"))
                            .replace("name: garbled", "name: garbled, annotations: {cglet/pids: lots}"));
            cluster().apply(pod("rooted", spec(IDLE, "10m", "nodeName: 127.0.0.2,")));

            assertThat(cluster()
                            .awaitPhase("greedy", "Failed")
                            .at("/status/reason")
                            .asText())
                    .isEqualTo("OutOfcpu");
            assertThat(cluster()
                            .awaitPhase("garbled", "Failed")
                            .at("/status/message")
                            .asText())
                    .contains("Pod was rejected", "lots");
            assertThat(cluster()
                            .awaitPhase("rooted", "Failed")
                            .at("/status/message")
                            .asText())
                    .contains("cglet.allowHostPods");
        } finally {
            nodes().reconfigure("127.0.0.2", "");
        }
    }

    private void patchStatus(String node, String json) throws IOException {
        cluster()
                .succeed(
                        "",
                        "patch",
                        "node",
                        node,
                        "--subresource=status",
                        "--type=json",
                        "-p",
                        json.replace('\'', '"'));
    }

    @Test
    default void whatOthersPutInANodesStatusStaysAndAPodThatNamesTheNodeIsHeldToIt() throws Exception {
        patchStatus("localhost", """
                [{'op': 'add', 'path': '/status/capacity/example.com~1dongle', 'value': '1'},
                 {'op': 'add', 'path': '/status/addresses/-', 'value': {'type': 'ExternalIP', 'address': '127.0.0.9'}}]""");
        // It takes a status write to make the resource allocatable.
        JsonNode node = cluster()
                .await("node localhost", it -> it.at("/status/allocatable").has("example.com/dongle"));
        assertThat(node.at("/status/addresses").findValuesAsText("address")).contains("127.0.0.1", "127.0.0.9");

        String dongle = spec(IDLE, "10m", "nodeName: localhost,")
                .replace("resources: {", "resources: {limits: {example.com/dongle: 1}, ");
        cluster().apply(pod("first", dongle));
        cluster().awaitPhase("first", "Running");
        cluster().apply(pod("second", dongle));
        cluster().apply(pod("picky", spec(IDLE, "10m", "nodeName: localhost, nodeSelector: {disk: ssd},")));
        assertThat(cluster().awaitPhase("second", "Failed").at("/status/reason").asText())
                .isEqualTo("OutOfexample.com/dongle");
        assertThat(cluster().awaitPhase("picky", "Failed").at("/status/reason").asText())
                .isEqualTo("NodeAffinity");

        patchStatus("localhost", """
                [{'op': 'remove', 'path': '/status/capacity/example.com~1dongle'},
                 {'op': 'remove', 'path': '/status/addresses/%d'}]""".formatted(node.at("/status/addresses").size() - 1));
        cluster().await("node localhost", it -> !it.at("/status/allocatable").has("example.com/dongle"));
    }
}
