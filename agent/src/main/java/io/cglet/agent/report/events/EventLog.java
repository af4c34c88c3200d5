package io.cglet.agent.report.events;

import io.cglet.agent.base.Failures;
import io.cglet.agent.policy.lifecycle.Exit;
import io.cglet.agent.report.measure.Measurements;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.slf4j.LoggerFactory;

/** The latest events. A repeat raises a count instead of pushing the others out. Thread-safe. */
public final class EventLog {
    public static final int MOST_EVENTS = Retention.EVENTS + Retention.KILLS;

    private static final int MAX_MESSAGE_CHARS = 1024;

    private final Retention kept = new Retention();
    private final Measurements measurements = new Measurements();
    private final Clock clock;
    private final Subject node;
    private Consumer<Event> listener;
    private long revision;

    /** An earlier agent's event is never counted up, so that this agent's first warning is printed as a first. */
    private long firstOwnSerial;

    /** The listener hears of every occurrence, and must not block. */
    public EventLog(Clock clock, String nodeName, Consumer<Event> listener) {
        this.clock = clock;
        this.node = Subject.node(nodeName);
        this.listener = listener;
    }

    public Subject node() {
        return node;
    }

    /** For what happens too often to be an event. */
    public Measurements measurements() {
        return measurements;
    }

    public void normal(Subject subject, String reason, String message) {
        add(subject, false, reason, message);
    }

    public void warning(Subject subject, String reason, String message) {
        add(subject, true, reason, message);
    }

    /** For work that failed and is tried again, be it for I/O or for a bug. {@code what} begins the message. The stack trace of a bug is logged the first time. */
    public void failure(Subject subject, String what, Throwable failure) {
        int count = add(subject, true, "FailedSync", what + Failures.describeAny(failure));
        if (count == 1 && Failures.isBug(failure)) {
            LoggerFactory.getLogger(EventLog.class).error("Internal error in the work for {}", subject, failure);
        }
    }

    /** For trouble with the agent's own files, which it goes on in spite of. */
    public void stateWarning(String message) {
        warning(node, "StateWarning", message);
    }

    /** A kill is never taken for a repeat of another. A count above 1 is for kills that cannot be told apart. */
    public synchronized void oomKilled(Subject subject, String message, OomKill kill, int count, Moment at) {
        revision++;
        publish(new Event(
                revision, revision, subject, true, Exit.OOM_KILLED, message, count, at, at, Optional.of(kill)));
    }

    /** Returns how often it has now occurred. */
    private synchronized int add(Subject subject, boolean warning, String reason, String fullMessage) {
        String message = fullMessage.length() <= MAX_MESSAGE_CHARS
                ? fullMessage
                : fullMessage.substring(0, MAX_MESSAGE_CHARS) + "...";
        Moment now = clock.now();
        Optional<Event> before = kept.find(subject, reason, message, firstOwnSerial);
        int count = before.map(Event::count).orElse(0) + 1;
        revision++;
        publish(new Event(
                before.map(Event::serial).orElse(revision),
                revision,
                subject,
                warning,
                reason,
                message,
                count,
                before.map(Event::first).orElse(now),
                now,
                Optional.empty()));
        return count;
    }

    private void publish(Event event) {
        kept.put(event);
        listener.accept(event);
        notifyAll();
    }

    /** Puts what earlier agents stored before this one's events, and tells {@code store} of those that follow. */
    synchronized void continueFrom(List<Event> stored, Consumer<Event> store) {
        if (revision > 0) {
            throw new IllegalStateException("the store must be opened before the first event");
        }
        stored.forEach(kept::put);
        revision = stored.stream().mapToLong(Event::revision).max().orElse(0);
        firstOwnSerial = revision + 1;
        listener = listener.andThen(store);
    }

    /** The most recent last. */
    public synchronized List<Event> all() {
        return kept.all();
    }

    /** Those of {@link #all} that record a kill. */
    public synchronized List<Event> kills() {
        return kept.kills();
    }

    /** That of the latest occurrence. */
    public synchronized long revision() {
        return revision;
    }

    /** The events that have occurred, or occurred again, since that revision. */
    public synchronized List<Event> after(long seen) {
        return kept.all().stream().filter(event -> event.revision() > seen).toList();
    }

    /** Returns when the latest revision is another than {@code seen}, or the time is up. */
    public synchronized void awaitChange(long seen, Duration timeout) throws InterruptedException {
        long deadline = System.nanoTime() + timeout.toNanos();
        while (revision == seen && deadline - System.nanoTime() > 0) {
            TimeUnit.NANOSECONDS.timedWait(this, deadline - System.nanoTime());
        }
    }
}
