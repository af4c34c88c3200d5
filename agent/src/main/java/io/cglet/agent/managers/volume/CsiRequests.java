package io.cglet.agent.managers.volume;

import io.cglet.agent.model.api.CsiDriverSpec;
import io.cglet.wire.Csi;
import io.cglet.wire.Csi.NodeServiceCapability;
import io.cglet.wire.Csi.VolumeCapability.AccessMode.Mode;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;

/** What a driver is told of one pod's volume, as a kubelet would tell it. */
record CsiRequests(CsiUse use, CsiDriver driver) {
    private static final String PREFIX = "csi.storage.k8s.io/";

    boolean isStaged() {
        return !use.volume().isInline() && driver.has(NodeServiceCapability.Type.STAGE_UNSTAGE_VOLUME);
    }

    Csi.NodeStageVolumeRequest stage(
            CsiRecord record, Map<String, String> publishContext, Map<String, String> secrets) {
        return Csi.NodeStageVolumeRequest.newBuilder()
                .setVolumeId(use.handle())
                .putAllPublishContext(publishContext)
                .setStagingTargetPath(record.stagingPath())
                .setVolumeCapability(capability())
                .putAllSecrets(secrets)
                .putAllVolumeContext(use.volume().attributes())
                .build();
    }

    Csi.NodePublishVolumeRequest publish(
            CsiRecord record,
            Path target,
            CsiDriverSpec spec,
            Map<String, String> publishContext,
            Map<String, String> secrets,
            Optional<String> tokens) {
        var request = Csi.NodePublishVolumeRequest.newBuilder()
                .setVolumeId(use.handle())
                .putAllPublishContext(publishContext)
                .setStagingTargetPath(isStaged() ? record.stagingPath() : "")
                .setTargetPath(target.toString())
                .setVolumeCapability(capability())
                .setReadonly(use.readOnly())
                .putAllSecrets(secrets)
                .putAllVolumeContext(use.volume().attributes());
        if (spec.podInfoOnMount()) {
            request.putVolumeContext(PREFIX + "pod.name", use.pod().key().name())
                    .putVolumeContext(PREFIX + "pod.namespace", use.pod().key().namespace())
                    .putVolumeContext(PREFIX + "pod.uid", use.podUid())
                    .putVolumeContext(
                            PREFIX + "serviceAccount.name",
                            use.pod().spec().serviceAccountName().orElse(""))
                    .putVolumeContext(
                            PREFIX + "ephemeral", Boolean.toString(use.volume().isInline()));
        }
        if (tokens.isPresent() && spec.tokensInSecrets()) {
            request.putSecrets(PREFIX + "serviceAccount.tokens", tokens.get());
        } else if (tokens.isPresent()) {
            request.putVolumeContext(PREFIX + "serviceAccount.tokens", tokens.get());
        }
        return request.build();
    }

    Csi.NodeExpandVolumeRequest expand(CsiRecord record, Path target, long bytes, Map<String, String> secrets) {
        return Csi.NodeExpandVolumeRequest.newBuilder()
                .setVolumeId(use.handle())
                .setVolumePath(target.toString())
                .setStagingTargetPath(isStaged() ? record.stagingPath() : "")
                .setCapacityRange(Csi.CapacityRange.newBuilder().setRequiredBytes(bytes))
                .setVolumeCapability(capability())
                .putAllSecrets(secrets)
                .build();
    }

    private Csi.VolumeCapability capability() {
        var capability = Csi.VolumeCapability.newBuilder()
                .setAccessMode(Csi.VolumeCapability.AccessMode.newBuilder().setMode(accessMode()));
        if (use.block()) {
            return capability.setBlock(Csi.Empty.getDefaultInstance()).build();
        }
        var mount = Csi.VolumeCapability.MountVolume.newBuilder()
                .setFsType(use.volume().fsType())
                .addAllMountFlags(use.volume().mountOptions());
        if (driver.has(NodeServiceCapability.Type.VOLUME_MOUNT_GROUP)) {
            use.pod()
                    .spec()
                    .securityContext()
                    .fsGroup()
                    .ifPresent(gid -> mount.setVolumeMountGroup(Long.toString(gid)));
        }
        return capability.setMount(mount).build();
    }

    private Mode accessMode() {
        boolean tellsWritersApart = driver.has(NodeServiceCapability.Type.SINGLE_NODE_MULTI_WRITER);
        return switch (use.volume().accessModes().stream().findFirst().orElse("")) {
            case "ReadOnlyMany" -> Mode.MULTI_NODE_READER_ONLY;
            case "ReadWriteMany" -> Mode.MULTI_NODE_MULTI_WRITER;
            case "ReadWriteOncePod" -> tellsWritersApart ? Mode.SINGLE_NODE_SINGLE_WRITER : Mode.SINGLE_NODE_WRITER;
            default -> tellsWritersApart ? Mode.SINGLE_NODE_MULTI_WRITER : Mode.SINGLE_NODE_WRITER;
        };
    }

    /** The group that cglet has to give the files to, where the driver does not. */
    Optional<FsGroup> group(CsiDriverSpec.FsGroupPolicy policy) {
        OptionalLong gid = use.pod().spec().securityContext().fsGroup();
        boolean applies = switch (policy) {
            case FILE -> true;
            case NONE -> false;
            case READ_WRITE_ONCE_WITH_FS_TYPE ->
                !use.volume().fsType().isEmpty()
                        && use.volume().accessModes().stream().anyMatch(it -> it.startsWith("ReadWriteOnce"));
        };
        return gid.isPresent()
                        && applies
                        && !use.block()
                        && !use.readOnly()
                        && !driver.has(NodeServiceCapability.Type.VOLUME_MOUNT_GROUP)
                ? Optional.of(new FsGroup((int) gid.getAsLong()))
                : Optional.empty();
    }
}
