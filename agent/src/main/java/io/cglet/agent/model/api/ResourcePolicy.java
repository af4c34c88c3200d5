package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;

/** Requests, limits and annotations for what cglet did not start. */
public record ResourcePolicy(
        NamespacedName key,
        Map<String, String> labels,
        Map<String, String> annotations,
        Selector target,
        ResourceRequirements resources)
        implements Policy {
    public static final String KIND = "ResourcePolicy";
    public static final String API_VERSION = "cglet/v1";

    /** The types of unit that have a cgroup. */
    public static final List<String> UNIT_TYPES = List.of(".service", ".scope", ".slice", ".socket", ".mount", ".swap");

    /** What a policy can be for. */
    public enum TargetKind {
        UNIT,
        CONTAINER,
        POD;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /**
     * A policy's {@code spec.target}.
     *
     * @param name of a unit or a container, or of the pods' namespace
     * @param labels of pods
     */
    public record Selector(TargetKind kind, Glob name, LabelSelector labels) {
        private static Selector of(JsonNode json, String ownNamespace) {
            LabelSelector labels = LabelSelector.of(json.path("pods"));
            if (json.has("unit")) {
                String unit = json.path("unit").asText();
                // As for systemctl, and so that "*" takes in no slice and no session.
                return new Selector(
                        TargetKind.UNIT,
                        new Glob(UNIT_TYPES.stream().anyMatch(unit::endsWith) ? unit : unit + ".service"),
                        labels);
            }
            return json.has("container")
                    ? new Selector(
                            TargetKind.CONTAINER,
                            new Glob(json.path("container").asText()),
                            labels)
                    : new Selector(
                            TargetKind.POD,
                            new Glob(JsonFields.text(json.path("pods"), "namespace")
                                    .orElse(ownNamespace)),
                            labels);
        }

        /** Such as {@code unit db*.service}, or {@code pods in shop with app In [web]}. */
        @Override
        public String toString() {
            String with =
                    labels.requirements().stream().map(Requirement::toString).collect(Collectors.joining(", "));
            return kind != TargetKind.POD
                    ? kind + " " + name
                    : "pods in " + name + (with.isEmpty() ? "" : " with " + with);
        }
    }

    public static ResourcePolicy of(JsonNode json) {
        ObjectMeta metadata = ObjectMeta.of(json.path("metadata"));
        return new ResourcePolicy(
                metadata.key(),
                metadata.labels(),
                metadata.annotations(),
                Selector.of(json.at("/spec/target"), metadata.namespace()),
                ResourceRequirements.of(json.at("/spec/resources")));
    }

    /** For messages. */
    public static String describe(NamespacedName key) {
        return KIND + " " + key;
    }

    public AdjustmentAnnotations adjustments() {
        return AdjustmentAnnotations.of(annotations);
    }
}
