package io.cglet.agent.model.manifest;

import io.cglet.agent.model.api.Workload;
import io.cglet.agent.model.document.Field;
import java.util.List;

/** The API server's rules for the spec of a Deployment, StatefulSet, DaemonSet or Job. */
final class ControllerRules {
    private ControllerRules() {}

    static void check(Workload.Kind kind, Field object) {
        Field spec = object.get("spec");
        Field template = spec.get("template");
        if (!template.isMapping()) {
            return;
        }
        MetadataRules.check(template.get("metadata"));
        MetadataRules.misplacedAnnotations(
                object.get("metadata", "annotations"), template.get("metadata", "annotations"));
        MetadataRules.selector(spec.get("selector"), template.get("metadata", "labels"));
        if (kind == Workload.Kind.JOB) {
            job(spec);
            return;
        }
        Rules.notNegative(spec, "replicas", "minReadySeconds", "revisionHistoryLimit");
        Rules.notNegative(spec.get("ordinals"), "start");
        Names.DNS_LABEL.check(spec.get("serviceName"));
        Field policy = template.get("spec", "restartPolicy");
        if (policy.hasText() && !policy.is("Always")) {
            policy.error("must be Always in a " + kind, "use a Job or a Pod for work that ends");
        }
        Rules.forbid(
                template.get("spec", "activeDeadlineSeconds"),
                "cannot be set in a " + kind,
                "use a Job or a Pod for work that ends");
        if (kind == Workload.Kind.DEPLOYMENT) {
            deployment(spec);
        }
    }

    private static void deployment(Field spec) {
        Field deadline = spec.get("progressDeadlineSeconds");
        if (deadline.integer().orElse(600)
                <= spec.get("minReadySeconds").integer().orElse(0)) {
            deadline.error("must be above minReadySeconds", "");
        }
        Field rolling = spec.get("strategy", "rollingUpdate");
        if (spec.get("strategy", "type").is("Recreate")) {
            Rules.forbid(rolling, "cannot be set with the type Recreate", "remove it");
        }
        for (Field amount : rolling.entries()) {
            if (amount.hasText()
                    && amount.integer().orElse(-1) < 0
                    && !amount.text().matches("[0-9]+%")) {
                amount.error("must be a count, or a percentage such as 25%", "");
            }
        }
        if (rolling.get("maxSurge").text().matches("0+%?")
                && rolling.get("maxUnavailable").text().matches("0+%?")) {
            rolling.get("maxUnavailable").error("cannot be 0 when maxSurge is 0", "");
        }
    }

    private static void job(Field spec) {
        Rules.notNegative(
                spec,
                "parallelism",
                "completions",
                "activeDeadlineSeconds",
                "backoffLimit",
                "backoffLimitPerIndex",
                "maxFailedIndexes",
                "ttlSecondsAfterFinished");
        Field pod = spec.get("template", "spec");
        Field policy = pod.get("restartPolicy");
        if (pod.isMapping() && (!policy.hasText() || policy.is("Always"))) {
            policy.error("must be OnFailure or Never in a Job", "set one of them");
        } else if (policy.is("OnFailure") && spec.get("podFailurePolicy").isPresent()) {
            policy.error("must be Never with a podFailurePolicy", "");
        }
        if (!spec.get("completionMode").is("Indexed")) {
            for (String name : List.of("backoffLimitPerIndex", "maxFailedIndexes", "successPolicy")) {
                Rules.forbid(spec.get(name), "needs completionMode: Indexed", "");
            }
        } else if (spec.get("parallelism").isPresent()
                && !spec.get("completions").isPresent()) {
            spec.get("completions").error("is required with completionMode: Indexed", "");
        }
        if (spec.get("manualSelector").isTrue() && !spec.get("selector").isPresent()) {
            spec.get("selector").error("is required with manualSelector", "");
        }
    }
}
