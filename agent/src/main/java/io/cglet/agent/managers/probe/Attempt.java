package io.cglet.agent.managers.probe;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Io;
import io.cglet.agent.model.api.GoDuration;
import io.cglet.agent.pods.Outcome;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import io.netty.channel.ChannelException;
import java.io.IOException;
import java.net.BindException;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** One try of an action. Ending it, by a result or by cancellation, cancels whatever it still waits for. */
final class Attempt {
    /** Each step is timed from the end of the last, so a pause of the agent's uses up only one of them. */
    private static final int TIMEOUT_STEPS = 10;

    private static final Set<Errno> SHORTAGES = Set.of(Errno.EAGAIN, Errno.EMFILE, Errno.ENOMEM);

    private final CompletableFuture<Outcome> outcome = new CompletableFuture<>();
    private final Optional<Duration> timeout;
    private volatile UnaryOperator<Outcome> atTimeout = UnaryOperator.identity();

    /** A hook has no timeout. */
    Attempt(Optional<Duration> timeout) {
        this.timeout = timeout;
    }

    boolean isHook() {
        return timeout.isEmpty();
    }

    CompletableFuture<Outcome> outcome() {
        return outcome;
    }

    void finish(Outcome result) {
        outcome.complete(result);
    }

    /** The container did not answer, unless the cause is that the agent could not ask. */
    void fail(String detail, Throwable cause) {
        finish(isAgentsFault(cause) ? Outcome.errored(detail) : Outcome.failed(detail));
    }

    /** A kubelet discards such a probe, and fails such a hook. */
    void cannotRun(Throwable cause) {
        if (isHook()) {
            fail(Failures.describe(cause), cause);
        } else {
            finish(Outcome.errored(Failures.describe(cause)));
        }
    }

    /** Whether it lacked a thread, a pid, memory, a descriptor or a local port. */
    private static boolean isAgentsFault(Throwable failure) {
        return Stream.iterate(failure, Objects::nonNull, Throwable::getCause)
                .anyMatch(cause -> cause instanceof Error
                        || cause instanceof RejectedExecutionException
                        || (cause instanceof KernelException refused && SHORTAGES.contains(refused.errno()))
                        // The JDK's file errors keep no errno.
                        || (cause instanceof IOException
                                && String.valueOf(cause.getMessage()).endsWith("Too many open files"))
                        || cause instanceof BindException
                        || cause instanceof ChannelException);
    }

    /** Runs a step on a thread that would otherwise only log its failure, and leave the attempt to time out. */
    void guard(Io.Task step) {
        try {
            step.run();
        } catch (IOException | RuntimeException | OutOfMemoryError | LinkageError e) {
            cannotRun(e);
        }
    }

    void onEnd(Runnable cleanUp) {
        var unused = outcome.whenComplete((result, failure) -> cleanUp.run());
    }

    <T> void follow(CompletableFuture<T> work, Consumer<T> next) {
        onEnd(() -> work.cancel(true));
        var unused = work.thenAccept(next).exceptionally(failure -> {
            cannotRun(failure);
            return null;
        });
    }

    void startTimeout(ScheduledExecutorService timer) {
        timeout.ifPresent(whole -> countDown(timer, whole, TIMEOUT_STEPS));
    }

    private void countDown(ScheduledExecutorService timer, Duration whole, int stepsLeft) {
        if (stepsLeft == 0) {
            finish(atTimeout.apply(Outcome.failed("timed out after " + GoDuration.format(whole))));
            return;
        }
        Future<?> step = timer.schedule(
                () -> countDown(timer, whole, stepsLeft - 1), whole.toMillis() / TIMEOUT_STEPS, TimeUnit.MILLISECONDS);
        onEnd(() -> step.cancel(false));
    }

    /** Changes what a timeout from now on counts as. */
    void atTimeout(UnaryOperator<Outcome> change) {
        atTimeout = change;
    }
}
