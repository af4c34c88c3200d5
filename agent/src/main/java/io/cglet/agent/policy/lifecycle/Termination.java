package io.cglet.agent.policy.lifecycle;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonProperty;
import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.config.EvictionSignal;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** A decision to stop a whole pod, by {@code deadline} at the latest. An eviction by the node has its signal. */
public record Termination(
        Cause cause, Moment at, Moment deadline, Optional<String> message, Optional<EvictionSignal> signal) {
    public enum Cause {
        /** Its source dropped it or an edit replaces it; it is forgotten once it has stopped. */
        REMOVED,
        /** An edit needs another cgroup or sandbox. It keeps its requests and its files, and starts again once stopped. */
        RECREATED,
        /** The machine is going down; it starts afresh with the next agent. */
        SHUTDOWN,
        /** A cluster's pod in a graceful node shutdown. It does not run again, and its controller makes another. */
        NODE_SHUTDOWN,
        /** Its cluster is deleting it, and is told how it ended before it is forgotten. */
        DELETED,
        /** A cluster's pod that the node would not admit. Its desired spec has the reason. */
        REJECTED,
        DEADLINE_EXCEEDED,
        BACKOFF_LIMIT_EXCEEDED,
        SANDBOX_LOST,
        /** The node ran short. It comes back unless it is a cluster's, as do the two below. */
        EVICTED,
        OVER_STORAGE_LIMIT,
        PREEMPTED
    }

    private static final Duration LEAST_GRACE = Duration.ofSeconds(1);

    /** No deadline is further off than this, so that a grace period of 2^63 seconds cannot overflow one. */
    private static final Duration LONGEST_WAIT = Duration.ofDays(100 * 365);

    public static Termination of(Cause cause, Moment now, Duration grace) {
        return new Termination(cause, now, deadline(now, grace), Optional.empty(), Optional.empty());
    }

    /** The first release stored the signal only as the opening of the message. */
    @JsonCreator
    static Termination read(
            @JsonProperty("cause") Cause cause,
            @JsonProperty("at") Moment at,
            @JsonProperty("deadline") Moment deadline,
            @JsonProperty("message") Optional<String> message,
            @JsonProperty("signal") Optional<EvictionSignal> signal) {
        Optional<EvictionSignal> named = Stream.of(EvictionSignal.values())
                .filter(it -> message.orElse("").startsWith("The node was low on resource: " + it.resource() + "."))
                .findFirst();
        return new Termination(cause, at, deadline, message, signal.or(() -> named));
    }

    public Termination because(String why, Optional<EvictionSignal> shortage) {
        return new Termination(cause, at, deadline, Optional.of(why), shortage);
    }

    /** With its deadline no later than this. */
    public Termination by(Moment latest) {
        return new Termination(cause, at, Moment.earlier(deadline, latest), message, signal);
    }

    /** Whether the pod is still wanted and could have gone on, so that it is to run again. */
    public boolean isDisruption() {
        return cause == Cause.EVICTED || cause == Cause.OVER_STORAGE_LIMIT || cause == Cause.PREEMPTED;
    }

    /** The end of a period that a manifest gave in whole seconds, where Kubernetes takes 0 to mean 1. */
    public static Moment deadline(Moment start, Duration period) {
        return start.plus(Collections.min(List.of(LONGEST_WAIT, Collections.max(List.of(period, LEAST_GRACE)))));
    }

    /** The reason that a pod which failed shows in its status. */
    public Optional<StatusReason> failure() {
        return switch (cause) {
            case DEADLINE_EXCEEDED ->
                failed("DeadlineExceeded", "Pod was active on the node longer than the specified deadline");
            case BACKOFF_LIMIT_EXCEEDED ->
                failed("BackoffLimitExceeded", "Job has reached the specified backoff limit");
            case EVICTED, OVER_STORAGE_LIMIT -> failed("Evicted", message.orElse(""));
            case SANDBOX_LOST -> failed("SandboxChanged", "The pod's sandbox ended, and its restartPolicy is Never");
            case PREEMPTED -> failed("Preempting", message.orElse(""));
            case NODE_SHUTDOWN -> failed("Terminated", "Pod was terminated in response to imminent node shutdown.");
            case REJECTED -> failed("Rejected", "");
            case REMOVED, RECREATED, SHUTDOWN, DELETED -> Optional.empty();
        };
    }

    private static Optional<StatusReason> failed(String reason, String message) {
        return Optional.of(new StatusReason(reason, message));
    }
}
