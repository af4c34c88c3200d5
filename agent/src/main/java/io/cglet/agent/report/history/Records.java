package io.cglet.agent.report.history;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.Threads;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.events.EventStore;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.cgroupfs.time.Clock;
import java.io.Closeable;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * All that an agent keeps of the past: events, departed pods and usage. Two threads of its own do the work, so a disk
 * that is slow or full holds up nobody.
 */
public final class Records implements Closeable {
    private static final Duration FIRST_SAMPLE = Duration.ofSeconds(2);

    /** How long a client, or an agent that is ending, waits for the disk. */
    private static final Duration DISK_TIMEOUT = Duration.ofSeconds(5);

    /** A client that has gone holds its place on the control socket for at most this. */
    private static final Duration LONGEST_WAIT_FOR_EVENTS = Duration.ofSeconds(10);

    private final ScheduledExecutorService eventThread = thread("events");
    private final ScheduledExecutorService historyThread = thread("history");
    private final EventLog events;
    private final Clock clock;
    private final EventStore store;
    private final Departures departures;
    private final HistoryWriter writer;

    private Records(StateDir stateDir, EventLog events, Clock clock) throws IOException {
        this.events = events;
        this.clock = clock;
        store = new EventStore(stateDir, events, clock, task -> eventThread.execute(Threads.reportingFailures(task)));
        departures = new Departures(stateDir, eventThread, events::stateWarning);
        writer = new HistoryWriter(stateDir.history(), events, clock);
        every(eventThread, Sampler.INTERVAL, Sampler.INTERVAL, store::tick);
    }

    /** Call it once the state folder is claimed, and before the first event. */
    public static Records open(StateDir stateDir, EventLog events, Clock clock) throws IOException {
        return new Records(stateDir, events, clock);
    }

    /** It drops work that comes after it is shut down. */
    private static ScheduledExecutorService thread(String name) {
        return new ScheduledThreadPoolExecutor(1, Threads.named(name), new ThreadPoolExecutor.DiscardPolicy());
    }

    private static void every(ScheduledExecutorService thread, Duration first, Duration interval, Runnable task) {
        var unused = thread.scheduleWithFixedDelay(
                Threads.reportingFailures(task), first.toMillis(), interval.toMillis(), TimeUnit.MILLISECONDS);
    }

    public Consumer<Departure> departures() {
        return departures;
    }

    /** Keeps the history of the containers that are listed on {@code loop}. */
    public void sample(CgroupReader cgroups, Executor loop, Supplier<List<Watched>> containers) {
        Sampler sampler = new Sampler(new KernelGauges(cgroups));
        every(
                historyThread,
                FIRST_SAMPLE,
                Sampler.INTERVAL,
                () -> loop.execute(() -> {
                    List<Watched> listed = containers.get();
                    historyThread.execute(guarded(() -> writer.add(sampler.sample(listed, clock.now()))));
                }));
    }

    private Runnable guarded(Runnable work) {
        return () -> {
            try {
                work.run();
            } catch (RuntimeException e) {
                events.failure(events.node(), "Cannot measure the containers: ", e);
            }
        };
    }

    /** Writes all to the disk, or else lists events, on the thread that serves the client. */
    public void answer(boolean flush, JsonNode request, ObjectNode answer) throws IOException {
        try {
            if (flush) {
                Future<?> usage = historyThread.submit(writer::flushFine);
                eventThread.submit(store::flush).get(DISK_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS);
                usage.get(DISK_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS);
            } else {
                listEvents(request, answer);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("the agent is stopping");
        } catch (ExecutionException | TimeoutException e) {
            throw new IOException("the agent could not write its events and usage history to disk", e);
        }
    }

    /** With {@code after}, waits for events beyond that revision. An empty namespace or name stands for all. */
    private void listEvents(JsonNode request, ObjectNode answer) throws InterruptedException {
        long seen = request.path("after").asLong();
        if (request.has("after")) {
            events.awaitChange(seen, LONGEST_WAIT_FOR_EVENTS);
        }
        long revision = events.revision();
        NamespacedName pattern = new NamespacedName(
                request.path("namespace").asText(), request.path("name").asText());
        ArrayNode items = answer.put("revision", revision).putArray("items");
        // A revision from the future is that of an agent which died before it had written everything.
        events.after(seen > revision ? 0 : seen).stream()
                .filter(event -> event.subject().matches(pattern))
                .forEach(event -> items.add(event.toJson(events.node().key().name())));
    }

    @Override
    public void close() {
        historyThread.execute(writer::flushAll);
        finish(historyThread);
        eventThread.execute(store::flush);
        finish(eventThread);
    }

    private static void finish(ExecutorService thread) {
        thread.shutdown();
        try {
            thread.awaitTermination(DISK_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
