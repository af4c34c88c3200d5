package io.cglet.agent.managers.volume;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import io.cglet.agent.base.Digests;
import io.cglet.agent.base.StateWarnings;
import io.cglet.agent.base.plugin.RootDir;
import io.cglet.agent.model.api.CsiVolume;
import io.cglet.cgroupfs.mounts.Mounter;
import java.io.IOException;
import java.nio.file.DirectoryNotEmptyException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;

/** Where volumes are staged and published. Drivers take these paths apart, so they are the kubelet's. Calls block. */
record CsiFolders(RootDir root, Mounter mounter, String nodeName, StateWarnings warnings) {
    private static final String FACTS = "vol_data.json";

    private Path plugin() {
        return root.plugins().resolve("kubernetes.io/csi");
    }

    Path stagingPath(CsiUse use) {
        return use.block()
                ? plugin().resolve("volumeDevices/staging").resolve(use.volume().name())
                : plugin().resolve(use.driver())
                        .resolve(Digests.sha256(use.handle()))
                        .resolve("globalmount");
    }

    Path targetPath(CsiUse use) {
        return use.block()
                ? plugin().resolve("volumeDevices/publish")
                        .resolve(use.volume().name())
                        .resolve(use.podUid())
                : root.pods()
                        .resolve(use.podUid())
                        .resolve("volumes/kubernetes.io~csi")
                        .resolve(use.volume().name())
                        .resolve("mount");
    }

    void makeStaging(CsiUse use, Path path) throws IOException {
        if (!mounter.isMounted(path)) {
            make(path);
        }
        writeFacts(use, path);
    }

    /** The driver makes the path itself. */
    void makeTarget(CsiUse use, Path path) throws IOException {
        make(parentOf(path));
        writeFacts(use, path);
    }

    /** Under a lock, since another volume may be removing the folders above, which are still empty. */
    private static void make(Path folder) throws IOException {
        synchronized (CsiFolders.class) {
            Files.createDirectories(
                    folder, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwxr-x---")));
        }
    }

    /** Some drivers read this file of the kubelet's. cglet does not. */
    private void writeFacts(CsiUse use, Path path) throws IOException {
        if (!use.block()) {
            Files.writeString(
                    path.resolveSibling(FACTS),
                    JsonNodeFactory.instance
                            .objectNode()
                            .put("specVolID", use.volume().name())
                            .put("volumeHandle", use.handle())
                            .put("driverName", use.driver())
                            .put("nodeName", nodeName)
                            .put("attachmentID", CsiVolume.attachmentName(use.driver(), use.handle(), nodeName))
                            .put("volumeLifecycleMode", use.lifecycleMode())
                            .toString());
        }
    }

    /** For a path that the driver has let go of. No tree is removed here, since files in it may be all that there is of a volume. */
    void remove(Path path) throws IOException {
        if (mounter.hasMountWithin(path)) {
            throw new IOException("the driver has left " + path + " mounted, or a folder in it");
        }
        try {
            Files.deleteIfExists(path);
        } catch (DirectoryNotEmptyException e) {
            warnings.warn(
                    "a CSI driver has left files in " + path + ", which is not mounted; remove them if they may go");
        }
        Files.deleteIfExists(path.resolveSibling(FACTS));
        synchronized (CsiFolders.class) {
            Path folder = parentOf(path);
            while (isBelow(folder, root.pods()) || isBelow(folder, plugin())) {
                try {
                    Files.deleteIfExists(folder);
                } catch (FileSystemException stillUsed) {
                    return;
                }
                folder = parentOf(folder);
            }
        }
    }

    private static boolean isBelow(Path path, Path top) {
        return path.startsWith(top) && !path.equals(top);
    }

    private static Path parentOf(Path path) {
        return path.resolve("..").normalize();
    }
}
