package io.cglet.agent.model.manifest;

import io.cglet.agent.model.document.Field;
import io.cglet.agent.model.document.Spelling;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Checks a LimitRange, a ResourceQuota, a PriorityClass or a RuntimeClass. */
final class PolicyRules {
    private static final List<String> RISING = List.of("min", "defaultRequest", "default", "max");
    private static final List<String> LIMIT_TYPES = List.of("Container", "Pod", "PersistentVolumeClaim");
    private static final long HIGHEST_USER_PRIORITY = 1_000_000_000;
    private static final List<String> SYSTEM_CLASSES = List.of("system-node-critical", "system-cluster-critical");

    private static final List<String> OF_PODS =
            List.of("pods", "cpu", "memory", "requests.cpu", "requests.memory", "limits.cpu", "limits.memory");
    private static final List<String> QUOTA_NAMES = Stream.concat(
                    OF_PODS.stream(),
                    Stream.of(
                            "ephemeral-storage",
                            "requests.ephemeral-storage",
                            "limits.ephemeral-storage",
                            "requests.storage",
                            "configmaps",
                            "secrets",
                            "resourcequotas",
                            "persistentvolumeclaims",
                            "replicationcontrollers",
                            "services",
                            "services.nodeports",
                            "services.loadbalancers"))
            .toList();

    private PolicyRules() {}

    static void limitRange(Field object) {
        Map<String, Field> types = new HashMap<>();
        for (Field item : object.get("spec", "limits").items()) {
            Field type = item.get("type");
            Rules.unique(type, types);
            if (type.hasText()
                    && !LIMIT_TYPES.contains(type.text())
                    && !type.text().contains("/")) {
                type.error("\"" + type.text() + "\" is not allowed here", Spelling.suggest(type.text(), LIMIT_TYPES));
            }
            if (type.is("Pod")) {
                for (String name : List.of("default", "defaultRequest")) {
                    Rules.forbid(
                            item.get(name),
                            "cannot be set for the type Pod",
                            "move it to an item of the type Container");
                }
            }
            if (type.is("Pod") || type.is("Container")) {
                RISING.forEach(name -> ResourceRules.amounts(item.get(name)));
                ResourceRules.warnOfLikelyTypos(item.get("default"), true);
                ResourceRules.warnOfLikelyTypos(item.get("defaultRequest"), false);
            }
            if (type.is("PersistentVolumeClaim")
                    && !item.get("min", "storage").isPresent()
                    && !item.get("max", "storage").isPresent()) {
                item.warn("bounds nothing", "give it a min or a max for storage");
            }
            bounds(item);
        }
    }

    private static void bounds(Field item) {
        for (int low = 0; low < RISING.size(); low++) {
            for (Field lower : item.get(RISING.get(low)).entries()) {
                for (String name : RISING.subList(low + 1, RISING.size())) {
                    item.get(name, lower.name())
                            .quantity()
                            .filter(upper -> lower.quantityOrZero().compareTo(upper) > 0)
                            .ifPresent(upper ->
                                    lower.error(lower.text() + " is above the " + name + " of " + upper, "lower it"));
                }
            }
        }
        for (Field ratio : item.get("maxLimitRequestRatio").entries()) {
            if (ratio.quantityOrZero().millis() < 1000) {
                ratio.error(ratio.text() + " is below 1", "a limit cannot be below its request");
            }
        }
    }

    static void resourceQuota(Field object) {
        Field spec = object.get("spec");
        List<Field> scopes = new ArrayList<>(spec.get("scopes").items());
        for (Field expression : spec.get("scopeSelector", "matchExpressions").items()) {
            Field scope = expression.get("scopeName");
            scopes.add(scope);
            MetadataRules.expression(expression);
            if (!scope.text().endsWith("Class") && !expression.get("operator").is("Exists")) {
                expression.get("operator").error("must be Exists for the scope " + scope.text(), "");
            }
        }
        List<String> names = scopes.stream().map(Field::text).toList();
        for (Field scope : scopes) {
            if (scope.text().startsWith("Not") && names.contains(scope.text().substring("Not".length()))) {
                scope.error("contradicts another scope", "remove one of them");
            }
        }
        spec.get("hard").entries().forEach(limit -> quotaLimit(limit, names));
    }

    private static void quotaLimit(Field limit, List<String> scopes) {
        String name = limit.name();
        boolean standard = QUOTA_NAMES.contains(name);
        if (name.contains("/")) {
            Names.QUALIFIED.check(limit, name);
        } else if (!standard && !name.matches("(requests\\.)?hugepages-.+")) {
            limit.error("unknown resource", Spelling.suggest(name, QUOTA_NAMES));
        }
        if (limit.quantityOrZero().signum() < 0) {
            limit.error(limit.text() + " is negative", "");
        }
        for (String scope : scopes) {
            boolean applies = scope.equals("BestEffort") ? name.equals("pods") : OF_PODS.contains(name);
            if (standard && !applies && !scope.equals("VolumeAttributesClass")) {
                limit.error("cannot be limited with the scope " + scope, "move it to a quota without scopes");
            }
        }
    }

    static void priorityClass(Field object) {
        Field name = object.get("metadata", "name");
        if (SYSTEM_CLASSES.contains(name.text())) {
            return;
        }
        object.get("value").requireRange(Integer.MIN_VALUE, HIGHEST_USER_PRIORITY);
        if (name.text().startsWith("system-")) {
            name.error("names that start with system- are reserved", "choose another");
        }
    }

    static void runtimeClass(Field object) {
        Names.DNS_LABEL.check(object.get("handler"));
        ResourceRules.amounts(object.get("overhead", "podFixed"));
        SchedulingRules.check(object.get("scheduling"));
    }
}
