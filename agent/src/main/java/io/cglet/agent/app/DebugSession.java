package io.cglet.agent.app;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.EventLoop;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.manifest.DebugRequest;
import io.cglet.agent.pods.PodQueries;
import io.cglet.agent.policy.lifecycle.ContainerState;
import io.cglet.agent.policy.lifecycle.Exit;
import io.cglet.agent.policy.lifecycle.PodPhases;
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
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;

/** Serves {@code cglet debug}: adds an ephemeral container, and joins the client to it until it ends. Blocks. */
record DebugSession(EventLoop loop, PodQueries queries, Runtimes runtimes, NamespacedName key) {
    /** Only for as long as a client waits for a start or an exit. */
    private static final Duration POLL = Duration.ofMillis(50);

    /** Returns the container's exit code. */
    int serve(JsonNode request, Wire wire) throws IOException {
        ObjectNode container = DebugRequest.container(
                request, "debugger-" + UUID.randomUUID().toString().substring(0, 5));
        String name = container.path("name").asText();
        PodState pod = loop.ask(() -> queries.debugContainers().add(key, container));
        ContainerId id = new ContainerId(pod.uid(), key, name, 0);
        Pipe input = Pipe.open();
        try (InputStream in = Channels.newInputStream(input.source());
                OutputStream feed = Channels.newOutputStream(input.sink())) {
            Window window = new Window();
            CompletableFuture<Void> hangUp = ContainerStreams.readInput(wire, feed, window);
            OutputStream out = ContainerStreams.lane(wire, Wire.Lane.STDOUT);
            OutputStream err = ContainerStreams.lane(wire, Wire.Lane.STDERR);
            Optional<Run> run = awaitStart(id, hangUp);
            Optional<Window> terminal =
                    Optional.of(window).filter(any -> container.path("tty").asBoolean());
            boolean attached = run.isPresent()
                    && container.path("stdin").asBoolean()
                    && attach(run.get(), new Run.Streams(in, out, err, terminal), hangUp);
            if (!attached) {
                LogQuery all = new LogQuery(OptionalLong.empty(), Optional.empty(), false, Optional.of(err));
                runtimes.of(pod.pod())
                        .copyLog(
                                id,
                                all,
                                () -> !hangUp.isDone()
                                        && Io.get(() -> state(id)).instance().isPresent(),
                                out);
            }
            return awaitExit(id, hangUp);
        }
    }

    /** False if the container ended first, so that only its log has its output. */
    private static boolean attach(Run run, Run.Streams streams, CompletableFuture<?> hangUp) throws IOException {
        if (streams.terminal().isPresent()) {
            streams.err().write("If you see no prompt, press Enter.\r\n".getBytes(UTF_8));
        }
        try {
            run.attach(streams, hangUp);
            return true;
        } catch (IOException e) {
            if (run.pid().isPresent()) {
                throw e;
            }
            return false;
        }
    }

    /** Empty if it has ended already. One that cannot start is taken out of the pod, or it would be tried for ever. */
    private Optional<Run> awaitStart(ContainerId id, CompletableFuture<?> hangUp) throws IOException {
        String name = id.container();
        while (true) {
            Optional<Run> run = loop.ask(() -> queries.run(key, name));
            Optional<Exit> exit = state(id).lastExit();
            if (exit.filter(it -> it.reason().equals("StartError")).isPresent()) {
                throw Refusal.of(
                        "container " + name + " cannot start: " + exit.get().message());
            }
            if (run.isPresent() || exit.isPresent()) {
                return run;
            }
            Optional<StatusReason> problem =
                    loop.ask(() -> queries.debugContainers().startProblem(key, name));
            if (problem.isPresent() || hangUp.isDone()) {
                loop.execute(() -> queries.debugContainers().withdraw(key, name));
                throw Refusal.of("container " + name + " cannot start: "
                        + problem.map(StatusReason::message).orElse("the client has left"));
            }
            LockSupport.parkNanos(POLL.toNanos());
        }
    }

    private int awaitExit(ContainerId id, CompletableFuture<?> hangUp) throws IOException {
        while (!hangUp.isDone()) {
            Optional<Exit> exit = state(id).lastExit();
            if (exit.isPresent()) {
                return exit.get().code();
            }
            LockSupport.parkNanos(POLL.toNanos());
        }
        throw Refusal.of("the client has left");
    }

    private ContainerState state(ContainerId id) throws IOException {
        return loop.ask(() -> queries.state(key))
                .filter(pod -> pod.uid().equals(id.podUid())
                        && pod.pod().spec().container(id.container()).isPresent())
                .filter(pod -> pod.container(id.container()).starts() > 0 || !PodPhases.isWindingDown(pod))
                .orElseThrow(() -> Refusal.of("pod " + key + " has stopped"))
                .container(id.container());
    }
}
