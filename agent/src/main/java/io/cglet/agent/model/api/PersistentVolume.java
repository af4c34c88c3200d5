package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A folder, a device or an NFS export that a claim can bind to. It is in no namespace, and its key is in the default one.
 *
 * @param reservedFor the only claim that may bind to it
 * @param nodeAffinity the nodes that have it
 * @param refusal as for a {@link PersistentVolumeClaim}
 */
public record PersistentVolume(
        NamespacedName key,
        Map<String, String> labels,
        String capacity,
        List<String> accessModes,
        String storageClass,
        Optional<NamespacedName> reservedFor,
        Backing folder,
        Optional<NodeSelector> nodeAffinity,
        Optional<String> refusal)
        implements Policy {
    /** The older form of {@code storageClassName}, which Kubernetes still reads first. */
    static final String CLASS_ANNOTATION = "volume.beta.kubernetes.io/storage-class";

    public static PersistentVolume of(JsonNode json) {
        JsonNode spec = json.path("spec");
        ObjectMeta metadata = ObjectMeta.of(json.path("metadata"));
        String kind = Backing.kindOf(json);
        Optional<Backing> backing =
                Backing.of(json, "DirectoryOrCreate").filter(it -> it.csi().isEmpty());
        return new PersistentVolume(
                new NamespacedName(ObjectMeta.DEFAULT_NAMESPACE, metadata.name()),
                metadata.labels(),
                spec.at("/capacity/storage").asText("0"),
                JsonFields.texts(spec, "accessModes"),
                metadata.annotations().getOrDefault(CLASS_ANNOTATION, JsonFields.textOrEmpty(spec, "storageClassName")),
                JsonFields.object(
                        spec, "claimRef", claim -> ObjectMeta.of(claim).key()),
                backing.orElse(new Backing("", "", false)),
                JsonFields.object(spec.path("nodeAffinity"), "required", NodeSelector::of),
                sourceRefusal(spec, kind, backing)
                        .or(() -> refusalIn(spec, List.of("volumeAttributesClassName")))
                        .or(() -> recycling(spec)));
    }

    private static Optional<String> sourceRefusal(JsonNode spec, String kind, Optional<Backing> backing) {
        if (backing.isEmpty()) {
            return Optional.of("spec." + kind + ": "
                    + (kind.equals("csi") ? "only a Node of a cluster has CSI drivers" : InTreeVolumes.refusal(kind)));
        }
        if (spec.path("volumeMode").asText().equals("Block") && !backing.get().block()) {
            return Optional.of("spec.volumeMode: only a local volume can be a block device");
        }
        return Optional.of("spec.mountOptions: a hostPath has none; use local")
                .filter(any ->
                        kind.equals("hostPath") && !spec.path("mountOptions").isEmpty());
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
        return needDrivers.stream()
                .filter(name -> !spec.path(name).isEmpty()
                        || JsonFields.text(spec, name).isPresent())
                .map(name -> "spec." + name + ": needs a CSI driver, which only a Node of a cluster has")
                .findFirst();
    }
}
