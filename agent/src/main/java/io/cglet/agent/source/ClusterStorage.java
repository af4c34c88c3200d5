package io.cglet.agent.source;

import io.cglet.agent.model.api.CsiDriverSpec;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** What CSI volumes need of a cluster, and tell it. No method blocks, and a failure says what is being waited for. */
public interface ClusterStorage {
    /**
     * What a driver says of this node.
     *
     * @param mostVolumes that can be attached; 0 for no limit
     */
    record DriverInfo(String nodeId, long mostVolumes, Map<String, String> topology) {}

    /**
     * A claim whose volume may have grown.
     *
     * @param bytes the size of its volume
     * @param isPending whether its status waits for a node to expand it
     * @param isForEachNode whether each node is to expand it, although only the first finds it pending
     */
    record ClaimSize(long bytes, boolean isPending, boolean isForEachNode) {}

    /** How far the expansion of a claim is on this node. */
    enum Expansion {
        IN_PROGRESS,
        FAILED,
        INFEASIBLE,
        DONE
    }

    /** All that are registered now, by name. */
    void reportDrivers(Map<String, DriverInfo> drivers);

    /**
     * All that the node uses now.
     *
     * @param attached the unique names of the volumes that are not to be detached
     * @param podUids the pods whose objects are not to be deleted yet
     */
    void reportInUse(Set<String> attached, Set<String> podUids);

    CompletableFuture<CsiDriverSpec> driverSpec(String name);

    /** The publish context of a volume that has been reported in use. Fails unless the cluster knows that, and has attached it. */
    CompletableFuture<Map<String, String>> attachment(String driver, String handle);

    CompletableFuture<Map<String, String>> secret(NamespacedName name);

    /** In JSON by audience, as a driver gets them. */
    CompletableFuture<String> tokens(Pod pod, List<CsiDriverSpec.TokenRequest> requests);

    CompletableFuture<ClaimSize> sizeOf(NamespacedName claim, String volume);

    /** Writes it to the claim's status. The message says why it has failed, if it has. */
    CompletableFuture<Void> reportExpansion(NamespacedName claim, Expansion state, long bytes, String message);
}
