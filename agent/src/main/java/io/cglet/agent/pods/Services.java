package io.cglet.agent.pods;

import io.cglet.agent.report.status.ServiceView;
import java.io.IOException;
import java.util.List;

/** Keeps the Services of files and {@code apply} true. A pod for which it says to wait is woken when it need not any more. */
public interface Services extends NodeMonitor {
    /** Whether a container that started now might not find or reach a Service. */
    boolean holdsBackStart(PodEntry entry);

    /** Whether a pod that is stopping may still get new connections, or has only just stopped getting them. */
    boolean holdsBackStop(PodEntry entry);

    /** Sorted by namespace and name. */
    List<ServiceView> views();

    /** For an agent that ends with no pod left. Leaves nothing in the kernel. Blocks. */
    void release() throws IOException;
}
