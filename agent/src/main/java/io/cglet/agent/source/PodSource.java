package io.cglet.agent.source;

import java.util.function.Consumer;

/** Says what is to run on the node. */
public interface PodSource {
    /** Hands over what it knows, and then each change, on any thread. The listener must not block. */
    void start(Consumer<SourceSnapshot> listener);
}
