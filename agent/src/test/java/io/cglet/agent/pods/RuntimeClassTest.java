package io.cglet.agent.pods;

import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.ArgumentMatchers.any;
import static org.mockito.Mockito.doAnswer;

import io.cglet.agent.runtime.NotReady;
import io.cglet.agent.runtime.PodContext;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class RuntimeClassTest {
    private static final String CLASS =
            "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: safe}, handler: runsc}";
    private static final String POD =
            TestNode.pod("web", "runtimeClassName: safe, containers: [{name: app, image: app, command: [a]}]");

    private final TestNode node = new TestNode();

    /** Of each sandbox that was asked for. None is ever made, so the pod keeps asking. */
    private final List<String> handlers = new ArrayList<>();

    @BeforeEach
    void runImages() {
        FakeImages images = node.stubbedImages();
        doAnswer(call -> {
                    handlers.add(call.<PodContext>getArgument(0).handler());
                    return CompletableFuture.failedFuture(NotReady.creating("FailedCreatePodSandBox", "not yet"));
                })
                .when(images)
                .prepare(any(), any(), any());
        node.restartAgent();
    }

    @Test
    void aPodWhoseClassHasVanishedWaitsForItAndNeverGetsTheDefaultHandler() {
        node.want(CLASS, POD);
        assertThat(handlers).containsExactly("runsc");

        node.want(POD);
        node.advanceSeconds(60);
        assertThat(handlers).containsExactly("runsc");
        assertThat(node.status("web", "/containerStatuses/0/state/waiting/message"))
                .isEqualTo("RuntimeClass \"safe\" not found");

        node.want(CLASS, POD);
        assertThat(handlers).containsExactly("runsc", "runsc");
    }
}
