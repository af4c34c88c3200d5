package io.cglet.agent.pods;

import io.cglet.agent.model.api.EnvVar;
import io.cglet.agent.runtime.ContainerEdits;
import io.cglet.agent.runtime.ContainerRuntime;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** The managers that the loop drives, each list in the order in which it is called. */
public record Managers(CgroupManager cgroups, List<ResourceManager> resources, Services services) {
    boolean hold(String podUid) {
        return resources.stream().anyMatch(manager -> manager.holds(podUid));
    }

    Map<EnvVar.FileKeyRef, String> takeFileVariables(String podUid, String container) {
        Map<EnvVar.FileKeyRef, String> values = new HashMap<>();
        resources.forEach(manager -> values.putAll(manager.takeFileVariables(podUid, container)));
        return values;
    }

    ContainerEdits editsOf(PodEntry entry, String container) {
        return resources.stream()
                .map(manager -> manager.editsOf(entry, container))
                .reduce(ContainerEdits.NONE, ContainerEdits::and);
    }

    /** Calls every resource manager at once, on this thread. */
    CompletableFuture<Void> each(Function<ResourceManager, CompletableFuture<Void>> call) {
        return CompletableFuture.allOf(resources.stream().map(call).toArray(CompletableFuture<?>[]::new));
    }

    /** Releases what the pod holds and stops its sandbox. */
    CompletableFuture<Void> stop(ContainerRuntime runtime, String podUid, StopKind kind) {
        return CompletableFuture.allOf(release(podUid, kind), runtime.stopSandbox(podUid));
    }

    CompletableFuture<Void> release(String podUid, StopKind kind) {
        return each(manager -> manager.release(podUid, kind));
    }
}
