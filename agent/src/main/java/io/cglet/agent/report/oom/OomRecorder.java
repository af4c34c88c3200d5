package io.cglet.agent.report.oom;

import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.events.OomKill;
import io.cglet.agent.report.events.Subject;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.oom.OomEvidence;
import io.cglet.cgroupfs.oom.OomReport;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Turns the kernel's count of kills in a run into one event for each. The events themselves say how far each run has been
 * recorded, so no crash between two writes can double a kill or drop one. For one thread.
 */
public final class OomRecorder {
    /** More than this at one poll, as after a long absence, share the first event. */
    private static final int MOST_EVENTS_AT_ONCE = 100;

    /** By then a sweep has found a kill whose notice was lost. */
    private static final Duration LATEST = Duration.ofSeconds(90);

    /** How long it usually takes at most to notice a kill, and how far the log's times may be off. */
    private static final Duration SLACK = Duration.ofSeconds(2);

    private final EventLog events;
    private final OomEvidence evidence;
    private final Clock clock;
    private final String bootId;
    private final Shortages shortages;

    /** For each run, the count of kills that it had when watching began, while those may be unrecorded. */
    private final Map<String, Long> unwatchedKills = new HashMap<>();

    /** @param top the cgroup that holds all pods */
    public OomRecorder(EventLog events, OomEvidence evidence, CgroupPath top, Clock clock) {
        this.events = events;
        this.evidence = evidence;
        this.clock = clock;
        this.bootId = clock.bootId();
        this.shortages = new Shortages(evidence, top);
    }

    /** Call it when a run's cgroup is made or first seen, with the count of kills that it has by then. */
    public void begin(Target target, long kills) {
        shortages.begin(target);
        if (kills > recorded(target.run())) {
            unwatchedKills.put(target.run(), kills);
        }
    }

    /** Whether the run had kills without an event when {@link #begin} was called, and they have not been counted since. */
    public boolean isBehind(String run) {
        return unwatchedKills.containsKey(run);
    }

    /** The kills that the kernel's log shows in a cgroup which no other run has had, and which may be gone. */
    public long logged(Target target) {
        return evidence.reports().stream()
                .filter(report ->
                        report.cgroup().flatMap(target::depthOfNamespace).isPresent())
                .count();
    }

    /** How many of a run's kills have their event. */
    public long recorded(String run) {
        return killsOf(run).mapToLong(OomKill::ordinal).max().orElse(0);
    }

    private Stream<OomKill> killsOf(String run) {
        return events.kills().stream()
                .flatMap(event -> event.kill().stream())
                .filter(kill -> kill.run().equals(run));
    }

    /**
     * Records the kills that the count holds and the record does not, and returns how many there were.
     *
     * @param wholeContainer whether a kill takes every process, which the kernel then counts one by one
     */
    public long count(Target target, long kills, boolean wholeContainer) {
        long before = recorded(target.run());
        long unwatched = Objects.requireNonNullElse(unwatchedKills.remove(target.run()), 0L);
        if (kills <= before || killsOf(target.run()).anyMatch(OomKill::wholeContainer)) {
            return 0;
        }
        long fresh = wholeContainer ? 1 : kills - before;
        int shown = (int) Math.min(fresh, MOST_EVENTS_AT_ONCE);
        List<OomReport> reports = reportsOf(target, shown, unwatched == 0);
        Optional<CgroupPath> counted = shortages.culprit(target, clock.now());
        Optional<CgroupPath> culprit = unwatched > 0 ? shortages.culpritInHindsight(target) : counted;
        for (int i = 0; i < shown; i++) {
            int unnamed = shown - reports.size();
            Optional<OomReport> report = i < unnamed ? Optional.empty() : Optional.of(reports.get(i - unnamed));
            OomKill kill = new OomKill(
                    target.run(),
                    kills - (shown - 1 - i),
                    wholeContainer,
                    report.map(this::victim),
                    boundary(target, report, culprit));
            int times = i == 0 ? (int) Math.min(Integer.MAX_VALUE, fresh - shown + 1) : 1;
            Moment at = report.map(OomReport::at).orElse(clock.now());
            events.oomKilled(target.subject(), OomMessages.of(target, kill), kill, times, at);
        }
        return fresh;
    }

    /** Records one more kill, of which nothing can be found out any more. */
    public void addUntraced(Target target, boolean wholeContainer, Moment at) {
        OomKill kill = new OomKill(
                target.run(), recorded(target.run()) + 1, wholeContainer, Optional.empty(), Optional.empty());
        events.oomKilled(target.subject(), OomMessages.of(target, kill), kill, 1, at);
    }

