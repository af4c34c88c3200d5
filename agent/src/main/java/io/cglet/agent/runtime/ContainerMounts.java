package io.cglet.agent.runtime;

import io.cglet.agent.model.api.Container;
import java.io.IOException;
import java.util.List;
import java.util.Map;

/** Where a runtime gets the volumes of a container that has been prepared. Blocks. */
public interface ContainerMounts {
    List<ContainerMount> open(PodContext pod, Container container, Map<String, String> env) throws IOException;

    /** Call it once the container has started, and so has mounts of its own, or never will. */
    void close(String podUid, String container) throws IOException;
}
