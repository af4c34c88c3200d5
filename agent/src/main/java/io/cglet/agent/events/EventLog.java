package io.cglet.agent.events;

import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.Moment;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** The latest events. A repeat raises a count instead of pushing the others out. Thread-safe. */
public final class EventLog {
    static final int CAPACITY = 2000;

    private static final int MAX_MESSAGE_CHARS = 1024;

    private record Key(Subject subject, String reason, String message) {}

    private final Map<Key, Event> events = new LinkedHashMap<>();
    private final Clock clock;
    private final Subject node;
    private final Consumer<Event> listener;
    private long serial;

    /** The listener hears of every occurrence, and must not block. */
    public EventLog(Clock clock, String nodeName, Consumer<Event> listener) {
        this.clock = clock;
        this.node = Subject.node(nodeName);
        this.listener = listener;
    }

    public Subject node() {
        return node;
    }

    public void normal(Subject subject, String reason, String message) {
        add(subject, false, reason, message);
    }

    public void warning(Subject subject, String reason, String message) {
        add(subject, true, reason, message);
    }

    private synchronized void add(Subject subject, boolean warning, String reason, String fullMessage) {
        String message = fullMessage.length() <= MAX_MESSAGE_CHARS
                ? fullMessage
                : fullMessage.substring(0, MAX_MESSAGE_CHARS) + "...";
        Key key = new Key(subject, reason, message);
        Moment now = clock.now();
        Event before = events.remove(key);
        Event event = before == null
                ? new Event(serial++, subject, warning, reason, message, 1, now, now)
                : new Event(
                        before.serial(), subject, warning, reason, message, before.count() + 1, before.first(), now);
        events.put(key, event);
        if (events.size() > CAPACITY) {
            events.remove(events.keySet().iterator().next());
        }
        listener.accept(event);
    }

    /** The most recent last. */
    public synchronized List<Event> all() {
        return List.copyOf(events.values());
    }
}
