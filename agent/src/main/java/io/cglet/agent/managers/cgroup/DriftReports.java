package io.cglet.agent.managers.cgroup;

import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.events.Subject;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;

/** Reports repairs of one pod's cgroups, and slows both down when another writer will not give up. */
final class DriftReports {
    static final String REASON = "DriftRepaired";

    private static final int FIGHT_REPAIRS = 6;
    private static final Duration FIGHT_WINDOW = Duration.ofSeconds(10);
    private static final Duration REPAIR_INTERVAL_IN_FIGHT = Duration.ofMillis(900);
    private static final Duration REPORT_INTERVAL_IN_FIGHT = Duration.ofMinutes(1);

    private final EventLog events;
    private final Deque<Moment> repairs = new ArrayDeque<>();
    private Optional<Moment> quietUntil = Optional.empty();
    private long total;

    DriftReports(EventLog events) {
        this.events = events;
    }

    void repaired(Subject subject, List<String> what, Moment now) {
        total += what.size();
        repairs.addLast(now);
        if (repairs.size() > FIGHT_REPAIRS) {
            repairs.removeFirst();
        }
        if (!isFight()) {
            what.forEach(repair -> events.warning(subject, REASON, repair));
        } else if (quietUntil.filter(now::isBefore).isEmpty()) {
            quietUntil = Optional.of(now.plus(REPORT_INTERVAL_IN_FIGHT));
            events.warning(
                    subject,
                    REASON,
                    "In a fight with another writer that keeps changing these cgroups, so repairs are limited to one a"
                            + " second and reports to one a minute; stop it, or use 'cglet pause'. Latest: "
                            + what.get(0));
        }
    }

    /** Values repaired, reported or not. */
    long total() {
        return total;
    }

    private boolean isFight() {
        return repairs.size() == FIGHT_REPAIRS
                && repairs.getLast().since(repairs.getFirst()).compareTo(FIGHT_WINDOW) < 0;
    }

    Moment nextRepairAt(Moment now) {
        return isFight() ? Moment.later(now, repairs.getLast().plus(REPAIR_INTERVAL_IN_FIGHT)) : now;
    }
}
