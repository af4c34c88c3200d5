package io.cglet.agent.source.apiserver;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.report.events.Event;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Posts events. A repeat raises a count, and as with a kubelet an object gets 25 at once and then one in five minutes. */
final class EventPoster {
    private static final int BURST = 25;
    private static final Duration REFILL = Duration.ofMinutes(5);
    private static final Duration GATHER = Duration.ofMillis(200);
    private static final int MOST_WAITING = 1000;
    private static final int MOST_ALLOWANCES = 4096;

    /** The status says as much. */
    private static final Set<String> LOCAL_ONLY = Set.of("Exited", "Removed");

    /** Warnings have their own, so that a flood of normal events cannot hide one. */
    private record RateLimitKey(String uid, boolean warning) {}

    private final Api api;
    private final Clock clock;
    private final String nodeName;
    private final Reflector pods;
    private final RetryingTask task;
    private final Map<Long, Event> waiting = new LinkedHashMap<>();

    /** When each allowance will be full again. */
    private final Map<RateLimitKey, Moment> fullAt = new LinkedHashMap<>();

    EventPoster(Reflector.Context context, String nodeName, Reflector pods) {
        this.api = context.api();
        this.clock = context.clock();
        this.nodeName = nodeName;
        this.pods = pods;
        this.task = new RetryingTask("post events", context.worker(), context.outages(), this::postAll);
    }

    /** Does not block. */
    synchronized void offer(Event event) {
        // The cluster knows nothing of a file's Deployment or Job.
        if ((event.subject().isNode() || event.subject().kind().equals("Pod"))
                && !LOCAL_ONLY.contains(event.reason())
                && (waiting.containsKey(event.serial()) || (waiting.size() < MOST_WAITING && isAllowed(event)))) {
            waiting.put(event.serial(), event);
            task.request(GATHER);
        }
    }

    private boolean isAllowed(Event event) {
        Moment now = clock.now();
        RateLimitKey key = new RateLimitKey(event.subject().uid(), event.warning());
        Moment next = Moment.later(fullAt.getOrDefault(key, now), now).plus(REFILL);
        if (next.since(now).compareTo(REFILL.multipliedBy(BURST)) > 0) {
            return false;
        }
        fullAt.put(key, next);
        if (fullAt.size() > MOST_ALLOWANCES) {
            fullAt.remove(fullAt.keySet().iterator().next());
        }
        return true;
    }

    private synchronized Optional<Event> next() {
        return waiting.values().stream().findFirst();
    }

    private synchronized void done(Event event) {
        waiting.remove(event.serial(), event);
    }

    private void postAll() throws IOException {
        for (Optional<Event> event = next(); event.isPresent(); event = next()) {
            try {
                post(event.get());
            } catch (ApiFailure e) {
                // One that is refused, as in a namespace that is being deleted, would be again.
                if (e.isTransient()) {
                    throw e;
                }
            }
            done(event.get());
        }
    }

    private void post(Event event) throws IOException {
        ObjectNode json = event.toJson(nodeName);
        json.withObjectProperty("metadata").remove("creationTimestamp");
        ObjectNode involved = json.withObjectProperty("involvedObject");
        ObjectNode mirror =
                pods.objects().get(MirrorPods.mirrorOf(event.subject().key(), nodeName));
        if (event.subject().isNode()) {
            involved.put("uid", nodeName); // where kubectl looks for a node's events
        } else if (mirror != null && MirrorPods.isMirror(mirror)) {
            involved.put("name", mirror.at("/metadata/name").asText())
                    .put("uid", mirror.at("/metadata/uid").asText());
        }
        NamespacedName key = Reflector.keyOf(json);
        try {
            if (event.count() > 1) {
                api.write(
                        "PATCH",
                        Api.path("events", key.namespace(), key.name()),
                        json.deepCopy().retain("count", "lastTimestamp"));
                return;
            }
        } catch (ApiFailure e) {
            if (e.code() != ApiFailure.NOT_FOUND) {
                throw e;
            }
        }
        api.write("POST", Api.path("events", key.namespace(), ""), json);
    }
}
