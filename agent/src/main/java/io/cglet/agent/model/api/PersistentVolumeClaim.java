package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A request for storage that outlives pods.
 *
 * @param storageClass empty if it is left out, which differs from the empty name
 * @param refusal the field that cglet cannot honour, with the cause. No pod starts with such a claim
 */
public record PersistentVolumeClaim(
        NamespacedName key,
        Map<String, String> labels,
        String request,
        List<String> accessModes,
        Optional<String> storageClass,
        Optional<String> volumeName,
        Optional<LabelSelector> selector,
        Optional<String> refusal)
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
                PersistentVolume.refusalIn(spec, List.of("dataSource", "dataSourceRef", "volumeAttributesClassName")));
    }

    /** The claim that this template gives one of a StatefulSet's pods. */
    public PersistentVolumeClaim forPod(NamespacedName pod) {
        NamespacedName own = new NamespacedName(pod.namespace(), key.name() + "-" + pod.name());
        return new PersistentVolumeClaim(
                own, labels, request, accessModes, storageClass, volumeName, selector, refusal);
    }

    public PersistentVolumeClaim withRequest(String next) {
        return new PersistentVolumeClaim(key, labels, next, accessModes, storageClass, volumeName, selector, refusal);
    }

    public Quantity size() {
        return Quantity.parse(request);
    }

    public boolean isForOnePod() {
        return accessModes.contains("ReadWriteOncePod");
    }
}
