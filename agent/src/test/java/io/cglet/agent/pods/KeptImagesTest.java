package io.cglet.agent.pods;

import static io.cglet.agent.pods.TestNode.pod;
import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.ArgumentMatchers.any;
import static org.mockito.Mockito.doAnswer;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.when;

import io.cglet.agent.runtime.ImageRuntime;
import io.cglet.agent.runtime.Support;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** Which images the runtime is told not to collect. */
class KeptImagesTest {
    @Test
    void anImageIsKeptUntilNeitherAManifestNorAPodHasIt() {
        List<Set<String>> kept = new ArrayList<>();
        ImageRuntime images = mock(ImageRuntime.class);
        when(images.support(any())).thenReturn(new Support(List.of(), List.of()));
        when(images.prepare(any(), any(), any())).then(call -> new CompletableFuture<>());
        doAnswer(call -> kept.add(call.getArgument(1))).when(images).configure(any(), any());
        TestNode node = new TestNode();
        node.images = Optional.of(images);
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
