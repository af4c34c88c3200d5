package io.cglet.agent.source.apiserver;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Futures;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.Json;
import io.cglet.agent.base.Threads;
import io.cglet.agent.base.net.HttpClient;
import io.cglet.agent.report.measure.Measure;
import io.cglet.agent.report.measure.Measurements;
import io.cglet.cgroupfs.time.Clock;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;

/** The API server of a kubeconfig. */
final class ApiClient implements Api {
    private static final int MAX_EVENT_BYTES = 16 << 20;

    /** A page of a list, whose tree takes several times as much. */
    private static final int MAX_ANSWER_BYTES = 64 << 20;

    private static final Executor THREADS = Threads.pool("api", 3);

    private final URI server;
    private final String userAgent;
    private final Clock clock;
    private final Measurements measurements;
    private volatile ApiSession session;

    ApiClient(Kubeconfig config, String release, Clock clock, Measurements measurements) throws IOException {
        this.server = config.cluster().server();
        this.userAgent = "cglet/" + release;
        this.clock = clock;
        this.measurements = measurements;
        this.session = new ApiSession(config, clock);
    }

    /** The server stays. Watches that are open keep the old credentials until they end. */
    void use(Kubeconfig config) throws IOException {
        Kubeconfig.Cluster next = config.cluster();
        session = new ApiSession(
                new Kubeconfig(
                        new Kubeconfig.Cluster(
                                server, next.authority(), next.insecure(), next.serverName(), next.proxy()),
                        config.user(),
                        config.files()),
                clock);
    }

    String server() {
        return server.toString();
    }

    @Override
    public CompletableFuture<JsonNode> send(String method, String path, Optional<JsonNode> body, Duration timeout) {
        long start = System.nanoTime();
        Response response = new Response(method, Optional.empty());
        CompletableFuture<Void> done =
                new CompletableFuture<Void>().orTimeout(timeout.toMillis(), TimeUnit.MILLISECONDS);
        exchange(path, body, response, done);
        return done.handleAsync(
                (none, failure) -> Io.get(() -> {
                    measurements.observeSince(Measure.API_DURATION, start, method, host());
                    if (failure != null) {
                        throw ApiFailure.in(failure).orElseGet(() -> unreachable(failure));
                    }
                    return Json.MAPPER.readTree(response.bytes.toByteArray());
                }),
                THREADS);
    }

    @Override
    public CompletableFuture<Void> watch(String path, Consumer<JsonNode> events) {
        CompletableFuture<Void> ended = new CompletableFuture<>();
        exchange(path, Optional.empty(), new Response("GET", Optional.of(events)), ended);
        return ended;
    }

    /** Completes {@code done}, and gives up if another does. */
    private void exchange(String path, Optional<JsonNode> body, Response response, CompletableFuture<Void> done) {
        ApiSession used = session;
        var unused = done.whenComplete((none, failure) -> {
            if (failure != null && !done.isCancelled() && response.head.isEmpty()) {
                measurements.count(Measure.API_REQUESTS, "<error>", response.method, host());
            }
        });
        Consumer<Throwable> failed = failure -> done.completeExceptionally(unreachable(failure));
        Futures.whenDone(
                used.access(),
                Runnable::run,
                access -> {
                    CompletableFuture<Void> sent =
                            access.http().exchange(request(response.method, path, body, access), response);
                    var unusedToo = done.whenComplete((none, failure) -> sent.completeExceptionally(
                            Objects.requireNonNullElseGet(failure, CancellationException::new)));
                    Futures.whenDone(
                            sent,
                            THREADS,
                            whole -> {
                                Optional<ApiFailure> refusal = response.refusal();
                                if (refusal.filter(it -> it.code() == 401).isPresent()) {
                                    used.noteRefusal(access);
                                }
                                refusal.ifPresentOrElse(done::completeExceptionally, () -> done.complete(null));
                            },
                            failed);
                },
                failed);
    }

    private HttpClient.Request request(String method, String path, Optional<JsonNode> body, ApiSession.Access access) {
        Map<String, String> headers =
                new HashMap<>(Map.of("Host", host(), "User-Agent", userAgent, "Accept", "application/json"));
        access.authorization().ifPresent(value -> headers.put("Authorization", value));
        body.ifPresent(any -> headers.put(
                "Content-Type",
                method.equals("PATCH") ? "application/strategic-merge-patch+json" : "application/json"));
        return new HttpClient.Request(
                method,
                server.getRawPath() + path,
                headers,
                body.map(JsonNode::toString).orElse(""));
    }

    private String host() {
        return server.getRawAuthority().replaceFirst(".*@", "");
    }

    /** Keeps the body, or for a watch that was accepted, hands on each of its lines. */
    private final class Response implements HttpClient.Reader {
        private final String method;
        private final Optional<Consumer<JsonNode>> events;
        private ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        private volatile Optional<HttpClient.Head> head = Optional.empty();

        Response(String method, Optional<Consumer<JsonNode>> events) {
            this.method = method;
            this.events = events;
        }

        @Override
        public void head(HttpClient.Head got) {
            head = Optional.of(got);
            measurements.count(Measure.API_REQUESTS, Integer.toString(got.status()), method, host());
        }

        private boolean isSuccess() {
            return head.orElseThrow().status() / 100 == 2;
        }

        @Override
        public void content(byte[] piece) throws IOException {
            boolean streams = events.isPresent() && isSuccess();
            int from = 0;
            for (int i = 0; streams && i < piece.length; i++) {
                if (piece[i] == '\n') {
                    bytes.write(piece, from, i - from);
                    events.orElseThrow().accept(Json.MAPPER.readTree(bytes.toByteArray()));
                    bytes = new ByteArrayOutputStream();
                    from = i + 1;
                }
            }
            bytes.write(piece, from, piece.length - from);
            int most = streams ? MAX_EVENT_BYTES : MAX_ANSWER_BYTES;
            if (bytes.size() > most) {
                throw new IOException(
                        (streams ? "an event" : "the answer") + " is larger than " + (most >> 20) + " MiB");
            }
        }

        Optional<ApiFailure> refusal() {
            if (isSuccess()) {
                return Optional.empty();
            }
            String message;
            try {
                message = Json.MAPPER
                        .readTree(bytes.toByteArray())
                        .path("message")
                        .asText();
            } catch (IOException notJson) {
                message = ""; // from a proxy
            }
            HttpClient.Head got = head.orElseThrow();
            String after =
                    got.retryAfter().filter(it -> it.matches("[0-9]{1,3}")).orElse("0");
            return Optional.of(new ApiFailure(
                    got.status(),
                    "the API server answered " + got.status() + (message.isEmpty() ? "" : ": " + message),
                    Duration.ofSeconds(Long.parseLong(after))));
        }
    }

    private ApiFailure unreachable(Throwable failure) {
        Throwable root = rootOf(failure);
        String why = root instanceof TimeoutException
                ? "no answer in time"
                : Objects.requireNonNullElse(root.getMessage(), "no connection");
        return new ApiFailure(0, "cannot reach " + server + ": " + why, Duration.ZERO);
    }

    private static Throwable rootOf(Throwable failure) {
        return failure.getCause() == null ? failure : rootOf(failure.getCause());
    }
}
