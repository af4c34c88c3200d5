package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Digests;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/**
 * A volume that a CSI driver provides.
 *
 * @param handle what the driver knows it by; empty for an inline volume, which gets one for each pod
 * @param name the PersistentVolume's, or that of an inline volume in its pod
 * @param accessModes as the API names them. The driver is told of the first
 */
public record CsiVolume(
        String driver,
        String handle,
        String name,
        String fsType,
        Map<String, String> attributes,
        List<String> mountOptions,
        List<String> accessModes,
        boolean readOnly,
        Secrets secrets) {

    /** The Secrets that go with each call. */
    public record Secrets(
            Optional<NamespacedName> stage, Optional<NamespacedName> publish, Optional<NamespacedName> expand) {}

    /** @param csi the PersistentVolume's {@code spec.csi}, or what stands for it */
    static CsiVolume of(JsonNode volume, JsonNode csi) {
        Function<String, Optional<NamespacedName>> secret =
                field -> JsonFields.object(csi, field, it -> ObjectMeta.of(it).key());
        return new CsiVolume(
                JsonFields.textOrEmpty(csi, "driver"),
                JsonFields.textOrEmpty(csi, "volumeHandle"),
                volume.at("/metadata/name").asText(),
                JsonFields.textOrEmpty(csi, "fsType"),
                JsonFields.textMap(csi, "volumeAttributes"),
                JsonFields.texts(volume.path("spec"), "mountOptions"),
                JsonFields.texts(csi.has("accessModes") ? csi : volume.path("spec"), "accessModes"),
                csi.path("readOnly").asBoolean(),
                new Secrets(
                        secret.apply("nodeStageSecretRef"),
                        secret.apply("nodePublishSecretRef"),
                        secret.apply("nodeExpandSecretRef")));
    }

    public static CsiVolume inline(VolumeSource.Csi source, String name, String namespace) {
        return new CsiVolume(
                source.driver(),
                "",
                name,
                source.fsType(),
                source.attributes(),
                List.of(),
                List.of("ReadWriteOnce"),
                source.readOnly(),
                new Secrets(
                        Optional.empty(),
                        source.secretName().map(it -> new NamespacedName(namespace, it)),
                        Optional.empty()));
    }

    public boolean isInline() {
        return handle.isEmpty();
    }

    /** As a Node's status has it. */
    public static String uniqueName(String driver, String handle) {
        return "kubernetes.io/csi/" + driver + "^" + handle;
    }

    /** That of the VolumeAttachment which the controller makes. */
    public static String attachmentName(String driver, String handle, String nodeName) {
        return "csi-" + Digests.sha256(handle + driver + nodeName);
    }
}
