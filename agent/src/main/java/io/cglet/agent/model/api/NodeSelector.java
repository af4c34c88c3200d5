package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Terms of which a node has to meet one. */
public record NodeSelector(List<Term> terms) {
    /** Requirements of a node's labels and of its fields, which must all hold. */
    public record Term(List<Requirement> labels, List<Requirement> fields) {}

    static NodeSelector of(JsonNode json) {
        return new NodeSelector(JsonFields.list(
                json,
                "nodeSelectorTerms",
                term -> new Term(
                        JsonFields.list(term, "matchExpressions", it -> Requirement.of(it, "key")),
                        JsonFields.list(term, "matchFields", it -> Requirement.of(it, "key")))));
    }

    /** For a pod's {@code nodeSelector}, which is one term of exact values. */
    static NodeSelector ofLabels(Map<String, String> labels) {
        List<Requirement> all = labels.entrySet().stream()
                .map(it -> new Requirement(it.getKey(), Requirement.Operator.IN, List.of(it.getValue())))
                .toList();
        return new NodeSelector(List.of(new Term(all, List.of())));
    }

    /** What the first term asks for in vain, if the node meets no term. */
    public Optional<String> unmetBy(String nodeName, Map<String, String> labels) {
        List<Optional<String>> unmet = terms.stream()
                .map(term -> term.labels().isEmpty() && term.fields().isEmpty()
                        ? Optional.of("an empty term, which no node meets")
                        : unmet(term.labels(), labels)
                                .or(() -> unmet(term.fields(), Map.of("metadata.name", nodeName))))
                .toList();
        return unmet.isEmpty() || unmet.contains(Optional.<String>empty()) ? Optional.empty() : unmet.get(0);
    }

    private static Optional<String> unmet(List<Requirement> requirements, Map<String, String> values) {
        return requirements.stream()
                .filter(it -> !it.isMetBy(Optional.ofNullable(values.get(it.key()))))
                .findFirst()
                .map(it -> it + ", but the node has "
                        + values.getOrDefault(it.key(), "no such label; see cglet.nodeLabels"));
    }
}
