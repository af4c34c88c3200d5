package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.time.ZoneId;
import java.util.Optional;

/** A CronJob's spec without its Job template, with Kubernetes' defaults. Without a time zone, the machine's holds. */
public record CronJobSpec(
        String schedule,
        Optional<ZoneId> timeZone,
        Concurrency concurrency,
        Optional<Duration> startingDeadline,
        boolean suspended,
        int successfulHistory,
        int failedHistory) {

    /** What happens when a Job is due while an earlier one still runs. */
    public enum Concurrency {
        ALLOW,
        FORBID,
        REPLACE
    }

    static CronJobSpec of(JsonNode spec) {
        return new CronJobSpec(
                JsonFields.textOrEmpty(spec, "schedule"),
                JsonFields.text(spec, "timeZone").map(ZoneId::of),
                JsonFields.constant(spec, "concurrencyPolicy", Concurrency.ALLOW),
                JsonFields.seconds(spec, "startingDeadlineSeconds"),
                spec.path("suspend").asBoolean(),
                spec.path("successfulJobsHistoryLimit").asInt(3),
                spec.path("failedJobsHistoryLimit").asInt(1));
    }
}
