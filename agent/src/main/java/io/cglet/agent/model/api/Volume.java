package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/**
 * One of a pod's volumes.
 *
 * @param kind the field that gives its source, such as {@code configMap}
 * @param definition that field's value, only for telling one version from another
 */
public record Volume(String name, String kind, VolumeSource source, JsonNode definition) {
    public static final String EMPTY_DIR = "emptyDir";

    static Volume of(JsonNode json) {
        Map.Entry<String, JsonNode> field = json.propertyStream()
                .filter(it -> it.getValue().isObject())
                .findFirst()
                .orElse(Map.entry(EMPTY_DIR, JsonNodeFactory.instance.objectNode()));
        return new Volume(
                JsonFields.textOrEmpty(json, "name"),
                field.getKey(),
                VolumeSource.of(field.getKey(), field.getValue()),
                field.getValue());
    }

    public boolean isOnDisk() {
        return source instanceof VolumeSource.EmptyDir dir && dir.medium().isEmpty();
    }

    /** Whether it is the one with a token that the API server adds to each pod, and that a saved manifest still has. */
    public boolean isApiAccess() {
        return kind.equals("projected") && name.startsWith("kube-api-access-");
    }

    /** The claim behind it, in the pod of this name. */
    public Optional<VolumeSource.Claim> claim(NamespacedName pod) {
        if (source instanceof VolumeSource.Ephemeral) {
            return Optional.of(new VolumeSource.Claim(pod.name() + "-" + name, false));
        }
        return source instanceof VolumeSource.Claim claim ? Optional.of(claim) : Optional.empty();
    }

    /** Whether the node can set it up for an ephemeral container alone. The others are granted or checked at admission. */
    boolean canJoinRunningPod() {
        return source instanceof VolumeSource.HostPath
                || (source instanceof VolumeSource.EmptyDir dir
                        && List.of("", "Memory").contains(dir.medium()))
                || (source instanceof VolumeSource.Projected
                        && projections(VolumeProjection.Token.class).isEmpty()
                        && projections(VolumeProjection.Unsupported.class).isEmpty());
    }

    public Optional<VolumeSource.Image> image() {
        return source instanceof VolumeSource.Image image ? Optional.of(image) : Optional.empty();
    }

    public <T extends VolumeProjection> List<T> projections(Class<T> type) {
        return source instanceof VolumeSource.Projected projected
                ? projected.sources().stream()
                        .filter(type::isInstance)
                        .map(type::cast)
                        .toList()
                : List.of();
    }

    /** The kubelet's plugin for this kind, by which metrics name it. */
    public String plugin() {
        return "kubernetes.io/"
                + switch (kind) {
                    case EMPTY_DIR -> "empty-dir";
                    case "hostPath" -> "host-path";
                    case "downwardAPI" -> "downward-api";
                    case "persistentVolumeClaim", "ephemeral" -> "local-volume";
                    default -> kind.toLowerCase(Locale.ROOT);
                };
    }

    /** Whether the volume itself says so, whatever a container's mount does. */
    public boolean isReadOnly() {
        return source instanceof VolumeSource.Projected
                || source instanceof VolumeSource.Image
                || (source instanceof VolumeSource.Claim claim && claim.readOnly())
                || (source instanceof VolumeSource.Nfs nfs && nfs.readOnly())
                || (source instanceof VolumeSource.Csi csi && csi.readOnly());
    }

    public Optional<Quantity> sizeLimit() {
        return source instanceof VolumeSource.EmptyDir dir ? dir.sizeLimit() : Optional.empty();
    }
}
