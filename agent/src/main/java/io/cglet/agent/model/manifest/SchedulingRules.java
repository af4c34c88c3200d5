package io.cglet.agent.model.manifest;

import io.cglet.agent.model.document.Field;

/** Fields for the scheduler. Preferences mean nothing on one node, but a manifest that cglet accepts should suit a cluster too. */
final class SchedulingRules {
    private static final String REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution";
    private static final String PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution";

    private SchedulingRules() {}

    static void check(Field spec) {
        MetadataRules.labels(spec.get("nodeSelector"));
        spec.get("tolerations").items().forEach(SchedulingRules::toleration);
        for (Field constraint : spec.get("topologySpreadConstraints").items()) {
            constraint.get("maxSkew").requireRange(1, Long.MAX_VALUE);
        }
        for (Field affinity : spec.get("affinity").entries()) {
            for (Field preference : affinity.get(PREFERRED).items()) {
                preference.get("weight").requireRange(1, 100);
                expressions(preference.get("preference"));
                expressions(preference.get("podAffinityTerm", "labelSelector"));
            }
            for (Field term : affinity.get(REQUIRED).items()) {
                expressions(term.get("labelSelector"));
            }
            Field terms = affinity.get(REQUIRED, "nodeSelectorTerms");
            if (terms.isList() && terms.items().isEmpty()) {
                terms.error("needs at least one term", "");
            }
            terms.items().forEach(SchedulingRules::expressions);
        }
    }

    private static void expressions(Field selector) {
        MetadataRules.labels(selector.get("matchLabels"));
        selector.get("matchExpressions").items().forEach(MetadataRules::expression);
    }

    private static void toleration(Field toleration) {
        Names.QUALIFIED.check(toleration.get("key"));
        Names.LABEL_VALUE.check(toleration.get("value"));
        boolean exists = toleration.get("operator").is("Exists");
        if (!exists && !toleration.get("key").hasText()) {
            toleration.get("operator").error("must be Exists when there is no key", "");
        }
        if (exists && toleration.get("value").hasText()) {
            toleration.get("value").error("cannot be set with the operator Exists", "remove it");
        }
        if (!toleration.get("effect").is("NoExecute")) {
            Rules.forbid(toleration.get("tolerationSeconds"), "needs the effect NoExecute", "");
        }
    }
}
