package io.cglet.agent.app;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.EventLoop;
import io.cglet.agent.base.Futures;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.base.Threads;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.pods.PodQueries;
import io.cglet.agent.policy.lifecycle.LoggedRuns;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.LogQuery;
import io.cglet.agent.runtime.Run;
import io.cglet.agent.runtime.Runtimes;
import io.cglet.agent.runtime.Window;
import io.cglet.agent.server.control.Wire;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.Pipe;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;

/** Serves {@code logs} and {@code exec} over a control connection. */
record ContainerStreams(EventLoop loop, PodQueries queries, Runtimes runtimes) {
    private static final int MAX_INPUT_FRAME_BYTES = 1 << 20;

    private PodState pod(NamespacedName key) throws IOException {
        return loop.ask(() -> queries.state(key).orElseThrow(() -> queries.notFound(key)));
    }

    /** As kubectl chooses: the one asked for, else the annotated default, else the first. */
    private static String container(PodState pod, JsonNode request, Wire wire) throws IOException {
        PodSpec spec = pod.pod().spec();
        String names = spec.allContainers().stream().map(Container::name).collect(Collectors.joining(", "));
        String asked = request.path("container").asText();
        if (!asked.isEmpty()) {
            return spec.container(asked)
                    .orElseThrow(() -> Refusal.of(
                            "pod " + pod.key().name() + " has no container \"" + asked + "\"; it has " + names))
                    .name();
        }
        String chosen = Optional.ofNullable(
                        pod.pod().metadata().annotations().get("kubectl.kubernetes.io/default-container"))
                .flatMap(spec::container)
                .orElse(spec.containers().get(0))
                .name();
        if (spec.allContainers().size() > 1) {
            wire.send(
                    Wire.Lane.STDERR,
                    ("Defaulted container \"" + chosen + "\" out of: " + names + "\n").getBytes(UTF_8));
        }
        return chosen;
    }

    void logs(NamespacedName key, JsonNode request, Wire wire) throws IOException {
        PodState pod = pod(key);
        String name = container(pod, request, wire);
        int attempt = LoggedRuns.choose(pod, name, request.path("previous").asBoolean());
        CompletableFuture<Void> hangUp = readInput(wire, OutputStream.nullOutputStream(), new Window());
        Callable<Boolean> stillRuns = () -> queries.state(key)
                .filter(now -> LoggedRuns.stillRuns(now, pod.uid(), name, attempt))
                .isPresent();
        BooleanSupplier follow = () -> request.path("follow").asBoolean()
                && !hangUp.isDone()
                && Futures.submit(loop, stillRuns).join();
        long tail = request.path("tail").asLong(-1);
        Optional<Instant> since = Optional.of(request.path("sinceMillis").asLong())
                .filter(millis -> millis > 0)
                .map(Instant.now()::minusMillis);
        runtimes.of(pod.pod())
                .copyLog(
                        new ContainerId(pod.uid(), key, name, attempt),
                        new LogQuery(
                                tail < 0 ? OptionalLong.empty() : OptionalLong.of(tail),
                                since,
                                request.path("timestamps").asBoolean(),
                                Optional.of(lane(wire, Wire.Lane.STDERR))),
                        follow,
                        lane(wire, Wire.Lane.STDOUT));
    }

    int exec(NamespacedName key, JsonNode request, Wire wire) throws IOException {
        String name = container(pod(key), request, wire);
        List<String> command = new ArrayList<>();
        request.path("command").forEach(word -> command.add(word.asText()));
        if (command.isEmpty() || command.stream().anyMatch(word -> word.indexOf('\0') >= 0)) {
            throw Refusal.ofBadInput("give a command after --");
        }
        Run run = loop.ask(() -> queries.run(key, name))
                .orElseThrow(
                        () -> Refusal.of("container \"" + name + "\" in pod \"" + key.name() + "\" is not running"));
        Pipe input = Pipe.open();
        try (InputStream in = Channels.newInputStream(input.source());
                OutputStream feed = Channels.newOutputStream(input.sink())) {
            Window window = new Window();
            Run.Streams streams = new Run.Streams(
                    in,
                    lane(wire, Wire.Lane.STDOUT),
                    lane(wire, Wire.Lane.STDERR),
                    Optional.of(window).filter(any -> request.path("tty").asBoolean()));
            return run.exec(command, streams, readInput(wire, feed, window));
        }
    }

    /** Copies the client's input, which an empty frame ends, and takes its terminal's sizes. The result completes when the connection does. */
    static CompletableFuture<Void> readInput(Wire wire, OutputStream sink, Window window) {
        CompletableFuture<Void> hangUp = new CompletableFuture<>();
        Runnable read = () -> {
            try {
                while (true) {
                    Wire.Frame frame = wire.receive(MAX_INPUT_FRAME_BYTES);
                    if (frame.lane() == Wire.Lane.MESSAGE) {
                        JsonNode size = frame.json();
                        window.resize(new Window.Size(
                                size.path("columns").asInt(), size.path("rows").asInt()));
                    } else {
                        pass(frame.bytes(), sink);
                    }
                }
            } catch (IOException closed) {
                hangUp.complete(null);
            }
        };
        Threads.named("control-input").newThread(read).start();
        return hangUp;
    }

    private static void pass(byte[] input, OutputStream sink) throws IOException {
        if (input.length == 0) {
            sink.close();
        } else {
            sink.write(input);
        }
    }

    static OutputStream lane(Wire wire, Wire.Lane lane) {
        return new OutputStream() {
            @Override
            public void write(int b) throws IOException {
                wire.send(lane, new byte[] {(byte) b});
            }

            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                wire.send(lane, Arrays.copyOfRange(bytes, offset, offset + length));
            }
        };
    }
}
