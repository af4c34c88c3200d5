package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * The pods that an affinity term or a topology spread constraint is about.
 *
 * @param labels without one, no pod is selected
 * @param matchLabelKeys labels whose values a selected pod shares with the pod that has this selector
 * @param namespaces with no {@code namespaceSelector} and none listed, that pod's own
 */
public record PodSelector(
        Optional<LabelSelector> labels,
        List<String> matchLabelKeys,
        List<String> mismatchLabelKeys,
        List<String> namespaces,
        Optional<LabelSelector> namespaceSelector) {
    /** The one label that a namespace is known to have, since cglet reads no Namespace objects. */
    public static final String NAMESPACE_NAME = "kubernetes.io/metadata.name";

    static PodSelector of(JsonNode json) {
        return new PodSelector(
                JsonFields.object(json, "labelSelector", LabelSelector::of),
                JsonFields.texts(json, "matchLabelKeys"),
                JsonFields.texts(json, "mismatchLabelKeys"),
                JsonFields.texts(json, "namespaces"),
                JsonFields.object(json, "namespaceSelector", LabelSelector::of));
    }

    /** {@code own} is the pod that has this selector. A key that it has no label for asks nothing. */
    public boolean selects(ObjectMeta own, ObjectMeta other) {
        Predicate<String> shared =
                key -> Objects.equals(own.labels().get(key), other.labels().get(key));
        return covers(own.namespace(), other.namespace())
                && labels.filter(it -> it.matches(other.labels())).isPresent()
                && matchLabelKeys.stream().filter(own.labels()::containsKey).allMatch(shared)
                && mismatchLabelKeys.stream().filter(own.labels()::containsKey).noneMatch(shared);
    }

    private boolean covers(String own, String other) {
        return namespaces.contains(other)
                || namespaceSelector
                        .map(it -> it.matches(Map.of(NAMESPACE_NAME, other)))
                        .orElse(namespaces.isEmpty() && own.equals(other));
    }
}
