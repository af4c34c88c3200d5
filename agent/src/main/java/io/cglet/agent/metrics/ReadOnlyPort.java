package io.cglet.agent.metrics;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.cglet.agent.control.Refusal;
import io.cglet.agent.loop.Threads;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.util.Map;
import java.util.concurrent.ExecutorService;

/** The kubelet's read-only port. It has a few threads of its own, and no client ever holds the loop's. */
public final class ReadOnlyPort implements Closeable {
    private static final int THREADS = 8;
    private static final int WRITE_BYTES = 16 * 1024;

    /** The JDK's server takes its bounds only from these, once. Times are in seconds. */
    private static final Map<String, String> BOUNDS = Map.of(
            "sun.net.httpserver.maxReqTime", "5",
            "sun.net.httpserver.maxRspTime", "30",
            "sun.net.httpserver.maxReqHeaderSize", "16384",
            "jdk.httpserver.maxConnections", "128");

    private final Routes routes;
    private final ExecutorService threads = Threads.pool("http", THREADS);
    private final HttpServer server;

    public ReadOnlyPort(InetSocketAddress address, MeteredNode node) throws IOException {
        this(address, new Routes(node));
    }

    public ReadOnlyPort(InetSocketAddress address, Routes routes) throws IOException {
        BOUNDS.forEach(System.getProperties()::putIfAbsent);
        this.routes = routes;
        try {
            server = HttpServer.create(address, 0);
        } catch (SocketException e) {
            throw Refusal.of("cannot listen on " + address.getAddress().getHostAddress() + " port " + address.getPort()
                    + ": " + e.getMessage() + "; change readOnlyPort or address in the configuration");
        }
        server.createContext("/", this::handle);
        server.setExecutor(threads);
        server.start();
    }

    /** To be told what the agent does. */
    public AgentMetrics metrics() {
        return routes.metrics();
    }

    InetSocketAddress address() {
        return server.getAddress();
    }

    private void handle(HttpExchange exchange) throws IOException {
        try (exchange) {
            boolean head = exchange.getRequestMethod().equals("HEAD");
            Routes.Answer answer = head || exchange.getRequestMethod().equals("GET")
                    ? routes.get(exchange.getRequestURI().getPath())
                    : Routes.Answer.text(405, "this port is read-only\n");
            byte[] body = answer.body();
            exchange.getResponseHeaders().set("Allow", "GET, HEAD");
            exchange.getResponseHeaders().set("Content-Type", answer.contentType());
            exchange.sendResponseHeaders(answer.status(), head ? -1 : body.length);
            // In pieces, because a connection keeps a buffer of twice its largest write.
            for (int sent = 0; !head && sent < body.length; sent += WRITE_BYTES) {
                exchange.getResponseBody().write(body, sent, Math.min(WRITE_BYTES, body.length - sent));
            }
        } catch (RuntimeException e) {
            // The server would keep it to itself.
            Thread.currentThread().getUncaughtExceptionHandler().uncaughtException(Thread.currentThread(), e);
        }
    }

    @Override
    public void close() {
        server.stop(0);
        threads.shutdownNow();
    }
}
