package io.cglet.agent.source.apiserver;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import io.cglet.agent.base.Io;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.events.EventLog;
import io.cglet.cgroupfs.time.Moment;
import io.cglet.testing.ManualClock;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** An API server whose answers a test gives, and a worker that runs on the test's thread by a manual clock. */
final class FakeApi implements Api, Worker {
    record Watch(String path, Consumer<JsonNode> events, CompletableFuture<Void> ended) {}

    private record Task(Moment at, Runnable work) {}

    final ManualClock clock = new ManualClock();
    final List<Event> events = new ArrayList<>();

    /** Such as {@code GET /api/v1/pods}. */
    final List<String> requests = new ArrayList<>();

    final List<JsonNode> bodies = new ArrayList<>();

    /** JSON, or a failure. With none left, the answer is the request's body. */
    final Deque<Object> answers = new ArrayDeque<>();

    /** Requests that always fail, ahead of any answer. */
    final Map<String, ApiFailure> failing = new HashMap<>();

    final List<Watch> watches = new ArrayList<>();
    final Reflector.Context context =
            new Reflector.Context(this, this, new Outages(new EventLog(clock, "node", events::add)), clock);
    private final List<Task> tasks = new ArrayList<>();

    static JsonNode json(String yaml) {
        return Io.get(() -> new YAMLMapper().readTree(yaml));
    }

    static ApiFailure failure(int code, int retryAfterSeconds) {
        return new ApiFailure(code, "answered " + code, Duration.ofSeconds(retryAfterSeconds));
    }

    @Override
    public CompletableFuture<JsonNode> send(String method, String path, Optional<JsonNode> body, Duration timeout) {
        requests.add(method + " " + path);
        body.ifPresent(bodies::add);
        if (failing.containsKey(method + " " + path)) {
            return CompletableFuture.failedFuture(failing.get(method + " " + path));
        }
        Object answer = answers.isEmpty() ? body.orElseThrow().toString() : answers.remove();
        return answer instanceof ApiFailure failure
                ? CompletableFuture.failedFuture(failure)
                : CompletableFuture.completedFuture(json((String) answer));
    }

    @Override
    public CompletableFuture<Void> watch(String path, Consumer<JsonNode> listener) {
        watches.add(new Watch(path, listener, new CompletableFuture<>()));
        return lastWatch().ended();
    }

    Watch lastWatch() {
        return watches.get(watches.size() - 1);
    }

    @Override
    public void later(Duration delay, Runnable task) {
        tasks.add(new Task(clock.now().plus(delay), task));
    }

    void advance(Duration duration) {
        Moment until = clock.now().plus(duration);
        while (true) {
            Optional<Task> next = tasks.stream()
                    .filter(task -> !until.isBefore(task.at()))
                    .min(Comparator.comparingLong(task -> task.at().bootMillis()));
            clock.advance(next.map(Task::at).orElse(until).since(clock.now()));
            if (next.isEmpty()) {
                return;
            }
            tasks.remove(next.get());
            next.get().work().run();
        }
    }

    void advanceSeconds(long seconds) {
        advance(Duration.ofSeconds(seconds));
    }
}
