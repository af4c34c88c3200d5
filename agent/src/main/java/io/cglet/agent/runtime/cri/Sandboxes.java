package io.cglet.agent.runtime.cri;

import io.cglet.agent.base.Io;
import io.cglet.wire.Cri;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** Finds and removes sandboxes. */
final class Sandboxes {
    private Sandboxes() {}

    static CompletableFuture<List<Cri.PodSandbox>> list(CriClient client, Map<String, String> labels) {
        Cri.ListPodSandboxRequest query = Cri.ListPodSandboxRequest.newBuilder()
                .setFilter(Cri.PodSandboxFilter.newBuilder().putAllLabels(labels))
                .build();
        return client.call(Calls.LIST_SANDBOXES, query).thenApply(Cri.ListPodSandboxResponse::getItemsList);
    }

    /** With their containers and their addresses. */
    static CompletableFuture<Void> remove(CriClient client, List<Cri.PodSandbox> sandboxes) {
        return Io.inSequence(
                sandboxes,
                sandbox -> client.call(
                                Calls.STOP_SANDBOX,
                                Cri.StopPodSandboxRequest.newBuilder()
                                        .setPodSandboxId(sandbox.getId())
                                        .build())
                        .thenCompose(stopped -> client.call(
                                Calls.REMOVE_SANDBOX,
                                Cri.RemovePodSandboxRequest.newBuilder()
                                        .setPodSandboxId(sandbox.getId())
                                        .build())));
    }
}
