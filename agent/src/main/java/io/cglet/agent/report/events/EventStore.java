package io.cglet.agent.report.events;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Journal;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.StateWarnings;
import io.cglet.agent.base.StoredFiles;
import io.cglet.agent.base.WriteTrouble;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Keeps an {@link EventLog} on disk. A new event is written at once and a repeat within a minute, so a pod that fails
 * the same way again and again costs one write a minute.
 */
public final class EventStore {
    private static final Journal<Stored> JOURNAL = new Journal<>(Stored.class, 1);
    private static final Duration REPEATS_WAIT = Duration.ofMinutes(1);
    private static final Duration SYNC_INTERVAL = Duration.ofMinutes(1);

    /** New events get this many writes of their own, and one more with each tick; a flood has to wait for the ticks. */
    private static final int PROMPT_WRITES = 200;

    private static final long LEAST_BYTES_TO_COMPACT = 1 << 20;

    /** An event, and the name of the node that it happened on. */
    public record Stored(String node, Event event) {
        public ObjectNode toJson() {
            return event.toJson(node);
        }
    }

    private final EventLog log;
    private final Path file;
    private final Clock clock;
    private final Executor background;
    private final WriteTrouble trouble;
    private final AtomicBoolean queued = new AtomicBoolean();
    private final AtomicBoolean hasNews = new AtomicBoolean();
    private final AtomicInteger promptWrites = new AtomicInteger(PROMPT_WRITES);
    private long writtenRevision;
    private long compactAtBytes = LEAST_BYTES_TO_COMPACT;
    private boolean unsyncedKill;
    private Moment writtenAt;
    private Moment syncAt;

    /** Fills the log, which must be empty, with what is stored. Every write runs on {@code background}. */
    public EventStore(StateDir stateDir, EventLog log, Clock clock, Executor background) throws IOException {
        this.log = log;
        this.file = stateDir.events();
        this.clock = clock;
        this.background = background;
        StateWarnings warnings = log::stateWarning;
        trouble = new WriteTrouble("events", warnings);
        writtenAt = clock.now();
        syncAt = writtenAt;
        List<Event> stored = new ArrayList<>();
        int damaged = JOURNAL.read(file, line -> stored.add(line.event()));
        log.continueFrom(stored, this::noted);
        writtenRevision = log.revision();
        if (damaged > 0) {
            compactAtBytes = 0;
            warnings.warn("dropped " + damaged + " damaged lines of " + file);
        }
    }

    /** What an agent would list, short of the repeats that it has not written yet. Needs no agent and writes nothing. */
    public static List<Stored> read(StateDir stateDir) throws IOException {
        Retention kept = new Retention();
        Map<Long, String> nodes = new HashMap<>();
        JOURNAL.read(stateDir.events(), line -> {
            kept.put(line.event());
            nodes.put(line.event().serial(), line.node());
        });
        return kept.all().stream()
                .map(event -> new Stored(nodes.getOrDefault(event.serial(), ""), event))
                .toList();
    }

    private void noted(Event event) {
        boolean kill = event.kill().isPresent();
        if (!kill && event.count() > 1) {
            return;
        }
        hasNews.set(true);
        if ((kill || promptWrites.get() > 0) && !queued.getAndSet(true)) {
            promptWrites.updateAndGet(left -> Math.max(0, left - 1));
            background.execute(() -> {
                queued.set(false);
                flush();
            });
        }
    }

    /** Writes what has waited long enough. Call it every few seconds. */
    public synchronized void tick() {
        promptWrites.updateAndGet(left -> Math.min(PROMPT_WRITES, left + 1));
        if (hasNews.get() || unsyncedKill || !clock.now().isBefore(writtenAt.plus(REPEATS_WAIT))) {
            flush();
        }
    }

    /** Writes all that is not written yet. What the disk refuses stays in memory for the next time. */
    public synchronized void flush() {
        hasNews.set(false);
        writtenAt = clock.now();
        if (log.revision() != writtenRevision || unsyncedKill) {
            trouble.attempt(this::write);
        }
    }

    private void write() throws IOException {
        List<Event> unwritten = log.after(writtenRevision);
        if (!unwritten.isEmpty()) {
            long size = JOURNAL.append(file, stored(unwritten));
            writtenRevision = unwritten.get(unwritten.size() - 1).revision();
            unsyncedKill |= unwritten.stream().anyMatch(event -> event.kill().isPresent());
            if (size > compactAtBytes) {
                compact(size);
            }
        }
        // A machine that is out of memory may well have its plug pulled next.
        if (unsyncedKill && !writtenAt.isBefore(syncAt)) {
            syncAt = writtenAt.plus(SYNC_INTERVAL);
            StoredFiles.flush(file);
            unsyncedKill = false;
        }
    }

    private void compact(long size) throws IOException {
        // A disk without room for the copy is not asked again at every event.
        compactAtBytes = size + LEAST_BYTES_TO_COMPACT / 8;
        List<Event> written = log.all().stream()
                .filter(event -> event.revision() <= writtenRevision)
                .toList();
        compactAtBytes = Math.max(LEAST_BYTES_TO_COMPACT, 2 * JOURNAL.replace(file, stored(written)));
    }

    private List<Stored> stored(List<Event> events) {
        return events.stream()
                .map(event -> new Stored(log.node().key().name(), event))
                .toList();
    }
}
