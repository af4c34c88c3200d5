package io.cglet.agent.report.metrics;

import io.cglet.cgroupfs.machine.Machine;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.cgroupfs.time.Clock;
import java.io.IOException;
import java.util.List;

/**
 * The node whose figures are served.
 *
 * @param pods called off the loop, by one thread at a time
 */
public record MeteredNode(
        String name, Machine machine, CgroupReader cgroups, Clock clock, boolean simulated, Pods pods) {

    /** Lists the node's pods as they are now. */
    public interface Pods {
        /** Fails if they cannot be had within seconds. */
        List<MeteredPod> list() throws IOException;
    }
}
