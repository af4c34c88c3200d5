package io.cglet.agent.state;

import io.cglet.agent.lifecycle.PodState;
import java.io.IOException;
import java.util.List;

/** Where pods are remembered between agents. */
public interface PodStore {
    /** A pod, and the boot to which its times and processes belong. */
    record Stored(String bootId, PodState pod) {}

    List<Stored> load() throws IOException;

    void save(Stored stored) throws IOException;

    void delete(String uid) throws IOException;
}
