package io.cglet.agent.pods;

import io.cglet.cgroupfs.time.Moment;

/** Watches the node as a whole, and acts on pods when it has to. */
public interface NodeMonitor {
    /** Called in each pass, before admission. Returns when to be called again at the latest. */
    Moment sync(Moment now);

    /** The store has a new configuration. */
    void reconfigure();
}
