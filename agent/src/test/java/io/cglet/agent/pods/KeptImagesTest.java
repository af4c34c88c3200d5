package io.cglet.agent.pods;

import static io.cglet.agent.pods.TestNode.pod;
import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.ArgumentMatchers.any;
import static org.mockito.Mockito.doAnswer;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** Which images the runtime is told not to collect. */
class KeptImagesTest {
    @Test
    void anImageIsKeptUntilNeitherAManifestNorAPodHasIt() {
        List<Set<String>> kept = new ArrayList<>();
        TestNode node = new TestNode();
        FakeImages images = node.stubbedImages();
        doAnswer(call -> new CompletableFuture<>()).when(images).prepare(any(), any(), any());
        doAnswer(call -> kept.add(call.getArgument(1))).when(images).configure(any(), any());
        node.restartAgent();

        node.want(pod("web", "containers: [{name: app, image: one}]"));
        node.want(pod("web", "containers: [{name: app, image: two}]"));
        node.want();
        node.advanceSeconds(60);

        assertThat(kept)
                .containsSubsequence(Set.of("one"), Set.of("one", "two"), Set.of("two"))
                .endsWith(Set.of());
    }
}
