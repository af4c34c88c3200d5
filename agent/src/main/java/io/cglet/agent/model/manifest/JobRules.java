package io.cglet.agent.model.manifest;

import io.cglet.agent.model.api.JobSpec;
import io.cglet.agent.model.api.Schedule;
import io.cglet.agent.model.document.Field;
import io.cglet.cgroupfs.IdSet;
import java.time.ZoneId;
import java.util.List;
import java.util.stream.Stream;

/** The API server's rules for the spec of a Job or a CronJob. */
final class JobRules {
    private static final int MAX_RULES = 20;

    private JobRules() {}

    static void checkCronJob(Field spec) {
        if (spec.get("schedule").hasText()) {
            spec.get("schedule").parse(Schedule::parse);
        }
        Field zone = spec.get("timeZone");
        if (zone.isPresent() && !ZoneId.getAvailableZoneIds().contains(zone.text())) {
            zone.error("\"" + zone.text() + "\" is not a time zone", "use a name such as Europe/Paris or Etc/UTC");
        }
        Rules.notNegative(spec, "startingDeadlineSeconds", "successfulJobsHistoryLimit", "failedJobsHistoryLimit");
        MetadataRules.check(spec.get("jobTemplate", "metadata"));
    }

    static void checkJob(Field spec) {
        Field pod = spec.get("template", "spec");
        MetadataRules.selector(spec.get("selector"), spec.get("template", "metadata", "labels"));
        Rules.notNegative(
                spec,
                "parallelism",
                "activeDeadlineSeconds",
                "backoffLimit",
                "backoffLimitPerIndex",
                "maxFailedIndexes",
                "ttlSecondsAfterFinished");
        spec.get("completions").requireRange(0, JobSpec.MAX_COMPLETIONS);
        Field policy = pod.get("restartPolicy");
        if (pod.isMapping() && (!policy.hasText() || policy.is("Always"))) {
            policy.error("must be OnFailure or Never in a Job", "set one of them");
        }
        for (String name : List.of("podFailurePolicy", "backoffLimitPerIndex")) {
            if (policy.is("OnFailure") && spec.get(name).isPresent()) {
                policy.error("must be Never with a " + name, "");
            }
        }
        if (!spec.get("completionMode").is("Indexed")) {
            for (String name : List.of("backoffLimitPerIndex", "maxFailedIndexes", "successPolicy")) {
                Rules.forbid(spec.get(name), "needs completionMode: Indexed", "");
            }
        } else if (spec.get("parallelism").isPresent()
                && !spec.get("completions").isPresent()) {
            spec.get("completions").error("is required with completionMode: Indexed", "");
        }
        if (!spec.get("backoffLimitPerIndex").isPresent()) {
            Rules.forbid(spec.get("maxFailedIndexes"), "needs backoffLimitPerIndex", "");
        }
        if (spec.get("manualSelector").isTrue() && !spec.get("selector").isPresent()) {
            spec.get("selector").error("is required with manualSelector", "");
        }
        if (spec.get("managedBy").hasText() && !spec.get("managedBy").is("kubernetes.io/job-controller")) {
            spec.get("managedBy")
                    .error("names a controller that only a cluster can have", "remove it to have cglet run the Job");
        }
        rules(spec.get("podFailurePolicy")).forEach(rule -> failureRule(rule, spec));
        rules(spec.get("successPolicy"))
                .forEach(rule ->
                        successRule(rule, spec.get("completions").integer().orElse(1)));
    }

    private static List<Field> rules(Field policy) {
        if (policy.get("rules").items().size() > MAX_RULES) {
            policy.get("rules").error("exceed the limit of " + MAX_RULES, "");
        }
        return policy.get("rules").items();
    }

    private static void failureRule(Field rule, Field spec) {
        Field codes = rule.get("onExitCodes");
        if (codes.isPresent() != rule.get("onPodConditions").items().isEmpty()) {
            rule.error("needs either onExitCodes or onPodConditions", "");
        }
        if (rule.get("action").is("FailIndex")
                && !spec.get("backoffLimitPerIndex").isPresent()) {
            rule.get("action").error("FailIndex needs backoffLimitPerIndex", "");
        }
        if (codes.get("operator").is("In")) {
            codes.get("values").items().stream()
                    .filter(code -> code.is("0"))
                    .forEach(code -> code.error("0 is no failure", "remove it"));
        }
        Field name = codes.get("containerName");
        if (name.hasText()
                && Stream.of("initContainers", "containers")
                        .flatMap(list -> spec.get("template", "spec", list).items().stream())
                        .noneMatch(container -> container.get("name").is(name.text()))) {
            name.error("the pod has no container \"" + name.text() + "\"", "");
        }
    }

    private static void successRule(Field rule, long completions) {
        Field indexes = rule.get("succeededIndexes");
        rule.get("succeededCount").requireRange(1, completions);
        if (!indexes.hasText() && !rule.get("succeededCount").isPresent()) {
            rule.error("needs succeededIndexes or succeededCount", "");
        }
        indexes.parse(IdSet::parse)
                .filter(set ->
                        indexes.hasText() && (set.isEmpty() || set.stream().anyMatch(index -> index >= completions)))
                .ifPresent(set -> indexes.error("must list indexes below completions, which is " + completions, ""));
    }
}
