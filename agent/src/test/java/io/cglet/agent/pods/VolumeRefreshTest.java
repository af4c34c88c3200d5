package io.cglet.agent.pods;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Optional;
import org.junit.jupiter.api.Test;

class VolumeRefreshTest {
    @Test
    void aRefreshThatFailedIsTriedAgainAtTheNextPollAndThenLeftAlone() {
        TestNode node = new TestNode();
        node.stubbedImages();
        node.restartAgent();
        node.want(TestNode.pod("web", "containers: [{name: app, image: app, command: [a]}]"));

        node.volumes.refreshes.clear();
        node.volumes.failure = Optional.of("no space left");
        node.want(
                TestNode.pod("web", "containers: [{name: app, image: app, command: [a]}]"),
                "{apiVersion: v1, kind: ConfigMap, metadata: {name: new}}");
        assertThat(node.messages("FailedMount")).hasSize(1);
        assertThat(node.volumes.refreshes).hasSize(1);

        node.volumes.failure = Optional.empty();
        node.advanceSeconds(10);
        assertThat(node.volumes.refreshes).hasSize(2);
        node.advanceSeconds(60);
        assertThat(node.volumes.refreshes).hasSize(2);
    }
}
