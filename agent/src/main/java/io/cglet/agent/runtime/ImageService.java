package io.cglet.agent.runtime;

import io.cglet.agent.base.DiskUse;
import io.cglet.agent.model.api.PresentImage;
import io.cglet.agent.model.config.NodeConfig;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;

/** The node's store of images. A container's own pull is part of {@link ContainerRuntime#prepare}. */
public interface ImageService {
    /** Takes the settings, and the images that are named by a manifest and must stay. */
    void configure(NodeConfig config, Set<String> namedImages);

    /**
     * Gets all images of a pod ahead of its start, by their pull policies. A failure is a {@link NotReady}. Cancelling the
     * result ends a pull.
     *
     * @param events takes a reason and a message, on any thread
     */
    CompletableFuture<Void> pull(PodContext pod, BiConsumer<String, String> events);

    /** Begins to follow the runtime's status, though no pod needs it yet. Blocks. */
    void connect() throws IOException;

    /** Gives the runtime the Node's ranges of pod addresses, with a comma between them, in place of the configuration's. Blocks. */
    void usePodCidr(String ranges) throws IOException;

    /** For the credential providers that take a token. */
    void useServiceAccounts(ServiceAccounts accounts);

    /** Every image, the largest first. While the runtime is down, those that it last had. Blocks. */
    List<PresentImage> list() throws IOException;

    /** None while the runtime is down or not in use. Blocks. */
    DiskUse imageUse() throws IOException;

    /** Removes every image that may go. Blocks. */
    void freeDisk() throws IOException;
}
