package io.cglet.agent.source;

import io.cglet.agent.model.api.AllocatedClaim;
import io.cglet.agent.model.api.Pod;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** The objects of dynamic resource allocation in a cluster. No method blocks, and a failure is an {@link IOException}. */
public interface ResourceClaims {
    /** Fails unless each of the pod's claims exists, is allocated, and is reserved for it. */
    CompletableFuture<List<AllocatedClaim>> of(Pod pod);

    /** The drivers that have published ResourceSlices for this node. */
    CompletableFuture<Set<String>> publishers();

    CompletableFuture<Void> deleteSlices(String driver);
}
