package io.cglet.agent.report.status;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.Requirement;
import io.cglet.agent.model.api.ResourceQuota;
import io.cglet.agent.model.api.Service;
import io.cglet.agent.policy.admission.ObjectCounts;
import io.cglet.agent.policy.service.ServiceUsage;
import io.cglet.agent.policy.storage.ClaimUsage;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Quotas as core/v1 ResourceQuotas with their status. */
public final class QuotaJson {
    private QuotaJson() {}

    /** Takes what pods use of each; the other objects are counted here. */
    public static Map<NamespacedName, ObjectNode> of(
            Map<ResourceQuota, Map<String, Quantity>> usedByPods,
            ConfigObjects objects,
            ClaimUsage claims,
            List<Service> services) {
        Map<String, Collection<NamespacedName>> counted = Map.of(
                "ConfigMap", objects.configMaps().keySet(),
                "Secret", objects.secrets().keySet(),
                "ResourceQuota",
                        usedByPods.keySet().stream().map(ResourceQuota::key).toList());
        Map<NamespacedName, ObjectNode> all = new LinkedHashMap<>();
        usedByPods.forEach((quota, ofPods) -> {
            Map<String, Quantity> used = new TreeMap<>(ofPods);
            counted.forEach((kind, keys) -> {
                long count = keys.stream()
                        .filter(key -> key.namespace().equals(quota.key().namespace()))
                        .count();
                ObjectCounts.namesFor(kind).forEach(name -> used.replace(name, Quantity.ofMillis(count * 1000)));
            });
            claims.of(quota).forEach(used::replace);
            ServiceUsage.of(quota, services).forEach(used::replace);
            all.put(quota.key(), of(quota, used));
        });
        return all;
    }

    private static ObjectNode of(ResourceQuota quota, Map<String, Quantity> used) {
        ObjectNode json =
                JsonNodeFactory.instance.objectNode().put("apiVersion", "v1").put("kind", quota.kind());
        json.putObject("metadata")
                .put("name", quota.key().name())
                .put("namespace", quota.key().namespace());
        ObjectNode spec = json.putObject("spec");
        put(spec.putObject("hard"), quota.hard());
        for (Requirement scope : quota.scopes()) {
            ObjectNode expression = spec.withArray("/scopeSelector/matchExpressions")
                    .addObject()
                    .put("scopeName", scope.key())
                    .put("operator", scope.operator().toString());
            scope.values()
                    .forEach(value -> expression.withArrayProperty("values").add(value));
        }
        ObjectNode status = json.putObject("status");
        put(status.putObject("hard"), quota.hard());
        put(status.putObject("used"), used);
        return json;
    }

    private static void put(ObjectNode json, Map<String, Quantity> amounts) {
        amounts.forEach((name, amount) -> json.put(name, amount.toString()));
    }
}
