package io.cglet.agent.app;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Futures;
import io.cglet.agent.model.config.EvictionSignal;
import io.cglet.agent.pods.PodQueries;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.measure.Measure;
import io.cglet.agent.report.measure.Measurements;
import io.cglet.agent.report.metrics.MeteredNode;
import io.cglet.agent.report.metrics.MeteredPod;
import io.cglet.agent.report.metrics.MeteredVolume;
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

    private final AgentParts parts;
    private final PodQueries queries;
    private final Routes routes;
    private CompletableFuture<List<PodQueries.Placed>> asked = CompletableFuture.completedFuture(List.of());

    AgentMeters(AgentParts parts) {
        this.parts = parts;
        this.queries = parts.reconciler().queries();
        PodJson.Node node = parts.identity();
        Measurements measurements = parts.deps().events().measurements();
        measurements.startKeeping();
        for (EvictionSignal signal : EvictionSignal.values()) {
            measurements.startAtZero(Measure.EVICTIONS, signal.toString());
        }
        this.routes = new Routes(
                new MeteredNode(
                        node.name(),
                        parts.machine(),
                        parts.cgroups(),
                        parts.deps().clock(),
                        node.simulated(),
                        this::pods),
                measurements);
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
                        OptionalLong.of(pod.driftRepairs()),
                        volumesOf(pod.view().state())))
                .toList();
    }

    /** A pod's first container starts only once all of its volumes are set up. */
    private List<MeteredVolume> volumesOf(PodState pod) {
        if (!PodPhases.holdsResources(pod)) {
            return List.of();
        }
        boolean setUp = pod.containers().values().stream().anyMatch(it -> it.starts() > 0);
        return pod.pod().mountedVolumes().stream()
                .map(volume -> parts.volumes().meter(pod.uid(), pod.pod(), volume, setUp))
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