    /** The kills in the kernel's log that no event accounts for. */
    private List<OomReport> unclaimed() {
        Set<String> claimed = events.kills().stream()
                .flatMap(event -> event.kill().flatMap(OomKill::victim).stream())
                .map(OomKill.Victim::logEntry)
                .collect(Collectors.toSet());
        return evidence.reports().stream()
                .filter(report -> !claimed.contains(logEntry(report)))
                .toList();
    }

    /** At most {@code wanted} reports that are certain to be of this run, oldest first. */
    private List<OomReport> reportsOf(Target target, int wanted, boolean justNow) {
        Moment recently = clock.now().plus(SLACK.negated());
        long lastClaimed = lastClaimedEntry(target.subject());
        List<OomReport> candidates = unclaimed().stream()
                .filter(report -> !justNow || clock.now().isBefore(report.at().plus(LATEST)))
                .filter(report -> target.startedAt()
                        .filter(start -> report.at().plus(SLACK).isBefore(start))
                        .isEmpty())
                .toList();
        List<OomReport> own = new ArrayList<>(candidates.stream()
                .filter(report ->
                        report.cgroup().flatMap(target::depthOfNamespace).isPresent() && report.entry() > lastClaimed)
                .toList());
        // Every kill leaves at least a bare line. If there are just as many as we lack, they can be nobody else's.
        List<OomReport> bare = candidates.stream()
                .filter(report -> report.cgroup().isEmpty() && !report.at().isBefore(recently))
                .toList();
        if (justNow && own.size() + bare.size() == wanted) {
            own.addAll(bare);
            own.sort(Comparator.comparingLong(OomReport::entry));
        }
        // Older ones are of kills that were recorded without the log. One more than was counted is a kill that has
        // only just happened, and is left for the next poll.
        while (own.size() > wanted && (!justNow || own.get(0).at().isBefore(recently))) {
            own.remove(0);
        }
        return own.subList(0, Math.min(wanted, own.size()));
    }

    /** A report from before this one is of a kill whose event has been pushed out, or went unnamed. */
    private long lastClaimedEntry(Subject subject) {
        return events.kills().stream()
                .filter(event -> event.subject().equals(subject))
                .flatMap(event -> event.kill().flatMap(OomKill::victim).stream())
                .map(OomKill.Victim::logEntry)
                .filter(entry -> entry.startsWith(bootId + "/"))
                .mapToLong(entry -> Long.parseLong(entry.substring(bootId.length() + 1)))
                .max()
                .orElse(-1);
    }

    private String logEntry(OomReport report) {
        return bootId + "/" + report.entry();
    }

    private OomKill.Victim victim(OomReport report) {
        return new OomKill.Victim(
                report.pid(),
                report.name(),
                report.resident().stream().mapToLong(Bytes::value).findFirst(),
                logEntry(report));
    }

    private Optional<OomKill.Boundary> boundary(
            Target target, Optional<OomReport> report, Optional<CgroupPath> counted) {
        Optional<CgroupPath> culprit = report.isEmpty()
                ? counted
                : logged(target, report.get()).or(() -> counted.filter(path -> !path.isRoot()));
        if (report.filter(it -> !it.machineWide()).isPresent()
                && culprit.filter(CgroupPath::isRoot).isPresent()) {
            // The limit is on or above the root of the agent's cgroup namespace.
            return Optional.of(new OomKill.Boundary(
                    OomKill.Scope.TIER,
                    "/",
                    evidence.memoryLimit(CgroupPath.ROOT).value()));
        }
        return culprit.map(path -> {
            if (path.isRoot()) {
                return new OomKill.Boundary(OomKill.Scope.MACHINE, "", OptionalLong.empty());
            }
            Limit limit = evidence.memoryLimit(path);
            return new OomKill.Boundary(
                    target.scopeOf(path),
                    path.toString(),
                    (limit.isUnlimited() && path.equals(target.cgroup()) ? target.limit() : limit).value());
        });
    }

    private static Optional<CgroupPath> logged(Target target, OomReport report) {
        if (report.machineWide()) {
            return Optional.of(CgroupPath.ROOT);
        }
        int hidden = report.cgroup().flatMap(target::depthOfNamespace).orElse(0);
        return report.limited()
                .map(path -> new CgroupPath(path.names().stream().skip(hidden).toList()));
    }
}
