package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What a volume is made from. */
public sealed interface VolumeSource {
    /** The medium is empty for the node's disk. */
    record EmptyDir(String medium, Optional<Quantity> sizeLimit) implements VolumeSource {
        private static final String HUGE_PAGES = "HugePages";

        public boolean isHugePages() {
            return medium.equals(HUGE_PAGES) || medium.startsWith(HUGE_PAGES + "-");
        }

        /** The size that the medium names, if the pod requests it. Where it names none, the one size that the pod requests. */
        public Optional<Long> hugePageBytes(PodSpec pod) {
            Set<Long> requested = Stream.concat(
                            Stream.of(pod.resources()),
                            pod.allContainers().stream().map(Container::resources))
                    .flatMap(it -> it.requests().keySet().stream())
                    .flatMap(name -> ResourceRequirements.hugePageBytes(name).stream())
                    .collect(Collectors.toSet());
            return requested.stream()
                    .filter(page -> medium.equals(HUGE_PAGES) ? requested.size() == 1 : names(page))
                    .findFirst();
        }

        private boolean names(long pageBytes) {
            try {
                return Quantity.parse(medium.substring(HUGE_PAGES.length() + 1)).value() == pageBytes;
            } catch (IllegalArgumentException noSize) {
                return false;
            }
        }
    }

    record HostPath(String path, String type) implements VolumeSource {}

    record Claim(String claimName, boolean readOnly) implements VolumeSource {}

    /** A claim that is made for the pod, and deleted with it. The template has no name. */
    record Ephemeral(PersistentVolumeClaim template) implements VolumeSource {}

    record Nfs(String server, String path, boolean readOnly) implements VolumeSource {
        static Nfs of(JsonNode json) {
            return new Nfs(
                    JsonFields.textOrEmpty(json, "server"),
                    JsonFields.textOrEmpty(json, "path"),
                    json.path("readOnly").asBoolean());
        }
    }

    /** An inline volume, which its driver makes for the pod and deletes with it. */
    record Csi(
            String driver, String fsType, Map<String, String> attributes, Optional<String> secretName, boolean readOnly)
            implements VolumeSource {}

    record Image(String reference, String pullPolicy) implements VolumeSource {}

    /** A projected volume, or a configMap, secret or downwardAPI one, each of which is a single projection. */
    record Projected(List<VolumeProjection> sources, int defaultMode) implements VolumeSource {}

    /** A kind that cglet cannot mount. */
    record Unsupported() implements VolumeSource {}

    static VolumeSource of(String kind, JsonNode json) {
        int defaultMode = json.path("defaultMode").asInt(0644);
        return switch (kind) {
            case "emptyDir" ->
                new EmptyDir(
                        JsonFields.textOrEmpty(json, "medium"),
                        JsonFields.text(json, "sizeLimit").map(Quantity::parse).filter(limit -> limit.signum() > 0));
            case "hostPath" -> new HostPath(JsonFields.textOrEmpty(json, "path"), JsonFields.textOrEmpty(json, "type"));
            case "persistentVolumeClaim" ->
                new Claim(
                        JsonFields.textOrEmpty(json, "claimName"),
                        json.path("readOnly").asBoolean());
            case "ephemeral" -> new Ephemeral(PersistentVolumeClaim.of(json.path("volumeClaimTemplate")));
            case "nfs" -> Nfs.of(json);
            case "csi" ->
                new Csi(
                        JsonFields.textOrEmpty(json, "driver"),
                        JsonFields.textOrEmpty(json, "fsType"),
                        JsonFields.textMap(json, "volumeAttributes"),
                        JsonFields.text(json.path("nodePublishSecretRef"), "name"),
                        json.path("readOnly").asBoolean());
            case "image" ->
                new Image(
                        JsonFields.textOrEmpty(json, "reference"),
                        JsonFields.text(json, "pullPolicy")
                                .orElseGet(() -> PodDefaults.pullPolicy(JsonFields.textOrEmpty(json, "reference"))));
            case "configMap", "secret", "downwardAPI" ->
                new Projected(List.of(VolumeProjection.of(kind, json)), defaultMode);
            case "projected" ->
                new Projected(
                        json.path("sources")
                                .valueStream()
                                .flatMap(JsonNode::propertyStream)
                                .map(it -> VolumeProjection.of(it.getKey(), it.getValue()))
                                .toList(),
                        defaultMode);
            default -> new Unsupported();
        };
    }
}
