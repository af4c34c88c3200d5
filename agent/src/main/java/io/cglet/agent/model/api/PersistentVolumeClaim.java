package io.cglet.agent.model.api;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A request for storage that outlives pods.
 *
 * @param storageClass empty if it is left out, which differs from the empty name
 * @param refusal the field that cglet cannot honour, with the cause. No pod starts with such a claim
 * @param block whether it asks for a device, and not for a file system
 */
public record PersistentVolumeClaim(
        NamespacedName key,
        Map<String, String> labels,
        String request,
        List<String> accessModes,
        Optional<String> storageClass,
        Optional<String> volumeName,
        Optional<LabelSelector> selector,
        Optional<String> refusal,
        @JsonInclude(JsonInclude.Include.NON_DEFAULT) boolean block)
        implements Policy {

    public static PersistentVolumeClaim of(JsonNode json) {
        JsonNode spec = json.path("spec");
        ObjectMeta metadata = ObjectMeta.of(json.path("metadata"));
        return new PersistentVolumeClaim(
                metadata.key(),
                metadata.labels(),
                spec.at("/resources/requests/storage").asText("0"),
                JsonFields.texts(spec, "accessModes"),
                Optional.ofNullable(metadata.annotations().get(PersistentVolume.CLASS_ANNOTATION))
                        .or(() -> Optional.ofNullable(spec.get("storageClassName"))
                                .map(JsonNode::asText)),
                JsonFields.text(spec, "volumeName"),
                JsonFields.object(spec, "selector", LabelSelector::of),
                PersistentVolume.refusalIn(spec, List.of("dataSource", "dataSourceRef", "volumeAttributesClassName")),
                spec.path("volumeMode").asText().equals("Block"));
    }

    /** The claim that this template gives one of a StatefulSet's pods. */
    public PersistentVolumeClaim forPod(NamespacedName pod) {
        return named(new NamespacedName(pod.namespace(), key.name() + "-" + pod.name()));
    }

    public PersistentVolumeClaim named(NamespacedName own) {
        return new PersistentVolumeClaim(
                own, labels, request, accessModes, storageClass, volumeName, selector, refusal, block);
    }

    public PersistentVolumeClaim withRequest(String next) {
        return new PersistentVolumeClaim(
                key, labels, next, accessModes, storageClass, volumeName, selector, refusal, block);
    }

    public Quantity size() {
        return Quantity.parse(request);
    }
}
