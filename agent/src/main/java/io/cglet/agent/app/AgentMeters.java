package io.cglet.agent.app;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Futures;
import io.cglet.agent.pods.PodQueries;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.metrics.MeteredNode;
import io.cglet.agent.report.metrics.MeteredPod;
import io.cglet.agent.report.metrics.Routes;
import io.cglet.agent.report.status.PodJson;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Connects an agent to its metrics. Without a port to serve them this class is not loaded, nor any that it needs. */
final class AgentMeters {
    private static final Duration TIMEOUT = Duration.ofSeconds(5);

    private final Assembly.Parts parts;
    private final PodQueries queries;
    private final Routes routes;
    private CompletableFuture<List<PodQueries.Placed>> asked = CompletableFuture.completedFuture(List.of());

    AgentMeters(Assembly.Parts parts) {
        this.parts = parts;
        this.queries = parts.reconciler().queries();
        PodJson.Node node = parts.identity();
        this.routes = new Routes(new MeteredNode(
                node.name(), parts.machine(), parts.cgroups(), parts.deps().clock(), node.simulated(), this::pods));
        routes.metrics().followPolicies(parts.policies()::views);
    }

    Routes routes() {
        return routes;
    }

    /** One question waits for the loop at most, however many clients gave up on it. */
    private List<MeteredPod> pods() throws IOException {
        if (asked.isDone()) {
            asked = Futures.submit(parts.loop(), queries::placed);
        }
        List<PodQueries.Placed> placed;
        try {
            // Not completeOnTimeout, whose timer is a thread that cannot start while there is no free pid.
            placed = asked.get(TIMEOUT.toMillis(), TimeUnit.MILLISECONDS);
        } catch (TimeoutException | InterruptedException e) {
            throw new IOException("the agent's sync loop did not respond in time", e);
        } catch (ExecutionException e) {
            throw new IOException(Failures.describeAny(e), e);
        }
        return placed.stream()
                .map(pod -> new MeteredPod(
                        PodJson.of(pod.view(), parts.identity()),
                        Optional.of(pod.cgroup()),
                        pod.running(),
                        OptionalLong.of(pod.driftRepairs())))
                .toList();
    }

    void passTook(Duration duration) {
        routes.metrics().passTook(duration);
    }

    /** On any thread. */
    void heard(Event event) {
        routes.metrics().count(event);
        if (event.reason().equals("Started")) {
            parts.loop()
                    .execute(() -> queries.restartLateness(event.subject()).ifPresent(routes.metrics()::restartedLate));
        }
    }
}
