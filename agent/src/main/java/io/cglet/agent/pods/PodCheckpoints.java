package io.cglet.agent.pods;

import io.cglet.agent.policy.lifecycle.PodState;
import java.io.IOException;
import java.util.List;
import java.util.Set;

/** Where pods are remembered between agents. */
public interface PodCheckpoints {
    /** A pod, and the boot to which its times and processes belong. */
    record Stored(String bootId, PodState pod) {}

    List<Stored> load() throws IOException;

    void save(Stored stored) throws IOException;

    void delete(String uid) throws IOException;

    /** Puts a finished pod aside for a later daemon, so that it does not run again. {@link #load} leaves it out. */
    void retire(String uid) throws IOException;

    /** The UIDs of the pods that have been put aside. */
    Set<String> retired() throws IOException;
}
