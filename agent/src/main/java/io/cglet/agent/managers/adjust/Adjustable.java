package io.cglet.agent.managers.adjust;

import io.cglet.agent.model.api.AdjustmentAnnotations;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.policy.adjust.Hogs;
import io.cglet.agent.policy.resources.Adjustment;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.report.events.Subject;
import io.cglet.agent.report.history.Recommendation;
import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.IoLimit;
import io.cglet.cgroupfs.stats.Pressure;
import io.cglet.cgroupfs.time.Moment;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A workload whose values can be adjusted: one of cglet's pods, or a policy's target. Equal ones are the same workload. */
interface Adjustable {
    /**
     * A container of a pod, or all of a target.
     *
     * @param limits those that the manifest gives it, and that are cglet's to write
     * @param starts how many runs it has had, which is the attempt of the next
     */
    record Part(String name, Amounts limits, CgroupPath cgroup, int starts, Optional<Run> run) {}

    /** {@code ready} is only ever true of a run that has a probe to tell. */
    record Run(int attempt, Moment startedAt, boolean ready) {}

    /** How far a limit may rise, and what stops it there, as a whole sentence. */
    record Headroom(long amount, String bound) {
        static final Headroom ANY = new Headroom(Long.MAX_VALUE, "");

        Headroom min(Headroom other) {
            return other.amount < amount ? other : this;
        }
    }

    String name();

    Subject subject();

    /** What begins each of its events, where their subject does not name it. */
    default String eventPrefix() {
        return "";
    }

    AdjustmentAnnotations asked();

    /** What it is as its manifest stands. */
    Pod spec();

    Cgroups cgroups();

    CgroupPath cgroup();

    List<Part> parts();

    default Optional<Part> part(String name) {
        return parts().stream().filter(it -> it.name().equals(name)).findFirst();
    }

    /** False once it is gone or has given up its resources. */
    boolean isPresent();

    default boolean isRunning() {
        return isPresent() && parts().stream().anyMatch(it -> it.run().isPresent());
    }

    /** Of another owner's, cglet learns only once it runs. */
    boolean isStartedByCglet();

    /** Whether its swap limit is cglet's to write. */
    boolean isSwapOurs();

    Hogs.Rank rank();

    /** One that is to stop needs its time for that. */
    boolean mayBeHeld(Pressure.Resource resource);

    /** Its own, without any hold. */
    Map<BlockDevice, IoLimit> ioLimits();

    List<Adjustment> adjustments();

    void setAdjustments(List<Adjustment> next);

    /** What its namespace's quotas leave for its limits. */
    Headroom quotaLeft(String resource);

    /** Why the rules of its namespace would not let a part have these limits, in which zero is no change. */
    Optional<String> ruleAgainst(String part, Amounts limits);

    /** The name under which its usage is recorded. */
    NamespacedName historyKey();

    boolean isSubjectOf(Recommendation recommendation);

    boolean hasExclusiveCpus(String part);

    /** Why it cannot have these sizes in place of its own. {@code spare} has all the node's CPU, and the memory that is left. */
    Optional<String> objectionTo(List<Adjustment> sizes, Amounts spare);
}
