package io.cglet.agent.model.manifest;

import io.cglet.agent.model.api.Workload;
import io.cglet.agent.model.document.Field;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The API server's rules for the spec of a controller that keeps pods running, and for any controller's pod template. */
final class ControllerRules {
    private ControllerRules() {}

    /** {@code holder} is the object, or a CronJob's Job template. */
    static void checkTemplate(Field holder) {
        Field metadata = holder.get("spec", "template", "metadata");
        MetadataRules.check(metadata);
        MetadataRules.misplacedAnnotations(holder.get("metadata", "annotations"), metadata.get("annotations"));
    }

    static void check(Workload.Kind kind, Field spec) {
        Field template = spec.get("template");
        if (kind == Workload.Kind.REPLICATION_CONTROLLER) {
            MetadataRules.matchLabels(spec.get("selector"), template.get("metadata", "labels"));
        } else {
            MetadataRules.selector(spec.get("selector"), template.get("metadata", "labels"));
        }
        Rules.notNegative(spec, "replicas", "minReadySeconds", "revisionHistoryLimit");
        Field policy = template.get("spec", "restartPolicy");
        if (policy.hasText() && !policy.is("Always")) {
            policy.error("must be Always in a " + kind, "use a Job or a Pod for work that ends");
        }
        Rules.forbid(
                template.get("spec", "activeDeadlineSeconds"),
                "cannot be set in a " + kind,
                "use a Job or a Pod for work that ends");
        strategy(spec.get(kind == Workload.Kind.DEPLOYMENT ? "strategy" : "updateStrategy"));
        Field deadline = spec.get("progressDeadlineSeconds");
        if (kind == Workload.Kind.DEPLOYMENT
                && deadline.integer().orElse(600)
                        <= spec.get("minReadySeconds").integer().orElse(0)) {
            deadline.error("must be above minReadySeconds", "");
        }
        if (kind == Workload.Kind.STATEFUL_SET) {
            statefulSet(spec);
        }
    }

    private static void strategy(Field strategy) {
        Field rolling = strategy.get("rollingUpdate");
        if (strategy.get("type").is("Recreate")) {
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

    private static void statefulSet(Field spec) {
        Rules.notNegative(spec.get("ordinals"), "start");
        Names.DNS_LABEL.check(spec.get("serviceName"));
        Map<String, Field> names = new HashMap<>();
        List<Field> claims = spec.get("volumeClaimTemplates").items();
        for (Field claim : claims) {
            Field name = claim.get("metadata", "name");
            Rules.require(name);
            Rules.unique(name, names);
            Names.DNS_LABEL.check(name);
            StorageRules.checkClaim(claim.get("spec"));
        }
        for (Field when : spec.get("persistentVolumeClaimRetentionPolicy").entries()) {
            if (when.is("Delete") && !claims.isEmpty()) {
                when.error("cglet never deletes a claim's data unasked", "set Retain, and use cglet delete pvc");
            }
        }
    }
}
