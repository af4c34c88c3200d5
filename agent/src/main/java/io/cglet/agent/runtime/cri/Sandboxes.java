package io.cglet.agent.runtime.cri;

import io.cglet.agent.base.Io;
import io.cglet.wire.Cri;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** Finds and removes sandboxes. */
final class Sandboxes {
    private Sandboxes() {}

    static CompletableFuture<List<Cri.SandboxList.Item>> list(CriClient client, Map<String, String> labels) {
        Cri.SandboxQuery query = Cri.SandboxQuery.newBuilder()
                .setFilter(Cri.SandboxQuery.Filter.newBuilder().putAllLabels(labels))
                .build();
        return client.call(Calls.LIST_SANDBOXES, query).thenApply(Cri.SandboxList::getItemsList);
    }

    /** With their containers and their addresses. */
    static CompletableFuture<Void> remove(CriClient client, List<Cri.SandboxList.Item> sandboxes) {
        return Io.inSequence(
                sandboxes,
                sandbox -> client.call(Calls.STOP_SANDBOX, Calls.text(sandbox.getId()))
                        .thenCompose(stopped -> client.call(Calls.REMOVE_SANDBOX, Calls.text(sandbox.getId()))));
    }
}
