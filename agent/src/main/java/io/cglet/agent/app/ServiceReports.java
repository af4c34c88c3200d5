package io.cglet.agent.app;

import io.cglet.agent.base.Io;
import io.cglet.agent.pods.PodQueries;
import io.cglet.agent.policy.lifecycle.Termination;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.status.PodSummary;
import io.cglet.cgroupfs.systemd.Notifier;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.SortedMap;
import java.util.StringJoiner;
import java.util.function.Supplier;

/** Tells systemd how the agent is doing. The loop calls it, so a loop that is stuck starves the watchdog. */
final class ServiceReports {
    private static final Duration STATUS_INTERVAL = Duration.ofSeconds(2);
    private static final Duration WITHOUT_WATCHDOG = Duration.ofHours(1);
    private static final Duration STOP_EXTENSION = Duration.ofSeconds(60);

    private final Notifier notifier;
    private final EventLog events;
    private final Supplier<String> statusLine;
    private final Supplier<Duration> timeToStop;
    private final Duration interval;
    private Optional<Moment> nextAt = Optional.empty();
    private Optional<Moment> pingAt = Optional.empty();
    private String status = "";
    private boolean failing;
    private boolean stopping;
    private Optional<Moment> stopDueBy = Optional.empty();

    ServiceReports(Notifier notifier, EventLog events, PodQueries queries, boolean simulated) {
        this(notifier, events, status(queries.tally(PodSummary::statusOf), simulated), () -> timeToStop(queries));
    }

    ServiceReports(Notifier notifier, EventLog events, Supplier<String> statusLine, Supplier<Duration> timeToStop) {
        this.notifier = notifier;
        this.events = events;
        this.statusLine = statusLine;
        this.timeToStop = timeToStop;
        this.interval = notifier.watchdogInterval()
                .map(it -> it.dividedBy(3))
                .filter(it -> it.compareTo(STATUS_INTERVAL) < 0)
                .orElse(STATUS_INTERVAL);
    }

    /** Returns when it next has something to send. */
    Moment afterPass(Moment now) {
        if (nextAt.filter(now::isBefore).isPresent()) {
            return nextAt.get(); // this pass may have changed the status
        }
        String current = statusLine.get();
        if (!current.equals(status)) {
            status = current;
            send(() -> notifier.status(current));
        }
        if (nextAt.isEmpty()) {
            send(notifier::ready);
        }
        Optional<Duration> watchdog = notifier.watchdogInterval();
        if (watchdog.isPresent() && pingAt.filter(now::isBefore).isEmpty()) {
            send(notifier::pingWatchdog);
            pingAt = Optional.of(now.plus(watchdog.get().dividedBy(3)));
        }
        if (stopping) {
            askForTime(now);
        }
        nextAt = Optional.of(now.plus(interval));
        // Late enough for some other task to wake the loop first.
        return (stopping ? nextAt : pingAt).orElse(now.plus(WITHOUT_WATCHDOG)).plus(interval.dividedBy(2));
    }

    /** Keeps TimeoutStopSec from cutting grace periods short, but not for a pod that cannot be killed. */
    private void askForTime(Moment now) {
        if (stopDueBy.isEmpty()) {
            stopDueBy = Optional.of(Termination.deadline(now, timeToStop.get()));
        }
        if (now.isBefore(stopDueBy.get())) {
            send(() -> notifier.extendTimeout(STOP_EXTENSION));
        }
    }

    /** Each stage of a shutdown begins when the one before has ended. */
    private static Duration timeToStop(PodQueries queries) {
        Duration longest = queries.views(key -> true, false).stream()
                .map(pod -> pod.state().pod().spec().terminationGracePeriod())
                .max(Duration::compareTo)
                .orElse(Duration.ZERO);
        return Collections.min(List.of(longest, Duration.ofDays(365)))
                .multipliedBy(
                        queries.admitHandlers().config().shutdown().stages().size());
    }

    /** Such as {@code 3 pods: 1 CrashLoopBackOff, 2 Running}. */
    private static Supplier<String> status(Supplier<SortedMap<String, Integer>> tally, boolean simulated) {
        return () -> {
            SortedMap<String, Integer> counts = tally.get();
            int pods = counts.values().stream().mapToInt(Integer::intValue).sum();
            StringJoiner line = new StringJoiner(", ", ": ", "").setEmptyValue("");
            counts.forEach((name, count) -> line.add(count + " " + name));
            return pods + (pods == 1 ? " pod" : " pods") + line + (simulated ? " (simulated)" : "");
        };
    }

    void reloading() {
        send(notifier::reloading);
    }

    void reloaded() {
        send(notifier::ready);
    }

    void stopping() {
        stopping = true;
        send(notifier::stopping);
    }

    private void send(Io.Task message) {
        try {
            message.run();
            failing = false;
        } catch (IOException e) {
            if (!failing) {
                events.failure(events.node(), "Cannot notify systemd: ", e);
            }
            failing = true;
        }
    }
}
