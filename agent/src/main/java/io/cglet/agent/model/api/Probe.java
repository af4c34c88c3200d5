package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.Optional;

/** A startup, liveness or readiness probe. */
public record Probe(
        Action action,
        Duration initialDelay,
        Duration period,
        Duration timeout,
        int successThreshold,
        int failureThreshold,
        Optional<Duration> terminationGracePeriod) {

    static Probe of(JsonNode json) {
        return new Probe(
                Action.of(json),
                Duration.ofSeconds(json.path("initialDelaySeconds").asInt()),
                Duration.ofSeconds(json.path("periodSeconds").asInt()),
                Duration.ofSeconds(json.path("timeoutSeconds").asInt()),
                json.path("successThreshold").asInt(),
                json.path("failureThreshold").asInt(),
                JsonFields.seconds(json, "terminationGracePeriodSeconds"));
    }
}
