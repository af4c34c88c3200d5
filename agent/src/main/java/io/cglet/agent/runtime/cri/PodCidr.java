package io.cglet.agent.runtime.cri;

import io.cglet.wire.Cri;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Tells the runtime the ranges of pods' addresses, from which containerd can write its network's configuration. */
final class PodCidr {
    private final CriClient client;
    private volatile Optional<String> ofNode = Optional.empty();
    private volatile Optional<String> passed = Optional.empty();

    PodCidr(CriClient client) {
        this.client = client;
    }

    CompletableFuture<Void> passNodes(String ranges) {
        ofNode = Optional.of(ranges);
        return pass(ofNode);
    }

    /** Makes no call if the Node has its own, or if the runtime has been told. */
    CompletableFuture<Void> pass(Optional<String> configured) {
        Optional<String> wanted = ofNode.or(() -> configured);
        if (wanted.isEmpty() || wanted.equals(passed)) {
            return CompletableFuture.completedFuture(null);
        }
        Cri.UpdateRuntimeConfigRequest request = Cri.UpdateRuntimeConfigRequest.newBuilder()
                .setRuntimeConfig(Cri.RuntimeConfig.newBuilder()
                        .setNetworkConfig(Cri.NetworkConfig.newBuilder().setPodCidr(wanted.get())))
                .build();
        return client.call(Calls.UPDATE_RUNTIME_CONFIG, request).thenRun(() -> passed = wanted);
    }
}
