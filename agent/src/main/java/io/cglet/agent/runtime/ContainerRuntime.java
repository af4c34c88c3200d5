package io.cglet.agent.runtime;

import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.RuntimeStatus;
import io.cglet.agent.policy.lifecycle.RuntimeIds;
import io.cglet.cgroupfs.CpuShares;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;

/**
 * Runs containers, and remembers them when the agent does not. Each start follows a {@link #prepare}, and each pod that
 * was prepared gets a {@link #stopSandbox}. Any thread may call it, and no method blocks unless it says so. The defaults are for a runtime
 * without a daemon, whose sandbox is the machine.
 */
public interface ContainerRuntime {
    /**
     * How runtimes differ for their callers.
     *
     * @param namesCgroups whether it names a container's cgroup, and writes and removes it too
     * @param fixedAddresses those of every pod, if pods get none of their own
     */
    record Traits(boolean namesCgroups, List<String> fixedAddresses) {}

    /** Hears how a preparation is getting on, on any thread. */
    interface Progress {
        /** For the container's events. */
        void event(String reason, String message);

        /** For the container's status, until the next call. */
        void waitingFor(String what);

        /** The pod has this sandbox, whatever becomes of the container's image. */
        default void sandboxReady(Sandbox sandbox) {}

        /** A field that the pod runs without, as it would under a kubelet, with the cause. */
        default void ignores(String field) {}

        /** For work that no container waits for, so that there is no status to show it in. */
        static Progress ofEvents(BiConsumer<String, String> events) {
            return new Progress() {
                @Override
                public void event(String reason, String message) {
                    events.accept(reason, message);
                }

                @Override
                public void waitingFor(String what) {}
            };
        }
    }

    /** The scheme of its container ids. */
    String name();

    Traits traits();

    Support support(Pod pod);

    /** Readies the pod's sandbox and the container's image. The pod's cgroup exists and holds its limits. A failure is a {@link NotReady}. Cancelling the result ends a pull. */
    CompletableFuture<Sandbox> prepare(PodContext pod, Container container, Progress progress);

    /** The workload is in its cgroup before its first instruction, or else it never runs. */
    CompletableFuture<Run> start(Launch launch);

    /** Gives a pod's running containers the names of Services as they are now. Calls take effect in their order. */
    default CompletableFuture<Void> refreshNames(PodContext pod) {
        return CompletableFuture.completedFuture(null);
    }

    /** Whether there is anything for {@link #stopSandbox} to do. */
    default boolean hasSandbox(String podUid) {
        return false;
    }

    /** For a pod whose containers have ended. */
    default CompletableFuture<Void> stopSandbox(String podUid) {
        return CompletableFuture.completedFuture(null);
    }

    /** Why an edit needs a new sandbox, as a sentence, if it does. */
    default Optional<String> sandboxChange(Pod before, Pod after) {
        return Optional.empty();
    }

    /** The latest run of every container that an earlier agent started, ended or not. Blocks. */
    List<Run> recover() throws IOException;

    /** The sandbox that an earlier agent of this boot made. If the pod is running and the record is lost, the result waits until the runtime has been asked. */
    CompletableFuture<Optional<Sandbox>> recoverSandbox(PodContext pod, boolean running);

    /** For a run of this boot whose record was lost. What became of it is found out when it is watched. Blocks. */
    default Optional<Run> restoreRun(PodContext pod, ContainerId id, RuntimeIds ids, Moment startedAt, CpuShares shares)
            throws IOException {
        return Optional.empty();
    }

    /** Empty for one that cannot be down, and while nothing has needed it. */
    default Optional<RuntimeStatus> status() {
        return Optional.empty();
    }

    /** Whether it answers, and has not been seen down since then. */
    default CompletableFuture<Boolean> hasAnsweredSince(Moment since) {
        return CompletableFuture.completedFuture(true);
    }

    /** Copies a run's output, following it for as long as {@code follow} holds. Blocks. */
    void copyLog(ContainerId id, LogQuery query, BooleanSupplier follow, OutputStream out) throws IOException;

    /** Blocks. */
    PodStorage storage(String podUid) throws IOException;

    /** The pods of which it keeps anything. */
    Set<String> podUids() throws IOException;

    /** Drops the logs and records of a pod that has no process left. */
    void forgetPod(String podUid) throws IOException;

    /** Drops the logs and records of a container that has no process left. */
    void forgetContainer(String podUid, String container) throws IOException;
}
