package io.cglet.agent.report.metrics;

import io.cglet.agent.base.Threads;
import io.cglet.agent.base.net.HttpCall;
import io.cglet.agent.base.net.HttpPort;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.Semaphore;

/** The kubelet's read-only port. A few threads of its own make the answers, and no client ever holds one. */
public final class ReadOnlyPort implements Closeable {
    private static final int THREADS = 8;
    private static final int MOST_QUEUED = 1024;

    private final Routes routes;
    private final boolean onlyHealth;
    private final HttpPort port = new HttpPort(this::handle);
    private final ExecutorService threads = Threads.pool("http", THREADS);
    private final Semaphore queue = new Semaphore(MOST_QUEUED);

    public ReadOnlyPort(Routes routes) {
        this(routes, false);
    }

    private ReadOnlyPort(Routes routes, boolean onlyHealth) {
        this.routes = routes;
        this.onlyHealth = onlyHealth;
    }

    /** The kubelet's {@code healthzPort}, which serves nothing else. */
    public static ReadOnlyPort forHealth(Routes routes) {
        return new ReadOnlyPort(routes, true);
    }

    /** Moves to this address, or without one stops listening. If it cannot be had, the old one stays. Blocks. */
    public void listen(Optional<InetSocketAddress> address) throws IOException {
        if (address.isPresent()) {
            port.listen(address.get());
        } else {
            port.close();
        }
    }

    public Optional<InetSocketAddress> address() {
        return port.address();
    }

    private void handle(HttpCall call) {
        String path = call.path();
        if (!call.method().equals("GET") && !call.method().equals("HEAD")) {
            answer(call, Routes.Answer.text(405, "this port is read-only\n"));
        } else if (path.startsWith("/healthz")) {
            answer(call, routes.get(path)); // it waits for nothing, so it need not queue behind routes that do
        } else if (onlyHealth) {
            answer(call, Routes.Answer.text(404, "not found; there is /healthz\n"));
        } else {
            call.answerOn(this::enqueue, () -> answer(call, routes.get(path)));
        }
    }

    /** While the loop does not answer, requests for its pods could pile up without end. */
    private void enqueue(Runnable task) {
        if (!queue.tryAcquire()) {
            throw new RejectedExecutionException();
        }
        threads.execute(() -> {
            queue.release();
            task.run();
        });
    }

    private static void answer(HttpCall call, Routes.Answer answer) {
        call.answer(answer.status(), Map.of("Content-Type", answer.contentType(), "Allow", "GET, HEAD"), answer.body());
    }

    @Override
    public void close() {
        port.close();
        threads.shutdownNow();
    }
}
