package io.cglet.agent.reconcile;

import io.cglet.agent.resources.QosClass;
import io.cglet.agent.runtime.ContainerRuntime;
import io.cglet.agent.state.Failures;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import java.util.stream.Collectors;

/** Collects the cgroups and files of pods that the agent does not know. */
final class Orphans {
    private static final Duration INTERVAL = Duration.ofMinutes(1);
    private static final Duration WHILE_DYING = Duration.ofMillis(100);

    /** A process stuck in the kernel cannot be killed, and must not keep the node from working. */
    private static final Duration PATIENCE = Duration.ofSeconds(10);

    private final Surroundings world;
    private final PodTable table;
    private final Moment givesUpAt;
    private Moment nextAt;
    private boolean clearedOnce;

    Orphans(Surroundings world, PodTable table) {
        this.world = world;
        this.table = table;
        this.nextAt = world.clock().now();
        this.givesUpAt = nextAt.plus(PATIENCE);
    }

    /** An orphan may be a copy of a pod that is about to start, so at start-up nothing starts until they are gone. */
    boolean holdsBackStarts(Moment now) {
        return !clearedOnce && now.isBefore(givesUpAt);
    }

    /** Returns when to be called again. */
    Moment collect(Moment now) {
        if (now.isBefore(nextAt)) {
            return nextAt;
        }
        try {
            if (removeCgroups()) {
                clearedOnce = true;
                removeFiles();
            }
        } catch (IOException e) {
            if (!holdsBackStarts(now)) {
                world.events()
                        .warning(
                                world.events().node(), "FailedSync", "Cannot collect orphans: " + Failures.describe(e));
            }
        }
        nextAt = now.plus(holdsBackStarts(now) ? WHILE_DYING : INTERVAL);
        return nextAt;
    }

    private boolean removeCgroups() throws IOException {
        Set<CgroupPath> known = table.all().stream().map(entry -> entry.cgroup).collect(Collectors.toSet());
        boolean all = true;
        for (QosClass qos : QosClass.values()) {
            for (CgroupPath child : world.cgroups().children(world.layout().tier(qos))) {
                if (!Layout.isPod(child) || known.contains(child)) {
                    continue;
                }
                if (world.cgroups().kill(child)) {
                    world.cgroups().remove(child);
                    world.events()
                            .normal(
                                    world.events().node(),
                                    "Removed",
                                    "Removed " + child + ", which belonged to no pod");
                } else {
                    all = false;
                }
            }
        }
        return all;
    }

    private void removeFiles() throws IOException {
        for (ContainerRuntime runtime : world.runtimes().all()) {
            Set<String> unknown = new HashSet<>(runtime.podUids());
            table.all().forEach(entry -> unknown.remove(entry.state.uid()));
            for (String uid : unknown) {
                runtime.forgetPod(uid);
            }
        }
    }
}
