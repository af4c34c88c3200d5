package io.cglet.agent.policy.eviction;

import io.cglet.agent.model.config.Eviction;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.Optional;

/** One eviction threshold over time. */
public final class ThresholdState {
    private static final Duration SHORTEST_PAUSE = Duration.ofMillis(50);
    private static final Duration SHORTEST_DISK_PAUSE = Duration.ofMillis(500);
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(5);

    // About the fastest that one CPU uses each up.
    private static final double MEMORY_BYTES_PER_MILLI = 1 << 20;
    private static final double DISK_BYTES_PER_MILLI = 1 << 18;
    private static final double INODES_PER_MILLI = 20;
    private static final double TASKS_PER_MILLI = 2;

    // Amounts that matter however high the threshold is.
    static final long MATERIAL_MEMORY_BYTES = 64L << 20;
    private static final long MATERIAL_DISK_BYTES = 1L << 30;
    private static final long MATERIAL_INODES = 10_000;
    private static final long MATERIAL_TASKS = 250;

    private final Eviction.Rule rule;
    private SignalObservation level = new SignalObservation(0, 0);
    private Optional<Moment> crossedAt = Optional.empty();
    private Optional<Moment> lastCrossed = Optional.empty();
    private boolean due;

    public ThresholdState(Eviction.Rule rule) {
        this.rule = rule;
    }

    public Eviction.Rule rule() {
        return rule;
    }

    public SignalObservation level() {
        return level;
    }

    /** Once it is due it stays so until the minimum has been reclaimed as well. */
    public void update(SignalObservation measured, Moment now) {
        level = measured;
        if (level.available() - (due ? rule.minimumReclaim().of(level.capacity()) : 0) < threshold()) {
            crossedAt = crossedAt.or(() -> Optional.of(now));
            lastCrossed = Optional.of(now);
        } else {
            crossedAt = Optional.empty();
        }
        due = dueAt().filter(at -> !now.isBefore(at)).isPresent();
    }

    private Optional<Moment> dueAt() {
        return crossedAt.map(at -> at.plus(rule.softGrace().orElse(Duration.ZERO)));
    }

    public long threshold() {
        return rule.below().of(level.capacity());
    }

    public boolean isAboutDisk() {
        return NodeCondition.of(rule.signal()) == NodeCondition.DISK_PRESSURE;
    }

    public Margin margin() {
        // A threshold may also be set just short of the capacity.
        long scale = Math.max(0, Math.min(threshold(), level.capacity() - threshold()));
        long most = switch (rule.signal()) {
            case MEMORY, ALLOCATABLE_MEMORY -> MATERIAL_MEMORY_BYTES;
            case PIDS -> MATERIAL_TASKS;
            case NODE_SPACE, IMAGE_SPACE -> MATERIAL_DISK_BYTES;
            case NODE_INODES, IMAGE_INODES -> MATERIAL_INODES;
        };
        long target = threshold() + rule.minimumReclaim().of(level.capacity());
        long material = scale == 0 ? most : Math.max(1, Math.min(scale / 4, most));
        return new Margin(level, target, material, target + scale, due);
    }

    /** Whether a pod has to go, if one is a cause. */
    public boolean isDue() {
        return due;
    }

    /** The node's condition comes before the grace is over, and outlasts the shortage by the transition period. */
    public boolean showsPressure(Duration transition, Moment now) {
        return lastCrossed.filter(at -> now.isBefore(at.plus(transition))).isPresent();
    }

    /** The soonest that this many CPUs could take the level past the threshold. */
    public Moment nextCheck(Moment now, long cpus) {
        double perMilli = switch (rule.signal()) {
            case MEMORY, ALLOCATABLE_MEMORY -> MEMORY_BYTES_PER_MILLI;
            case PIDS -> TASKS_PER_MILLI;
            case NODE_SPACE, IMAGE_SPACE -> DISK_BYTES_PER_MILLI;
            case NODE_INODES, IMAGE_INODES -> INODES_PER_MILLI;
        };
        // A disk can stay full for months.
        Duration shortest = isAboutDisk() ? SHORTEST_DISK_PAUSE : SHORTEST_PAUSE;
        long millis = (long) ((double) (level.available() - threshold()) / perMilli / (double) cpus);
        return now.plus(Duration.ofMillis(Math.max(shortest.toMillis(), Math.min(millis, LONGEST_PAUSE.toMillis()))));
    }

    /** Such as {@code memory.available is 80Mi, below the hard threshold of 100Mi}. */
    public String describe() {
        String resource = rule.signal().resource();
        return rule.signal() + " is " + Ranking.amount(resource, level.available())
                + (level.available() < threshold() ? ", below" : ", short of the minimum reclaim above") + " the "
                + (rule.isHard() ? "hard" : "soft") + " threshold of " + Ranking.amount(resource, threshold());
    }
}
