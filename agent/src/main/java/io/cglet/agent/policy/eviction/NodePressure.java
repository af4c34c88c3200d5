package io.cglet.agent.policy.eviction;

import io.cglet.cgroupfs.time.Moment;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * The conditions that are watched, each as it has been since its last change.
 *
 * @param thresholds the thresholds behind them, which only the loop may read
 */
public record NodePressure(Map<NodeCondition, State> states, List<ThresholdState> thresholds) {
    public static final NodePressure NONE = new NodePressure(Map.of(), List.of());

    /** The cause is what made it true, and empty while it is false. */
    public record State(Optional<String> cause, Moment since) {}

    public Set<NodeCondition> holding() {
        return states.entrySet().stream()
                .filter(state -> state.getValue().cause().isPresent())
                .map(Map.Entry::getKey)
                .collect(Collectors.toSet());
    }

    /** A condition that neither turns on nor off keeps its time and its cause. */
    public NodePressure next(
            Set<NodeCondition> watched,
            Map<NodeCondition, String> causes,
            List<ThresholdState> nextAlarms,
            Moment now) {
        Map<NodeCondition, State> next = new EnumMap<>(NodeCondition.class);
        for (NodeCondition condition : watched) {
            State before = states.get(condition);
            Optional<String> cause = Optional.ofNullable(causes.get(condition));
            boolean same = before != null && before.cause().isPresent() == cause.isPresent();
            next.put(condition, same ? before : new State(cause, now));
        }
        return new NodePressure(next, nextAlarms);
    }

    /** With more to say of a condition that holds. */
    public NodePressure withCause(NodeCondition condition, String cause) {
        Map<NodeCondition, State> next = new EnumMap<>(states);
        next.computeIfPresent(condition, (same, state) -> new State(Optional.of(cause), state.since()));
        return new NodePressure(next, thresholds);
    }
}
