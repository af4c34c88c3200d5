package io.cglet.agent.pods;

import io.cglet.agent.model.api.EnvVar;
import io.cglet.agent.report.status.HeldDevice;
import io.cglet.agent.runtime.ContainerEdits;
import io.cglet.agent.runtime.PodContext;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** Gives pods one kind of thing that the node has, such as CPUs or volumes. The loop calls it, so no method blocks. */
public interface ResourceManager {
    /** Brings what is allocated in line with the admitted pods. It is called before and after each round of admission. */
    default void allocate() {}

    /** Before each start of a container, and before the runtime prepares it. A failure is a {@link NotReady}. */
    CompletableFuture<Void> prepare(PodEntry entry, PodContext pod, String container);

    /** The values of the container's {@code fileKeyRef} variables that {@link #prepare} has read. */
    default Map<EnvVar.FileKeyRef, String> takeFileVariables(String podUid, String container) {
        return Map.of();
    }

    /** What a container that has been prepared is to be given. */
    default ContainerEdits editsOf(PodEntry entry, String container) {
        return ContainerEdits.NONE;
    }

    /** For a pod with a sandbox, after its spec or an object that it refers to has changed. */
    default CompletableFuture<Void> refresh(PodContext pod) {
        return CompletableFuture.completedFuture(null);
    }

    /** The devices that the pod's containers have, for its views. Whoever changes the result wakes the pod. */
    default List<HeldDevice> devicesOf(String podUid) {
        return List.of();
    }

    /** Whether the pod's cluster must not learn yet that it has ended, since it would give away what the pod still has here. */
    default boolean delaysEnd(String podUid) {
        return false;
    }

    /** Whether a pod that has stopped still needs a {@link #release}. */
    default boolean holds(String podUid) {
        return false;
    }

    /** For a pod whose containers have ended. It may be called again, and for a pod that has nothing. */
    default CompletableFuture<Void> release(String podUid, StopKind kind) {
        return CompletableFuture.completedFuture(null);
    }

    /** Takes over what earlier agents left, and returns the pods of which it keeps anything. Those that nobody wants are then released. */
    default Set<String> recover() throws IOException {
        return Set.of();
    }
}
