package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The PersistentVolumes of types from before CSI that Kubernetes now hands to a driver. The controllers translate each as this
 * does (k8s.io/csi-translation-lib), and a volume is found attached only if both arrive at the same handle.
 */
public final class InTreeVolumes {
    /** Those that are translated, as a CSINode's annotation lists them. */
    public static final String PLUGINS =
            "kubernetes.io/aws-ebs,kubernetes.io/azure-disk,kubernetes.io/cinder,kubernetes.io/gce-pd,kubernetes.io/portworx-volume";

    private static final Map<String, String> DRIVERS = Map.of(
            "awsElasticBlockStore", "ebs.csi.aws.com",
            "azureDisk", "disk.csi.azure.com",
            "azureFile", "file.csi.azure.com",
            "cinder", "cinder.csi.openstack.org",
            "gcePersistentDisk", "pd.csi.storage.gke.io",
            "portworxVolume", "pxd.portworx.com",
            "vsphereVolume", "csi.vsphere.vmware.com");

    private InTreeVolumes() {}

    /** What to do about a source of this kind that cglet cannot mount. */
    public static String refusal(String kind) {
        return "cglet cannot mount this type; "
                + Optional.ofNullable(DRIVERS.get(kind))
                        .map(driver -> "on a Node, use a csi PersistentVolume of the driver " + driver)
                        .orElse(
                                "use its CSI driver on a Node, or mount it on the machine and use a hostPath or a local volume");
    }

    /** What would be the volume's {@code spec.csi}. */
    static Optional<JsonNode> translate(JsonNode volume, String kind) {
        JsonNode source = volume.path("spec").path(kind);
        ObjectNode csi = JsonNodeFactory.instance
                .objectNode()
                .put("driver", DRIVERS.get(kind))
                .put("volumeHandle", source.path("volumeID").asText())
                .put("fsType", source.path("fsType").asText())
                .put("readOnly", source.path("readOnly").asBoolean());
        ObjectNode attributes = csi.putObject("volumeAttributes");
        int partition = source.path("partition").asInt();
        switch (kind) {
            case "awsElasticBlockStore" -> {
                csi.put(
                        "volumeHandle",
                        source.path("volumeID").asText().replaceFirst("^aws://[^/]*/+([^/]*)/*$", "$1"));
                attributes.put("partition", Integer.toString(partition));
            }
            case "gcePersistentDisk" -> {
                csi.put(
                        "volumeHandle",
                        "projects/UNSPECIFIED/" + placeOnGce(volume) + "/disks/"
                                + source.path("pdName").asText());
                attributes.put("partition", partition == 0 ? "" : Integer.toString(partition));
                // Such a disk never had several writers, whatever its volume says.
                boolean onlyRead =
                        JsonFields.texts(volume.path("spec"), "accessModes").equals(List.of("ReadOnlyMany"));
                csi.putArray("accessModes").add(onlyRead ? "ReadOnlyMany" : "ReadWriteOnce");
            }
            case "azureDisk" -> {
                if (!source.path("kind").asText("Managed").equalsIgnoreCase("Managed")) {
                    return Optional.empty();
                }
                csi.put("volumeHandle", source.path("diskURI").asText());
                attributes.put("kind", "Managed");
                JsonFields.text(source, "cachingMode").ifPresent(it -> attributes.put("cachingmode", it));
                JsonFields.text(source, "fsType").ifPresent(it -> attributes.put("fstype", it));
            }
            case "portworxVolume" -> addPortworxSecret(volume.at("/metadata/annotations"), csi);
            case "cinder" -> {}
            default -> {
                return Optional.empty();
            }
        }
        return Optional.of(csi);
    }

    private static String placeOnGce(JsonNode volume) {
        JsonNode labels = volume.at("/metadata/labels");
        String zones = JsonFields.text(labels, "failure-domain.beta.kubernetes.io/zone")
                .or(() -> JsonFields.text(labels, "topology.kubernetes.io/zone"))
                .orElse("UNSPECIFIED");
        return zones.contains("__") ? "regions/" + zones.replaceFirst("-[^-]*__.*", "") : "zones/" + zones;
    }

    private static void addPortworxSecret(JsonNode annotations, ObjectNode csi) {
        JsonNode name = annotations.path("openstorage.io/auth-secret-name");
        JsonNode namespace = annotations.path("openstorage.io/auth-secret-namespace");
        if (name.isTextual() && namespace.isTextual()) {
            List.of("nodeStageSecretRef", "nodePublishSecretRef", "nodeExpandSecretRef")
                    .forEach(field ->
                            csi.putObject(field).put("name", name.asText()).put("namespace", namespace.asText()));
        }
    }
}
