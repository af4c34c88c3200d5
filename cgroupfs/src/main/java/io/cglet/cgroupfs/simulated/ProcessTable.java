package io.cglet.cgroupfs.simulated;

import java.util.Set;

/** The processes that a {@link SimulatedKernel} keeps in its cgroups. */
public interface ProcessTable {
    /** This machine's own processes. Nothing is ever signalled but the families of those that were attached. */
    static ProcessTable ofThisMachine() {
        return new RealProcessTable();
    }

    /** A zombie is not. */
    boolean isAlive(int pid);

    /** Starts a family with this process, which leaves the one it was in. Called whenever a process is attached. */
    void follow(int pid);

    /** The living among a followed process and what it has started. Once empty, it stays so. */
    Set<Integer> family(int leader);

    /** Whether a leader is still among its own family. */
    default boolean leadsFamily(int pid) {
        return family(pid).contains(pid);
    }

    /** False only for a process that is in no family, which spares a search through all of them. */
    default boolean mayBeInFamily(int pid) {
        return true;
    }

    /** Sends SIGKILL to one member of a family. */
    void kill(int pid);
}
