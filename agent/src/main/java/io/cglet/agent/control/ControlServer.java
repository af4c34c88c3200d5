package io.cglet.agent.control;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectReader;
import io.cglet.agent.api.Json;
import io.cglet.agent.loop.Threads;
import io.cglet.agent.state.Failures;
import java.io.Closeable;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.nio.file.attribute.UserPrincipal;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import jdk.net.ExtendedSocketOptions;

/** Serves one request a connection on the control socket, to root and the agent's owner only. */
public final class ControlServer implements Closeable {
    static final int MAX_REQUEST_BYTES = 8 << 20;
    static final int MAX_CLIENTS = 32;

    private static final Duration REQUEST_PATIENCE = Duration.ofSeconds(30);

    /** More than the largest manifest needs. As a tree, 8 MiB of empty objects would take the whole heap. */
    private static final ObjectReader REQUESTS = Json.MAPPER
            .reader()
            .with(JsonFactory.builder()
                    .streamReadConstraints(StreamReadConstraints.builder()
                            .maxTokenCount(1_500_000)
                            .build())
                    .build());

    public interface Handler {
        /** Returns the answer. Before that it may stream other lanes over {@code wire}. */
        JsonNode answer(JsonNode request, Wire wire) throws IOException;
    }

    private final Path socket;
    private final ServerSocketChannel listener;
    private final Set<UserPrincipal> admitted;
    private final Handler handler;
    private final ExecutorService clients = new ThreadPoolExecutor(
            0, MAX_CLIENTS, 10, TimeUnit.SECONDS, new SynchronousQueue<>(), Threads.named("control"));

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
        Threads.named("control-accept").newThread(this::accept).start();
    }

    private void accept() {
        while (listener.isOpen()) {
            try {
                SocketChannel client = listener.accept();
                try {
                    clients.execute(() -> serve(client));
                } catch (RejectedExecutionException e) {
                    refuse(client, Refusal.of("the agent is serving " + MAX_CLIENTS + " clients already; try again"));
                }
            } catch (IOException e) {
                // Closed, or out of descriptors, which a pause may cure.
                LockSupport.parkNanos(Duration.ofMillis(100).toNanos());
            }
        }
    }

    private void serve(SocketChannel client) {
        Wire wire = new Wire(client);
        try {
            if (!admitted.contains(
                    client.getOption(ExtendedSocketOptions.SO_PEERCRED).user())) {
                throw Refusal.of("only root and the agent's owner may use the control socket");
            }
            JsonNode answer = handler.answer(
                    REQUESTS.readTree(
                            wire.receive(MAX_REQUEST_BYTES, REQUEST_PATIENCE).bytes()),
                    wire);
            wire.send(Json.MAPPER.createObjectNode().set("result", answer));
            wire.close();
        } catch (IOException | RuntimeException e) {
            refuse(client, e);
        }
    }

    private static void refuse(SocketChannel client, Exception why) {
        try (Wire wire = new Wire(client)) {
            wire.send(Json.MAPPER
                    .createObjectNode()
                    .put("error", Failures.describe(why))
                    .put("badInput", why instanceof Refusal refusal && refusal.isBadInput()));
        } catch (IOException e) {
            // The client has gone, so there is nobody to tell.
        }
    }

    @Override
    public void close() throws IOException {
        listener.close();
        clients.shutdownNow();
        Files.deleteIfExists(socket);
    }
}
