package io.cglet.agent.node;

import io.cglet.agent.events.Event;
import io.cglet.agent.loop.Waiting;
import io.cglet.agent.metrics.MeteredNode;
import io.cglet.agent.metrics.MeteredPod;
import io.cglet.agent.metrics.ReadOnlyPort;
import io.cglet.agent.reconcile.PodDesk;
import io.cglet.agent.status.PodJson;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Connects an agent to its read-only port. Without such a port this class is not loaded, nor any that it needs. */
final class AgentPort implements Closeable {
    private static final Duration PATIENCE = Duration.ofSeconds(5);

    private final Assembly.Parts parts;
    private final PodDesk desk;
    private final PodJson.Node node;
    private final ReadOnlyPort port;
    private CompletableFuture<List<PodDesk.Placed>> asked = CompletableFuture.completedFuture(List.of());

    AgentPort(InetSocketAddress address, Assembly.Parts parts, boolean simulated) throws IOException {
        this.parts = parts;
        this.desk = parts.reconciler().desk();
        this.node = new PodJson.Node(
                parts.reconciler().policy().name(), parts.reconciler().policy().address(), simulated);
        this.port = new ReadOnlyPort(
                address,
                new MeteredNode(
                        node.name(),
                        parts.machine(),
                        parts.cgroups(),
                        parts.world().clock(),
                        simulated,
                        this::pods));
    }

    /** One question waits for the loop at most, however many clients gave up on it. */
    private List<MeteredPod> pods() throws IOException {
        if (asked.isDone()) {
            asked = Waiting.submit(parts.loop(), desk::placed);
        }
        Optional<List<PodDesk.Placed>> answer = Waiting.get(asked.thenApply(Optional::of)
                .completeOnTimeout(Optional.empty(), PATIENCE.toMillis(), TimeUnit.MILLISECONDS));
        return answer.orElseThrow(() -> new IOException("the agent's loop does not answer")).stream()
                .map(pod -> new MeteredPod(
                        PodJson.of(pod.view(), node),
                        Optional.of(pod.cgroup()),
                        pod.running(),
                        OptionalLong.of(pod.driftRepairs())))
                .toList();
    }

    void passTook(Duration duration) {
        port.metrics().passTook(duration);
    }

    /** On any thread. */
    void heard(Event event) {
        port.metrics().count(event);
        if (event.reason().equals("Started")) {
            parts.loop().execute(() -> desk.restartLateness(event.subject()).ifPresent(port.metrics()::restartedLate));
        }
    }

    @Override
    public void close() {
        port.close();
    }
}
