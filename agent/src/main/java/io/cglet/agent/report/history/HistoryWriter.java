package io.cglet.agent.report.history;

import io.cglet.agent.base.WriteTrouble;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.events.EventLog;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Stores samples at each resolution, in one write a minute. What a full disk refuses is dropped. For one thread. */
public final class HistoryWriter {
    private static final Duration FINE_WRITES = Duration.ofMinutes(1);
    private static final Duration COARSE_STEP = Duration.ofMinutes(5);

    /** Ticks come a little early or late, which must not put a write off by a whole one. */
    private static final Duration JITTER = Duration.ofSeconds(1);

    private final Segments fine;
    private final Segments coarse;
    private final Segments beforeKills;
    private final EventLog events;
    private final Clock clock;
    private final WriteTrouble trouble;
    private final List<Sample> unwritten = new ArrayList<>();
    private final List<Sample> unmerged = new ArrayList<>();

    /** Up to which second each lately killed container's samples have been copied. */
    private final Map<Series.Id, Long> copiedUntil = new HashMap<>();

    private long seenRevision;
    private Moment fineAt;
    private Moment coarseAt;

    public HistoryWriter(Path folder, EventLog events, Clock clock) {
        fine = new Segments(folder, Resolution.FINE);
        coarse = new Segments(folder, Resolution.COARSE);
        beforeKills = new Segments(folder, Resolution.KILLS);
        this.events = events;
        this.clock = clock;
        trouble = new WriteTrouble("history", events::stateWarning);
        seenRevision = events.revision();
        fineAt = clock.now().plus(FINE_WRITES);
        coarseAt = clock.now().plus(COARSE_STEP);
    }

    public void add(List<Sample> samples) {
        // A coarse sample across a setting of the clock would claim times that it does not cover.
        Moment fineAtByClock = clock.now().plus(fineAt.since(clock.now()));
        if (Math.abs(fineAtByClock.epochMillis() - fineAt.epochMillis()) > Sampler.INTERVAL.toMillis()) {
            flushAll();
        }
        unwritten.addAll(samples);
        unmerged.addAll(samples);
        Moment now = clock.now().plus(JITTER);
        if (!now.isBefore(coarseAt)) {
            flushAll();
        } else if (!now.isBefore(fineAt)) {
            flushFine();
        }
    }

    /** After this a reader sees every sample. */
    void flushFine() {
        write(List.of());
    }

    /** Also ends the coarse step, as an agent must before it ends. */
    public void flushAll() {
        coarseAt = clock.now().plus(COARSE_STEP);
        Map<Series, List<Sample>> bySeries = unmerged.stream()
                .collect(Collectors.groupingBy(Sample::series, LinkedHashMap::new, Collectors.toList()));
        unmerged.clear();
        write(bySeries.values().stream().map(Sample::merged).toList());
    }

    private void write(List<Sample> merged) {
        Moment now = clock.now();
        fineAt = now.plus(FINE_WRITES);
        List<Sample> samples = List.copyOf(unwritten);
        unwritten.clear();
        List<Event> kills = events.kills().stream()
                .filter(kill -> kill.revision() > seenRevision)
                .toList();
        kills.forEach(kill -> seenRevision = kill.revision());
        if (!samples.isEmpty() || !merged.isEmpty() || !kills.isEmpty()) {
            trouble.attempt(() -> {
                coarse.append(merged, now.wall());
                fine.append(samples, now.wall());
                copySamplesBeforeKills(kills, now.wall());
            });
        }
    }

    private void copySamplesBeforeKills(List<Event> kills, Instant now) throws IOException {
        Map<Series.Id, Instant> from = new HashMap<>();
        kills.forEach(kill -> from.putIfAbsent(
                Series.Id.of(kill.subject()), kill.last().wall().minus(History.PRELUDE)));
        if (from.isEmpty()) {
            return;
        }
        List<Sample> samples =
                fine.read(series -> from.containsKey(series.id()), Collections.min(from.values())).stream()
                        .filter(it -> it.end()
                                > from.getOrDefault(it.series().id(), now).getEpochSecond())
                        .filter(it ->
                                it.end() > copiedUntil.getOrDefault(it.series().id(), 0L))
                        .toList();
        beforeKills.append(samples, now);
        samples.forEach(it -> copiedUntil.put(it.series().id(), it.end()));
        copiedUntil
                .values()
                .removeIf(end -> end < now.minus(Resolution.FINE.keptFor).getEpochSecond());
    }
}
