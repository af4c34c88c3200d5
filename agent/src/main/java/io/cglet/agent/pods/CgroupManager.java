package io.cglet.agent.pods;

import io.cglet.cgroupfs.time.Moment;
import java.util.Optional;

/** Keeps every cgroup at the value that its layers give. */
public interface CgroupManager {
    PodCgroups forPod(PodEntry entry);

    /** Keeps the cgroups above the pods. Returns when to be called again. */
    Optional<Moment> syncNode(Moment now);
}
