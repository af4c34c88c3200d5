package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A folder of the machine that a claim can bind to. It is in no namespace, and its key is in the default one.
 *
 * @param reservedFor the only claim that may bind to it
 * @param refusal as for a {@link PersistentVolumeClaim}
 */
public record PersistentVolume(
        NamespacedName key,
        Map<String, String> labels,
        String capacity,
        List<String> accessModes,
        String storageClass,
        Optional<NamespacedName> reservedFor,
        Grants.Claim folder,
        Optional<String> refusal)
        implements Policy {

    public static PersistentVolume of(JsonNode json) {
        JsonNode spec = json.path("spec");
        ObjectMeta metadata = ObjectMeta.of(json.path("metadata"));
        Grants.Claim folder = spec.has("local")
                ? new Grants.Claim(spec.at("/local/path").asText(), "Directory", true)
                : new Grants.Claim(
                        spec.at("/hostPath/path").asText(),
                        JsonFields.text(spec.path("hostPath"), "type").orElse("DirectoryOrCreate"),
                        false);
        Optional<String> remote = spec.propertyStream()
                .filter(field -> field.getValue().isObject())
                .map(Map.Entry::getKey)
                .filter(name -> !List.of("local", "hostPath", "capacity", "claimRef", "nodeAffinity")
                        .contains(name))
                .map(
                        name -> "spec." + name
                                + ": cglet has no CSI drivers and mounts no network storage; mount it on the machine and use local")
                .findFirst();
        return new PersistentVolume(
                new NamespacedName(ObjectMeta.DEFAULT_NAMESPACE, metadata.name()),
                metadata.labels(),
                spec.at("/capacity/storage").asText("0"),
                JsonFields.texts(spec, "accessModes"),
                JsonFields.textOrEmpty(spec, "storageClassName"),
                JsonFields.object(
                        spec, "claimRef", claim -> ObjectMeta.of(claim).key()),
                folder,
                remote.or(() -> refusalIn(spec, List.of("mountOptions", "volumeAttributesClassName"))));
    }

    static Optional<String> refusalIn(JsonNode spec, List<String> needDrivers) {
        if (spec.path("volumeMode").asText().equals("Block")) {
            return Optional.of("spec.volumeMode: cglet has no block volumes");
        }
        return needDrivers.stream()
                .filter(name -> !spec.path(name).isEmpty()
                        || JsonFields.text(spec, name).isPresent())
                .map(name -> "spec." + name + ": needs a storage driver, and cglet's volumes are plain folders")
                .findFirst();
    }
}
