package io.cglet.cgroupfs;

import java.io.IOException;
import java.util.List;

/** Takes throttles off v2 cgroups when this process ends, however it ends. */
public interface Failsafe {
    /** For a kernel that enforces nothing. */
    Failsafe NONE = (undos, lost) -> {};

    /** The values in which the two differ are put back to {@code safe}. */
    record Undo(CgroupPath path, CgroupSettings throttled, CgroupSettings safe) {}

    /**
     * Replaces what is to be undone. Call it before a throttle is written.
     *
     * @param lost is called, on any thread, if this has to be called again
     */
    void arm(List<Undo> undos, Runnable lost) throws IOException;
}
