package io.cglet.agent.model.api;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What is behind a persistent volume: a folder or a device of the machine, an NFS export, or a CSI driver's volume.
 *
 * @param path on the machine, or an export as {@code server:/path}; empty for a driver's volume
 * @param type as a hostPath's, or {@code NFS}
 * @param local whether it is a local volume, which alone is given to a pod's fsGroup
 * @param block whether containers get a device, and not a file system
 * @param forOnePod whether its claim is {@code ReadWriteOncePod}
 */
public record Backing(
        String path,
        String type,
        boolean local,
        Optional<Mounting> mounting,
        Optional<CsiVolume> csi,
        @JsonInclude(JsonInclude.Include.NON_DEFAULT) boolean block,
        @JsonInclude(JsonInclude.Include.NON_DEFAULT) boolean forOnePod) {
    private static final String NFS = "NFS";

    /** How it is mounted. A local volume's file system counts only if its path is a block device. */
    public record Mounting(String fsType, List<String> options) {}

    /** A folder or file that needs no mount. */
    public Backing(String path, String type, boolean local) {
        this(path, type, local, Optional.empty());
    }

    public Backing(String path, String type, boolean local, Optional<Mounting> mounting) {
        this(path, type, local, mounting, Optional.empty(), false, false);
    }

    /** The field of a PersistentVolume's spec that gives its source. */
    public static String kindOf(JsonNode volume) {
        return volume.path("spec")
                .propertyStream()
                .filter(field -> field.getValue().isObject())
                .map(Map.Entry::getKey)
                .filter(name -> !List.of("capacity", "claimRef", "nodeAffinity").contains(name))
                .findFirst()
                .orElse("hostPath");
    }

    /**
     * Of a PersistentVolume. Empty for a type that cglet cannot mount.
     *
     * @param hostPathType for a hostPath that names none
     */
    public static Optional<Backing> of(JsonNode volume, String hostPathType) {
        String kind = kindOf(volume);
        JsonNode source = volume.path("spec").path(kind);
        String path = JsonFields.textOrEmpty(source, "path");
        List<String> options = JsonFields.texts(volume.path("spec"), "mountOptions");
        boolean block = volume.at("/spec/volumeMode").asText().equals("Block");
        return switch (kind) {
            case "hostPath" ->
                Optional.of(new Backing(path, JsonFields.text(source, "type").orElse(hostPathType), false));
            case "nfs" -> Optional.of(of(VolumeSource.Nfs.of(source), options));
            case "local" ->
                Optional.of(new Backing(
                        path,
                        block ? "BlockDevice" : "Directory",
                        true,
                        Optional.of(new Mounting(
                                        JsonFields.text(source, "fsType").orElse("ext4"), options))
                                .filter(any -> !block),
                        Optional.empty(),
                        block,
                        false));
            default ->
                (kind.equals("csi") ? Optional.of(source) : InTreeVolumes.translate(volume, kind))
                        .map(csi -> new Backing(
                                "", "", false, Optional.empty(), Optional.of(CsiVolume.of(volume, csi)), block, false));
        };
    }

    public static Backing of(VolumeSource.Nfs export, List<String> options) {
        boolean isIpv6 = export.server().contains(":") && !export.server().startsWith("[");
        return new Backing(
                (isIpv6 ? "[" + export.server() + "]" : export.server()) + ":" + export.path(),
                NFS,
                false,
                Optional.of(new Mounting(
                        "nfs",
                        Stream.concat(options.stream(), Stream.of("ro").filter(any -> export.readOnly()))
                                .toList())));
    }

    /** As a claim with these access modes has it. */
    public Backing claimedWith(List<String> accessModes) {
        return new Backing(path, type, local, mounting, csi, block, accessModes.contains("ReadWriteOncePod"));
    }

    public boolean isNfs() {
        return type.equals(NFS);
    }
}
