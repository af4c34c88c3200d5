package io.cglet.agent.pods;

import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.ArgumentMatchers.any;
import static org.mockito.Mockito.atLeastOnce;
import static org.mockito.Mockito.clearInvocations;
import static org.mockito.Mockito.doReturn;
import static org.mockito.Mockito.never;
import static org.mockito.Mockito.verify;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.DeclaredStorage;
import io.cglet.agent.model.api.Grants;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.lifecycle.SourceKind;
import io.cglet.agent.runtime.Sandbox;
import io.cglet.agent.source.SourceSnapshot;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class MissingTokenTest {
    private static final String UID = new UUID(1, 1).toString();
    private static final Grants LACKING = new Grants(
            Map.of(), Map.of(), Map.of(), Optional.empty(), Optional.of(new StatusReason("FailedMount", "no account")));

    private final TestNode node = new TestNode();

    private void offer(Grants grants) {
        ObjectNode document = TestNode.desire(
                        TestNode.pod("web", "containers: [{name: app, image: app, command: [a]}]"))
                .pods()
                .get(TestNode.key("web"))
                .pod()
                .document();
        document.withObjectProperty("metadata").put("uid", UID);
        Pod pod = Pod.of(document);
        node.reconciler.offer(new SourceSnapshot(
                SourceKind.API_SERVER,
                List.of(Workload.of(pod, SourceSnapshot.CLUSTER)),
                SourceSnapshot.Undecided.NONE,
                Map.of(),
                Set.of(),
                new ConfigObjects(Map.of(), Map.of(), Map.of(UID, grants)),
                Policies.NONE,
                DeclaredStorage.NONE));
        node.settle();
    }

    @Test
    void itHoldsUpANewPodAndNoRestartInOneThatHasItsVolumes() {
        FakeImages images = node.stubbedImages();
        doReturn(CompletableFuture.completedFuture(new Sandbox("1", List.of(), new CompletableFuture<>())))
                .when(images)
                .prepare(any(), any(), any());
        doReturn(CompletableFuture.failedFuture(new IOException("it crashes")))
                .when(images)
                .start(any());
        node.restartAgent();

        offer(LACKING);
        assertThat(node.messages("FailedMount")).containsExactly("no account");
        verify(images, never()).prepare(any(), any(), any());

        offer(Grants.NONE);
        offer(LACKING);
        clearInvocations(images);
        node.advanceSeconds(60);

        verify(images, atLeastOnce()).start(any());
    }
}
