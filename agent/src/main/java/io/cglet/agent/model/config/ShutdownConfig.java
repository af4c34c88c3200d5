package io.cglet.agent.model.config;

import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.model.document.Field;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * How pods are stopped when the machine shuts down.
 *
 * @param stages the lowest priority first, which is the order in which they stop
 */
public record ShutdownConfig(List<Stage> stages) {
    public static final ShutdownConfig NONE = inTwoStages(Optional.empty(), Optional.empty());

    private static final Duration LONGEST = Duration.ofDays(365);

    /**
     * The pods from this priority up to that of the next stage.
     *
     * @param gracePeriod the most that they get; without it, each has its own
     */
    public record Stage(int priority, Optional<Duration> gracePeriod) {}

    private static ShutdownConfig inTwoStages(Optional<Duration> ordinary, Optional<Duration> critical) {
        return new ShutdownConfig(List.of(new Stage(0, ordinary), new Stage(PodSpec.CRITICAL_PRIORITY, critical)));
    }

    /** Whether a kubelet would do a graceful node shutdown, after which a cluster's pods do not run again. */
    public boolean isGraceful() {
        return !equals(NONE);
    }

    /** A priority below all stages belongs to the first. */
    public Stage stageOf(int priority) {
        return stages.stream()
                .reduce((lower, higher) -> higher.priority <= priority ? higher : lower)
                .orElseThrow();
    }

    static ShutdownConfig read(Field root) {
        Duration whole = ConfigReader.durationOr(root.get("shutdownGracePeriod"), LONGEST, Duration.ZERO);
        Field criticalField = root.get("shutdownGracePeriodCriticalPods");
        Duration critical = ConfigReader.durationOr(criticalField, LONGEST, Duration.ZERO);
        if (critical.compareTo(whole) > 0) {
            criticalField.error("is longer than shutdownGracePeriod, which includes it", "lower it");
        }
        Field byPriority = root.get("shutdownGracePeriodByPodPriority");
        if (byPriority.items().isEmpty()) {
            return whole.isZero() ? NONE : inTwoStages(Optional.of(whole.minus(critical)), Optional.of(critical));
        }
        if (!whole.isZero()) {
            byPriority.error("cannot be set together with shutdownGracePeriod", "remove one of them");
        }
        Map<Integer, Stage> stages = new TreeMap<>();
        for (Field item : byPriority.items()) {
            int priority = (int) item.get("priority").integer().orElse(0);
            Field seconds = item.get("shutdownGracePeriodSeconds");
            seconds.requireRange(0, LONGEST.toSeconds());
            Stage stage = new Stage(
                    priority, Optional.of(Duration.ofSeconds(seconds.integer().orElse(0))));
            if (stages.put(priority, stage) != null) {
                item.get("priority").error(priority + " is listed twice", "remove one of the entries");
            }
        }
        return new ShutdownConfig(List.copyOf(stages.values()));
    }
}
