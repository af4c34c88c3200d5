package io.cglet.agent.runtime;

import io.cglet.agent.base.DiskUse;
import io.cglet.agent.managers.volume.KeptVolumes;
import io.cglet.agent.managers.volume.PodDiskUse;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.policy.lifecycle.RuntimeIds;
import io.cglet.cgroupfs.CpuShares;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/**
 * A runtime whose containers come from images and share a sandbox. Each start follows a {@link #prepare}, and the
 * runtime names the container's cgroup and removes it. No method blocks unless it says so.
 */
public interface ImageRuntime extends ContainerRuntime {
    /** Hears how a preparation is getting on, on any thread. */
    interface Progress {
        /** For the container's events. */
        void event(String reason, String message);

        /** For the container's status, until the next call. */
        void waitingFor(String what);
    }

    /**
     * What the node's status says of the runtime.
     *
     * @param version such as {@code containerd://1.6.20}
     * @param notYet why a cluster should send no ordinary pod, though nothing is wrong
     */
    record Condition(
            Optional<String> version,
            Optional<String> trouble,
            Optional<String> notYet,
            Moment since,
            Optional<Path> imageFolder) {}

    /**
     * Readies the pod's volumes and sandbox and the container's image. The pod's cgroup exists and holds its limits.
     * A failure is a {@link NotReady}. Cancelling the result ends a pull.
     */
    CompletableFuture<Sandbox> prepare(PodContext pod, Container container, Progress progress);

    /** The one that an earlier agent of this boot made. */
    Optional<Sandbox> recoverSandbox(String podUid);

    /** For a pod that has none to recover: asks the runtime, in case only the record was lost. Waits for one that is down. */
    CompletableFuture<Optional<Sandbox>> restoreSandbox(PodContext pod);

    /** For a run of this boot whose record was lost. The runtime is asked what became of it when it is watched. Blocks. */
    Run restoreRun(PodContext pod, ContainerId id, RuntimeIds ids, Moment startedAt, CpuShares shares)
            throws IOException;

    /** Brings the files of volumes up to date. */
    CompletableFuture<Void> refresh(PodContext pod);

    /** Whether there is anything for {@link #stop} to do. */
    boolean holds(String podUid);

    /** Removes the sandbox of a pod whose containers have ended, and its volumes but for those that are to be kept. */
    CompletableFuture<Void> stop(String podUid, KeptVolumes kept);

    /** What of the sandbox an edit changes, as a sentence. */
    Optional<String> replacementCause(Pod before, Pod after);

    /** What the pod has written to its emptyDirs and its /etc/hosts. Blocks. */
    PodDiskUse diskUse(String podUid) throws IOException;

    /** What the writable layers of a pod's containers take together. None while the runtime is down. Blocks. */
    DiskUse layerUse(String podUid) throws IOException;

    /** What the runtime says that its store of images takes. None while it is down or not in use. Blocks. */
    DiskUse imageUse() throws IOException;

    /** Takes the settings, and the images that are named by a manifest and must stay. */
    void configure(NodeConfig config, Set<String> namedImages);

    /** Removes every image that may go. Blocks. */
    void freeDisk() throws IOException;

    /** Where the runtime's streaming server waits for a client. Blocks. */
    URI streamUrl(RuntimeIds container, StreamRequest request) throws IOException;

    /** The same, for ports of a pod. Blocks. */
    URI forwardUrl(String podUid, List<Integer> ports) throws IOException;

    /** Begins to follow the runtime's condition, though no pod needs it yet. Blocks. */
    void connect() throws IOException;

    /** Empty while nothing has needed the runtime. */
    Optional<Condition> condition();

    /** Whether the runtime answers, and has not been seen down since then. */
    CompletableFuture<Boolean> hasAnsweredSince(Moment since);
}
