package io.cglet.agent.managers.device;

import io.cglet.agent.runtime.ContainerEdits;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** A device plugin that has registered. No method blocks, and a failure is an {@link IOException}. */
public interface DevicePlugin {
    /** Empty if it has no preference. */
    CompletableFuture<List<String>> preferred(List<String> available, List<String> mustInclude, int count);

    /** For one container. */
    CompletableFuture<ContainerEdits> allocate(List<String> ids);

    boolean wantsPreStart();

    CompletableFuture<Void> preStart(List<String> ids);
}
