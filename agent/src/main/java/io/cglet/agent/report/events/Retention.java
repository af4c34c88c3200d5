package io.cglet.agent.report.events;

import io.cglet.agent.model.api.NamespacedName;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Which events are kept. No noisy pod can push out the events of the others, and nothing but a kill pushes out a kill.
 * For one thread.
 */
final class Retention {
    static final int EVENTS = 2000;
    static final int KILLS = 1000;

    /** Of one reason for one pod or container, as from a probe whose output holds the time. */
    static final int ALIKE = 25;

    /** The node speaks for every manifest. */
    private static final int ALIKE_OF_NODE = 250;

    private record Kind(Subject subject, String reason) {}

    private record Container(NamespacedName pod, String name) {}

    private final Map<Long, Event> events = new LinkedHashMap<>();
    private final Map<Kind, Deque<Event>> alike = new HashMap<>();
    private final Deque<Event> kills = new ArrayDeque<>();

    /** The latest version of the event that says just this, if its serial is {@code firstSerial} or more. */
    Optional<Event> find(Subject subject, String reason, String message, long firstSerial) {
        return Stream.ofNullable(alike.get(new Kind(subject, reason)))
                .flatMap(Deque::stream)
                .filter(event ->
                        event.serial() >= firstSerial && event.message().equals(message))
                .findFirst();
    }

    /** Adds an event as the latest, in place of an earlier version of itself. */
    void put(Event event) {
        Optional.ofNullable(events.get(event.serial())).ifPresent(this::remove);
        events.put(event.serial(), event);
        if (event.kill().isPresent()) {
            kills.add(event);
            if (kills.size() > KILLS) {
                remove(oldestKillOfMostKilled());
            }
            return;
        }
        Deque<Event> same = alike.computeIfAbsent(kindOf(event), kind -> new ArrayDeque<>());
        same.add(event);
        if (same.size() > (event.subject().isNode() ? ALIKE_OF_NODE : ALIKE)) {
            remove(same.getFirst());
        }
        if (events.size() - kills.size() > EVENTS) {
            remove(events.values().stream()
                    .filter(it -> it.kill().isEmpty())
                    .findFirst()
                    .orElseThrow());
        }
    }

    private Event oldestKillOfMostKilled() {
        Map<Container, Long> counts =
                kills.stream().collect(Collectors.groupingBy(Retention::containerOf, Collectors.counting()));
        long most = Collections.max(counts.values());
        return kills.stream()
                .filter(kill -> counts.getOrDefault(containerOf(kill), 0L) == most)
                .findFirst()
                .orElseThrow();
    }

    private void remove(Event event) {
        events.remove(event.serial());
        if (event.kill().isPresent()) {
            kills.removeIf(it -> it.serial() == event.serial());
        } else {
            alike.computeIfPresent(kindOf(event), (kind, same) -> {
                same.remove(event);
                return same.isEmpty() ? null : same;
            });
        }
    }

    private static Kind kindOf(Event event) {
        return new Kind(event.subject(), event.reason());
    }

    private static Container containerOf(Event event) {
        return new Container(event.subject().key(), event.subject().container());
    }

    List<Event> all() {
        return List.copyOf(events.values());
    }

    List<Event> kills() {
        return List.copyOf(kills);
    }
}
