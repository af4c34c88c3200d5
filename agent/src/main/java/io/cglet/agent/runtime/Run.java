package io.cglet.agent.runtime;

import io.cglet.agent.base.Refusal;
import io.cglet.agent.policy.lifecycle.RuntimeIds;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.process.Signal;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;

/** A runtime's handle on one run of a container. */
public interface Run {
    String LOOPBACK = "127.0.0.1";

    /**
     * The code is empty if it was lost; the message is the container's termination message.
     *
     * @param sawOomKill whether a runtime that removes the cgroup, and so its count of kills, noticed one
     * @param messageIsLog whether the message is the end of the log or the runtime's own text, and not what the
     *     container wrote to its termination file
     */
    record End(OptionalInt code, Moment at, String message, boolean sawOomKill, boolean messageIsLog) {
        public End(OptionalInt code, Moment at, String message) {
            this(code, at, message, false, false);
        }
    }

    /** The output is both streams together, cut short if long. */
    record ExecResult(int code, String output) {}

    /** With a terminal, all output goes to {@code out}. */
    record Streams(InputStream in, OutputStream out, OutputStream err, Optional<Window> terminal) {}

    ContainerId id();

    /** Empty for a plain process. */
    default Optional<RuntimeIds> ids() {
        return Optional.empty();
    }

    /** Where probes reach it. A plain process shares the machine's network, and loopback reaches it however it binds. */
    default String address() {
        return LOOPBACK;
    }

    /** What it was launched with. */
    String revision();

    Moment startedAt();

    /** False for a run from before a reboot. It has ended, and its times since boot mean nothing now. */
    boolean isOfThisBoot();

    /** The main process, while it lives. */
    OptionalInt pid();

    /** Cheaper than {@link #pid}, but the process may have died and left its id to another. */
    default OptionalInt uncheckedPid() {
        return pid();
    }

    /** What the runtime could not give this run, short of refusing it. */
    List<String> warnings();

    /** Whether its runtime turns CPU shares into a weight by the quadratic curve, as runc does from 1.3.2. */
    default boolean hasQuadraticWeight() {
        return false;
    }

    /** Whether its runtime keeps a copy of the cgroup's settings, and has other ones than these. */
    default boolean needsUpdate(CgroupSettings settings) {
        return false;
    }

    /** The runtime writes them to the cgroup whatever is in use there, so call it only once the cgroup holds them. */
    default CompletableFuture<Void> update(CgroupSettings settings) {
        return CompletableFuture.completedFuture(null);
    }

    /** Starts to watch for the end. Call it once. */
    CompletableFuture<End> watch();

    /** Signals the main process. A runtime for images sends its own stop signal in place of any but SIGKILL. */
    void signal(Signal signal) throws IOException;

    /** Whether the main process has been sent SIGKILL by anyone, or is gone. */
    boolean isBeingKilled();

    /** Runs a short command in the container, holding no thread. Cancelling the result kills the command. */
    CompletableFuture<ExecResult> execQuietly(List<String> command);

    /** Joins the streams to those of a main process that was started with {@code stdin}, until it ends or {@code hangUp} completes. Blocks. */
    default void attach(Streams streams, CompletableFuture<?> hangUp) throws IOException {
        throw Refusal.of("a host container has no standard input to attach to");
    }

    /** Runs a command in the container and returns its exit code. Blocks. Completing {@code hangUp} kills it. */
    int exec(List<String> command, Streams streams, CompletableFuture<?> hangUp) throws IOException;
}
