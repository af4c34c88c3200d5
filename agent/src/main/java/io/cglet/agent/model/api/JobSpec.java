package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.cgroupfs.IdSet;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * A Job's spec, with Kubernetes' defaults.
 *
 * @param completions empty for a work queue, which is done once any pod has succeeded and the others have ended
 */
public record JobSpec(
        int parallelism,
        OptionalInt completions,
        boolean indexed,
        int backoffLimit,
        OptionalInt backoffLimitPerIndex,
        OptionalInt maxFailedIndexes,
        Optional<Duration> activeDeadline,
        Optional<Duration> ttlAfterFinished,
        boolean suspended,
        boolean manualSelector,
        List<FailureRule> failureRules,
        List<SuccessRule> successRules) {

    /** Kubernetes' limit for indexes that are counted one by one, as all are here. */
    public static final int MAX_COMPLETIONS = 100_000;

    private static final int BACKOFF_LIMIT = 6;

    /** What a failed pod means for its Job. */
    public enum FailureAction {
        COUNT,
        IGNORE,
        FAIL_INDEX,
        FAIL_JOB
    }

    /** A rule of a {@code podFailurePolicy}. It has either exit codes, or a status for each of some conditions. */
    public record FailureRule(FailureAction action, Optional<ExitCodes> onExitCodes, List<Condition> onConditions) {}

    /** Without a name, those of any container. */
    public record ExitCodes(Optional<String> container, boolean in, List<Integer> values) {
        public boolean matches(String name, int code) {
            return code != 0 && container.orElse(name).equals(name) && values.contains(code) == in;
        }
    }

    /** A condition of a pod. */
    public record Condition(String type, String status) {}

    /** A rule of a {@code successPolicy}. */
    public record SuccessRule(Optional<IdSet> indexes, OptionalInt count) {
        public boolean isMetBy(IdSet succeeded) {
            IdSet counted = indexes.map(succeeded::within).orElse(succeeded);
            return counted.size() >= count.orElse(indexes.orElse(succeeded).size());
        }
    }

    static JobSpec of(JsonNode spec) {
        return new JobSpec(
                spec.path("parallelism").asInt(1),
                spec.has("parallelism")
                        ? JsonFields.integer(spec, "completions")
                        : OptionalInt.of(spec.path("completions").asInt(1)),
                spec.path("completionMode").asText().equals("Indexed"),
                spec.path("backoffLimit").asInt(spec.has("backoffLimitPerIndex") ? Integer.MAX_VALUE : BACKOFF_LIMIT),
                JsonFields.integer(spec, "backoffLimitPerIndex"),
                JsonFields.integer(spec, "maxFailedIndexes"),
                JsonFields.seconds(spec, "activeDeadlineSeconds"),
                JsonFields.seconds(spec, "ttlSecondsAfterFinished"),
                spec.path("suspend").asBoolean(),
                spec.path("manualSelector").asBoolean(),
                JsonFields.list(spec.path("podFailurePolicy"), "rules", JobSpec::failureRule),
                JsonFields.list(
                        spec.path("successPolicy"),
                        "rules",
                        rule -> new SuccessRule(
                                JsonFields.text(rule, "succeededIndexes").map(IdSet::parse),
                                JsonFields.integer(rule, "succeededCount"))));
    }

    private static FailureRule failureRule(JsonNode rule) {
        return new FailureRule(
                JsonFields.constant(rule, "action", FailureAction.COUNT),
                JsonFields.object(
                        rule,
                        "onExitCodes",
                        codes -> new ExitCodes(
                                JsonFields.text(codes, "containerName"),
                                codes.path("operator").asText().equals("In"),
                                JsonFields.list(codes, "values", JsonNode::asInt))),
                JsonFields.list(
                        rule,
                        "onPodConditions",
                        it -> new Condition(
                                JsonFields.textOrEmpty(it, "type"),
                                JsonFields.text(it, "status").orElse("True"))));
    }

    /** How many indexes there are. Each pod works on one, whether or not it is told which. */
    public int indexes() {
        return completions.orElse(parallelism);
    }

    public int mostActive() {
        return suspended ? 0 : Math.min(parallelism, indexes());
    }
}
