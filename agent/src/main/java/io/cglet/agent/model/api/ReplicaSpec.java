package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * The spec of a workload that keeps some number of pods running, with Kubernetes' defaults for its kind.
 *
 * @param firstOrdinal the number in the first replica's name
 * @param statesBounds whether the manifest gives {@code maxSurge} or {@code maxUnavailable}
 * @param partition how many of a StatefulSet's first replicas a rollout leaves alone
 * @param ordered whether pods start and stop one at a time, in the order of their ordinals
 */
public record ReplicaSpec(
        int replicas,
        int firstOrdinal,
        Strategy strategy,
        int maxSurge,
        int maxUnavailable,
        boolean statesBounds,
        int partition,
        boolean ordered,
        boolean paused,
        Duration minReady,
        Optional<Duration> progressDeadline,
        Optional<String> serviceName,
        List<PersistentVolumeClaim> claimTemplates) {

    /** How pods follow a change of their template. */
    public enum Strategy {
        ROLLING_UPDATE,
        RECREATE,
        ON_DELETE
    }

    private static final Duration PROGRESS_DEADLINE = Duration.ofMinutes(10);

    static ReplicaSpec of(Workload.Kind kind, JsonNode spec) {
        boolean deployment = kind == Workload.Kind.DEPLOYMENT;
        boolean stateful = kind == Workload.Kind.STATEFUL_SET;
        boolean rolls = deployment || stateful || kind == Workload.Kind.DAEMON_SET;
        int replicas = spec.path("replicas").asInt(1);
        JsonNode update = spec.path(deployment ? "strategy" : "updateStrategy");
        JsonNode rolling = update.path("rollingUpdate");
        Strategy strategy = JsonFields.constant(update, "type", rolls ? Strategy.ROLLING_UPDATE : Strategy.ON_DELETE);
        int surge = scaled(rolling.path("maxSurge").asText(deployment ? "25%" : "0"), replicas, true);
        int unavailable = scaled(
                rolling.path("maxUnavailable").asText(deployment ? "25%" : surge > 0 ? "0" : "1"),
                replicas,
                kind == Workload.Kind.DAEMON_SET);
        return new ReplicaSpec(
                replicas,
                spec.at("/ordinals/start").asInt(),
                strategy,
                strategy == Strategy.ROLLING_UPDATE ? surge : 0,
                surge == 0 ? Math.max(1, unavailable) : unavailable,
                rolling.has("maxSurge") || rolling.has("maxUnavailable"),
                rolling.path("partition").asInt(),
                stateful && !spec.path("podManagementPolicy").asText().equals("Parallel"),
                spec.path("paused").asBoolean(),
                JsonFields.seconds(spec, "minReadySeconds").orElse(Duration.ZERO),
                JsonFields.seconds(spec, "progressDeadlineSeconds")
                        .or(() -> Optional.of(PROGRESS_DEADLINE).filter(any -> deployment)),
                JsonFields.text(spec, "serviceName"),
                JsonFields.list(spec, "volumeClaimTemplates", PersistentVolumeClaim::of));
    }

    /** A count or a percentage as a number of pods. More than all of them would change nothing. */
    private static int scaled(String amount, int replicas, boolean roundsUp) {
        double pods = amount.endsWith("%")
                ? Double.parseDouble(amount.replace("%", "")) * replicas / 100
                : Double.parseDouble(amount.isEmpty() ? "0" : amount);
        return (int) Math.min(replicas, roundsUp ? Math.ceil(pods) : pods);
    }
}
