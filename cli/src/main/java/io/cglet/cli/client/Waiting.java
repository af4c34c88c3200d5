package io.cglet.cli.client;

import io.cglet.agent.base.Refusal;
import io.cglet.agent.model.api.GoDuration;
import io.cglet.cli.render.Text;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;

/** Paces a command that waits: it asks again and again until a deadline, and says what it is waiting for. */
final class Waiting {
    private static final Duration INTERVAL = Duration.ofMillis(200);
    private static final Duration REMINDER = Duration.ofSeconds(15);

    private final Optional<Duration> timeout;
    private final Consumer<String> progress;
    private final long startNanos = System.nanoTime();
    private String said = "";
    private Duration saidAt = Duration.ZERO;

    Waiting(Optional<Duration> timeout, Consumer<String> progress) {
        this.timeout = timeout;
        this.progress = progress;
    }

    /** Returns when it is time to ask again. */
    void pause(String waitingFor) throws Refusal, InterruptedException {
        Duration elapsed = Duration.ofNanos(System.nanoTime() - startNanos);
        if (timeout.filter(limit -> elapsed.compareTo(limit) >= 0).isPresent()) {
            throw Refusal.of("timed out after " + GoDuration.format(timeout.get()) + ". " + waitingFor);
        }
        if (!waitingFor.equals(said) || elapsed.minus(saidAt).compareTo(REMINDER) >= 0) {
            progress.accept(waitingFor + (waitingFor.equals(said) ? " (" + Text.age(elapsed) + ")" : ""));
            said = waitingFor;
            saidAt = elapsed;
        }
        Thread.sleep(INTERVAL.toMillis());
    }
}
