package io.cglet.agent.server.control;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectReader;
import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Json;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.base.Threads;
import io.cglet.agent.base.net.AwaitedClients;
import io.cglet.agent.base.net.StreamSlots;
import java.io.Closeable;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.nio.channels.CancelledKeyException;
import java.nio.channels.ClosedSelectorException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.nio.file.attribute.UserPrincipal;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import jdk.net.ExtendedSocketOptions;

/**
 * Serves one request a connection on the control socket, to root and the agent's owner only. One thread reads requests and
 * writes answers for all, so a client holds a thread only while its answer is made or streamed.
 */
public final class ControlServer implements Closeable {
    static final int MAX_REQUEST_BYTES = 8 << 20;
    static final int MOST_AWAITED_CLIENTS = 256;
    static final int MOST_STREAMS = 32;

    private static final int THREADS = 8;
    private static final Duration AFTER_FAILED_ACCEPT = Duration.ofMillis(100);

    /** More than the largest manifest needs. As a tree, 8 MiB of empty objects would take the whole heap. */
    private static final ObjectReader REQUESTS = Json.MAPPER
            .reader()
            .with(JsonFactory.builder()
                    .streamReadConstraints(StreamReadConstraints.builder()
                            .maxTokenCount(1_500_000)
                            .build())
                    .build());

    public interface Handler {
        /** Returns the answer. Before that, {@code logs} and {@code exec} may stream other lanes over {@code wire}. */
        JsonNode answer(JsonNode request, Wire wire) throws IOException;
    }

    private final Path socket;
    private final ServerSocketChannel listener;
    private final Set<UserPrincipal> admitted;
    private final Handler handler;
    private final Selector selector;
    private final AwaitedClients awaited = new AwaitedClients(MOST_AWAITED_CLIENTS);
    private final StreamSlots streams = new StreamSlots(MOST_STREAMS);
    private final ExecutorService streamThreads = new ThreadPoolExecutor(
            0, 2 * MOST_STREAMS, 10, TimeUnit.SECONDS, new SynchronousQueue<>(), Threads.named("control-stream"));
    private final ExecutorService threads = Threads.pool("control", THREADS);

    /** The caller holds the state folder's lock, so a socket that is already there is a dead agent's. */
    public ControlServer(Path socket, Handler handler) throws IOException {
        this.socket = socket;
        this.handler = handler;
        Files.deleteIfExists(socket);
        listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
        SocketPath.use(socket, listener::bind);
        Files.setPosixFilePermissions(socket, PosixFilePermissions.fromString("rw-------"));
        UserPrincipal root =
                socket.getFileSystem().getUserPrincipalLookupService().lookupPrincipalByName("0");
        admitted = Set.copyOf(List.of(root, Files.getOwner(socket)));
        selector = Selector.open();
        listener.configureBlocking(false).register(selector, SelectionKey.OP_ACCEPT);
        Threads.named("control-io").newThread(this::select).start();
    }

    private void select() {
        while (selector.isOpen()) {
            try {
                selector.select(this::advance);
            } catch (IOException | ClosedSelectorException e) {
                LockSupport.parkNanos(AFTER_FAILED_ACCEPT.toNanos());
            }
        }
    }

    /** Lends its thread to another listener until that has a client. The task must not block. */
    public void onFirstClient(ServerSocketChannel other, Runnable task) throws IOException {
        other.register(selector, SelectionKey.OP_ACCEPT, task);
        selector.wakeup();
    }

    private void advance(SelectionKey key) {
        if (key.attachment() instanceof Runnable firstClient) {
            key.cancel();
            firstClient.run();
            return;
        }
        if (!(key.attachment() instanceof ControlConnection client)) {
            accept();
            return;
        }
        boolean answering = false;
        try {
            answering = key.isWritable();
            if (answering) {
                client.write();
            } else if (client.read(MAX_REQUEST_BYTES)) {
                threads.execute(() -> serve(client));
            }
        } catch (IOException | CancelledKeyException | RejectedExecutionException e) {
            if (answering) {
                client.disconnect();
            } else {
                client.answer(refusal(e));
            }
        }
    }

    private void accept() {
        try {
            SocketChannel channel = listener.accept();
            if (channel != null) {
                new ControlConnection(channel, selector, awaited).awaitRequest();
            }
        } catch (IOException e) {
            // Closed, or out of descriptors, which a pause may cure.
            LockSupport.parkNanos(AFTER_FAILED_ACCEPT.toNanos());
        }
    }

    private void serve(ControlConnection client) {
        try {
            if (!admitted.contains(client.channel()
                    .getOption(ExtendedSocketOptions.SO_PEERCRED)
                    .user())) {
                throw Refusal.of("only root and the agent's owner may use the control socket");
            }
            JsonNode request = REQUESTS.readTree(client.takeRequest());
            if (lasts(request)) {
                beginStream(client, request);
            } else {
                client.answer(answer(request, new Wire(client.channel())));
            }
        } catch (IOException | RuntimeException e) {
            client.answer(refusal(e));
        }
    }

    /** Whether the answer takes as long as a container or the client likes. */
    private static boolean lasts(JsonNode request) {
        return request.path("wait").asBoolean()
                || List.of(
                                Operation.LOGS.name(),
                                Operation.EXEC.name(),
                                Operation.DEBUG.name(),
                                Operation.COMMAND.name())
                        .contains(request.path("operation").asText());
    }

    private void beginStream(ControlConnection client, JsonNode request) throws Refusal {
        StreamSlots.Slot slot = streams.take(client)
                .orElseThrow(() -> Refusal.of("the agent is serving " + MOST_STREAMS
                        + " clients of logs, exec or delete already; try again"));
        try {
            streamThreads.execute(() -> stream(client, request, slot));
        } catch (RejectedExecutionException | OutOfMemoryError e) {
            slot.close();
            throw Refusal.of(
                    "the agent cannot start a thread for this request, probably because there is no free pid; try again");
        }
    }

    private void stream(ControlConnection client, JsonNode request, StreamSlots.Slot slot) {
        try (slot) {
            client.block();
            Wire wire = new Wire(client.channel(), Optional.of(slot));
            wire.send(answer(request, wire));
        } catch (IOException e) {
            // The client has gone, so there is nobody to tell.
        } finally {
            client.disconnect();
        }
    }

    private JsonNode answer(JsonNode request, Wire wire) {
        try {
            return Json.MAPPER.createObjectNode().set("result", handler.answer(request, wire));
        } catch (IOException | RuntimeException | OutOfMemoryError e) { // the last, if it needs a thread and gets none
            return refusal(e);
        }
    }

    private static JsonNode refusal(Throwable why) {
        return Json.MAPPER
                .createObjectNode()
                .put("error", Failures.describe(why))
                .put("badInput", why instanceof Refusal refusal && refusal.isBadInput());
    }

    @Override
    public void close() throws IOException {
        listener.close();
        awaited.disconnectAll();
        selector.close();
        threads.shutdownNow();
        streamThreads.shutdownNow();
        Files.deleteIfExists(socket);
    }
}
