package io.cglet.agent.pods;

import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.ArgumentMatchers.any;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.times;
import static org.mockito.Mockito.verify;
import static org.mockito.Mockito.when;

import io.cglet.agent.runtime.ImageRuntime;
import io.cglet.agent.runtime.Sandbox;
import io.cglet.agent.runtime.Support;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class VolumeRefreshTest {
    @Test
    void aRefreshThatFailedIsTriedAgainAtTheNextPatrolAndThenLeftAlone() {
        ImageRuntime images = mock(ImageRuntime.class);
        when(images.support(any())).thenReturn(new Support(List.of(), List.of()));
        when(images.prepare(any(), any(), any()))
                .thenReturn(CompletableFuture.completedFuture(new Sandbox("1", List.of(), new CompletableFuture<>())));
        when(images.start(any())).thenReturn(new CompletableFuture<>());
        CompletableFuture<Void> first = new CompletableFuture<>();
        when(images.refresh(any())).thenReturn(first).thenReturn(CompletableFuture.completedFuture(null));
        TestNode node = new TestNode();
        node.images = Optional.of(images);
        node.restartAgent();
        node.want(TestNode.pod("web", "containers: [{name: app, image: app, command: [a]}]"));

        first.completeExceptionally(new IOException("no space left"));
        node.settle();
        assertThat(node.messages("FailedMount")).hasSize(1);
        verify(images).refresh(any());

        node.advance(ManagedCgroups.POLL);
        verify(images, times(2)).refresh(any());
        node.advance(ManagedCgroups.SWEEP);
        verify(images, times(2)).refresh(any());
    }
}
