package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A folder of the machine that a claim can bind to. It is in no namespace, and its key is in the default one.
 *
 * @param reservedFor the only claim that may bind to it
 * @param nodeAffinity the nodes that have the folder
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
        Optional<NodeSelector> nodeAffinity,
        Optional<String> refusal)
        implements Policy {
    /** The older form of {@code storageClassName}, which Kubernetes still reads first. */
    static final String CLASS_ANNOTATION = "volume.beta.kubernetes.io/storage-class";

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
                metadata.annotations().getOrDefault(CLASS_ANNOTATION, JsonFields.textOrEmpty(spec, "storageClassName")),
                JsonFields.object(
                        spec, "claimRef", claim -> ObjectMeta.of(claim).key()),
                folder,
                JsonFields.object(spec.path("nodeAffinity"), "required", NodeSelector::of),
                remote.or(() -> refusalIn(spec, List.of("mountOptions", "volumeAttributesClassName")))
                        .or(() -> recycling(spec)));
    }

    /** The next claim would see the files that were to be erased. */
    private static Optional<String> recycling(JsonNode spec) {
        return JsonFields.text(spec, "persistentVolumeReclaimPolicy")
                .filter("Recycle"::equals)
                .map(any -> "spec.persistentVolumeReclaimPolicy: cglet never erases a volume's files; set Retain");
    }

    /** With a refusal if the folder is another node's. */
    PersistentVolume onNode(String nodeName, Map<String, String> nodeLabels) {
        Optional<String> elsewhere = nodeAffinity
                .flatMap(it -> it.unmetBy(nodeName, nodeLabels))
                .map(why -> "spec.nodeAffinity: it asks for " + why);
        return new PersistentVolume(
                key,
                labels,
                capacity,
                accessModes,
                storageClass,
                reservedFor,
                folder,
                nodeAffinity,
                refusal.or(() -> elsewhere));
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
