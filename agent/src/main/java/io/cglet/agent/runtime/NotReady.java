package io.cglet.agent.runtime;

import io.cglet.agent.base.StatusReason;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletionException;

/** A container cannot be started yet. That is no run, and so no restart. */
public final class NotReady extends RuntimeException {
    public static final Duration USUAL_RETRY = Duration.ofSeconds(5);

    private static final long serialVersionUID = 1L;

    private final String reason;
    private final String eventReason;
    private final Duration retryIn;

    /** The first reason is for the container's status. */
    public NotReady(String reason, String eventReason, String message, Duration retryIn) {
        super(message, null, false, false);
        this.reason = reason;
        this.eventReason = eventReason;
        this.retryIn = retryIn;
    }

    public NotReady(String reason, String message) {
        this(reason, "Failed", message, USUAL_RETRY);
    }

    /** The status stays ContainerCreating, as it does with a kubelet. */
    public static NotReady creating(String eventReason, String message) {
        return new NotReady("ContainerCreating", eventReason, message, USUAL_RETRY);
    }

    /** Looks through the wrapping of a future. */
    public static Optional<NotReady> in(Throwable failure) {
        Throwable cause = failure instanceof CompletionException ? failure.getCause() : failure;
        return cause instanceof NotReady found ? Optional.of(found) : Optional.empty();
    }

    public StatusReason statusReason() {
        return new StatusReason(reason, String.valueOf(getMessage()));
    }

    public String eventReason() {
        return eventReason;
    }

    public Duration retryIn() {
        return retryIn;
    }
}
