package io.cglet.agent.pods;

import io.cglet.agent.base.StatusReason;
import io.cglet.agent.policy.resources.PodPlan;
import io.cglet.agent.report.status.Consumption;
import io.cglet.agent.runtime.Run;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;

/** The cgroups of one pod and its containers. A method that returns text says what does not hold its limits. */
public interface PodCgroups {
    /** With every layer applied. */
    PodPlan plan();

    /** Writes what differs, and reports OOM kills and refused forks. */
    void sync(Moment now) throws IOException;

    /** Wakes the pod for what no event tells of. */
    void poll(Moment now);

    /** Has the next sync read the counts of OOM kills. */
    void recountKills();

    Optional<Moment> nextSync();

    /** Makes the pod's cgroup, and that of a container which is about to start, with their limits. */
    Optional<String> prepare(Optional<String> container, Moment now);

    /** Moves the running containers to the CPUs that are now theirs. */
    Optional<String> applyCpusets(Moment now);

    /** The container's state has a new run. */
    void starting(String container);

    /** Makes the cgroup that a runtime has named for that run, and leaves it to the runtime until it has started. */
    void create(String container) throws IOException;

    /** The entry has a run that this agent started or, if {@code adopted}, that an earlier one did. */
    void running(Run run, boolean adopted, Moment now);

    /** Counts the run's last OOM kills, which decide the reason for its end. */
    void exited(String container, Run.End end, Moment now) throws IOException;

    /** Takes it that an earlier agent left the planned values, so that any other is drift. */
    void adopt(Moment now);

    /** Whether the pod's cgroup is there, or is to be made again. */
    boolean exists();

    /** Kills what is in a cgroup, and removes it. False while processes are still dying. */
    boolean remove(CgroupPath path) throws IOException;

    /** Stops keeping and watching them all. */
    void forget();

    /** Why the planned values are not in force, if they are not. */
    Optional<StatusReason> trouble();

    long driftRepairs();

    /** Reads the cgroups. Empty if nothing has been used yet. */
    Optional<Consumption> measure(Duration activeFor);
}
