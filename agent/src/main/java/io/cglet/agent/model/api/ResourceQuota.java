package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * The most that a namespace may hold.
 *
 * @param scopes which pods count; a plain entry of {@code scopes} is one with the operator Exists
 */
public record ResourceQuota(NamespacedName key, Map<String, Quantity> hard, List<Requirement> scopes)
        implements Policy {
    public static ResourceQuota of(JsonNode json) {
        JsonNode spec = json.path("spec");
        List<Requirement> scopes = new ArrayList<>(JsonFields.list(
                spec, "scopes", scope -> new Requirement(scope.asText(), Requirement.Operator.EXISTS, List.of())));
        scopes.addAll(
                JsonFields.list(spec.path("scopeSelector"), "matchExpressions", it -> Requirement.of(it, "scopeName")));
        return new ResourceQuota(
                ObjectMeta.of(json.path("metadata")).key(),
                new TreeMap<>(JsonFields.map(spec, "hard", Quantity::parse)),
                List.copyOf(scopes));
    }
}
