package io.cglet.agent.runtime;

import io.cglet.agent.model.api.Pod;
import io.cglet.cgroupfs.Bytes;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;

/** Runs containers, and remembers them when the agent does not. Any thread may call it. */
public interface ContainerRuntime {
    /** The scheme of its container ids. */
    String name();

    Support support(Pod pod);

    /** Returns at once. The workload is in its cgroup before its first instruction, or else it never runs. */
    CompletableFuture<Run> start(Launch launch);

    /** The latest run of every container that an earlier agent started, ended or not. */
    List<Run> recover() throws IOException;

    /** Copies a run's output, following it for as long as {@code follow} holds. Blocks. */
    void copyLog(ContainerId id, LogQuery query, BooleanSupplier follow, OutputStream out) throws IOException;

    /** The disk space that it uses for each of a pod's containers. Blocks. */
    Map<String, Bytes> storage(String podUid) throws IOException;

    /** The pods of which it keeps anything. */
    Set<String> podUids() throws IOException;

    /** Drops the logs and records of a pod that has no process left. */
    void forgetPod(String podUid) throws IOException;

    /** Drops the logs and records of a container that has no process left. */
    void forgetContainer(String podUid, String container) throws IOException;
}
