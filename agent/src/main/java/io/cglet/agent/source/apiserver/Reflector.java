package io.cglet.agent.source.apiserver;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Failures;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.Moment;
import java.io.EOFException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** Keeps a copy of some objects: lists them, page by page, and then watches. It changes and calls back on the worker's thread. */
final class Reflector {
    private static final int PAGE = 250;
    private static final int LEAST_WATCH_SECONDS = 300;

    /** What the reflectors of a node share. */
    record Context(Api api, Worker worker, Outages outages, Clock clock) {}

    private final Context context;
    private final String collection;
    private final String query;
    private final Consumer<NamespacedName> changed;
    private final Retries retries = new Retries();
    private final Map<NamespacedName, ObjectNode> objects = new ConcurrentHashMap<>();
    private volatile boolean synced;
    private Optional<String> failure = Optional.empty();
    private String version = "";
    private CompletableFuture<Void> watch = new CompletableFuture<>();
    private CompletableFuture<Void> backOff = CompletableFuture.completedFuture(null);
    private boolean catchingUp;
    private boolean stopped;

    /** The listener hears of each object that has changed, and of an empty key when a list has ended, well or not. */
    Reflector(Context context, String collection, String fieldSelector, Consumer<NamespacedName> changed) {
        this.context = context;
        this.collection = collection;
        this.query = collection + "?fieldSelector=" + Api.escape(fieldSelector);
        this.changed = changed;
    }

    static NamespacedName keyOf(JsonNode object) {
        return new NamespacedName(
                object.at("/metadata/namespace").asText(),
                object.at("/metadata/name").asText());
    }

    Reflector start() {
        context.worker().execute(this::list);
        return this;
    }

    void stop() {
        stopped = true;
        watch.cancel(true);
    }

    /** Whether a whole list has ever been had. */
    boolean isSynced() {
        return synced;
    }

    /** Why the first list has not been had, once a try has failed. */
    Optional<String> failure() {
        return failure.filter(any -> !synced);
    }

    /** Any thread may read these, and none may change them. */
    Map<NamespacedName, ObjectNode> objects() {
        return Collections.unmodifiableMap(objects);
    }

    /** A list is never from a cache, which could be older than what has been seen, and would then drop a pod. */
    private void list() {
        if (!stopped) {
            page("", new HashMap<>());
        }
    }

    private void page(String from, Map<NamespacedName, ObjectNode> found) {
        String path = query + "&limit=" + PAGE + (from.isEmpty() ? "" : "&continue=" + Api.escape(from));
        var unused = context.api()
                .send("GET", path, Optional.empty(), Api.TIMEOUT)
                .thenAcceptAsync(
                        list -> {
                            if (!list.path("kind").asText().endsWith("List")
                                    || !list.at("/metadata/resourceVersion").isTextual()) {
                                throw new UncheckedIOException(new IOException("the answer is not a list"));
                            }
                            list.path("items").forEach(item -> found.put(keyOf(item), trimmed(item)));
                            String more = list.at("/metadata/continue").asText();
                            if (more.isEmpty()) {
                                replace(
                                        found,
                                        list.at("/metadata/resourceVersion").asText());
                            } else {
                                page(more, found);
                            }
                        },
                        context.worker())
                .exceptionallyAsync(
                        problem -> {
                            failure = Optional.of(Failures.describe(problem));
                            catchingUp = false;
                            changed.accept(new NamespacedName("", ""));
                            retry(problem, this::list);
                            return null;
                        },
                        context.worker());
    }

    private static ObjectNode trimmed(JsonNode object) {
        object.withObjectProperty("metadata").remove("managedFields");
        return (ObjectNode) object;
    }

    private void replace(Map<NamespacedName, ObjectNode> found, String listVersion) {
        Set<NamespacedName> keys = new HashSet<>(objects.keySet());
        keys.addAll(found.keySet());
        keys.add(new NamespacedName("", ""));
        objects.putAll(found);
        objects.keySet().retainAll(found.keySet());
        version = listVersion;
        synced = true;
        catchingUp = false;
        context.outages().over(what());
        keys.forEach(changed);
        watch();
    }

    private void watch() {
        if (stopped) {
            return;
        }
        int seconds = LEAST_WATCH_SECONDS + ThreadLocalRandom.current().nextInt(LEAST_WATCH_SECONDS);
        Moment start = context.clock().now();
        String path = query + "&watch=1&allowWatchBookmarks=true&timeoutSeconds=" + seconds + "&resourceVersion="
                + Api.escape(version);
        CompletableFuture<Void> mine =
                context.api().watch(path, event -> context.worker().execute(() -> take(event)));
        watch = mine;
        // A connection that has died silently never reaches the server's time limit.
        var unused = mine.completeOnTimeout(null, seconds + Api.TIMEOUT.toSeconds(), TimeUnit.SECONDS)
                .whenCompleteAsync(
                        (done, problem) -> {
                            boolean lasted = context.clock().now().since(start).compareTo(Duration.ofSeconds(10)) > 0;
                            if (lasted) {
                                retries.reset();
                            }
                            // A server that has been restored from a backup refuses a version from its future with 504.
                            if (problem != null
                                    && ApiFailure.in(problem)
                                            .filter(it -> it.code() == ApiFailure.GONE || it.code() == 504)
                                            .isPresent()) {
                                version = "";
                            }
                            Runnable next = this::resume;
                            if (problem != null && !version.isEmpty()) {
                                retry(problem, next);
                            } else {
                                later(lasted ? Duration.ZERO : retries.after(new EOFException()), next);
                            }
                        },
                        context.worker());
    }

    private void resume() {
        if (version.isEmpty()) {
            list();
        } else {
            watch();
        }
    }

    private void take(JsonNode event) {
        JsonNode object = event.path("object");
        String type = event.path("type").asText();
        if (version.isEmpty() || stopped) {
            return;
        }
        if (type.equals("ERROR")) {
            version = "";
            watch.complete(null);
            return;
        }
        version = object.at("/metadata/resourceVersion").asText(version);
        if (type.equals("DELETED")) {
            objects.remove(keyOf(object));
        } else if (type.equals("ADDED") || type.equals("MODIFIED")) {
            objects.put(keyOf(object), trimmed(object));
        } else {
            return;
        }
        changed.accept(keyOf(object));
    }

    /**
     * Gives up a watch that may be dead, or a wait for the next try, and goes on from where it was. Otherwise new pods
     * could start with Services and Secrets as they were before an outage.
     */
    void reconnect() {
        retries.reset();
        backOff.complete(null);
        watch.complete(null);
    }

    /** If it is waiting to try again, and so may have missed changes, it lists now. */
    void catchUp() {
        if (synced && !backOff.isDone()) {
            catchingUp = true;
            version = "";
            backOff.complete(null);
        }
    }

    /** Until that list has ended, well or not. */
    boolean isCatchingUp() {
        return catchingUp;
    }

    private String what() {
        return "read " + collection;
    }

    private void retry(Throwable problem, Runnable again) {
        if (!stopped) {
            context.outages().report(what(), problem);
            if (!ApiFailure.retryAfter(problem).isZero()) {
                context.worker().later(retries.after(problem), again);
            } else {
                later(retries.after(problem), again);
            }
        }
    }

    /** A wait that {@link #reconnect} cuts short. */
    private void later(Duration wait, Runnable next) {
        CompletableFuture<Void> due = new CompletableFuture<>();
        backOff = due;
        var unused = due.thenRunAsync(next, context.worker());
        context.worker().later(wait, () -> due.complete(null));
    }
}
