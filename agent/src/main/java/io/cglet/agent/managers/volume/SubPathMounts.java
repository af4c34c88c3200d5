package io.cglet.agent.managers.volume;

import io.cglet.agent.base.Folders;
import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.mounts.Mounter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * The bind mounts through which one pod's containers get their subPaths. A started container has mounts of its own, and
 * these must go then: left in the state folder, they would let its removal reach a hostPath.
 */
public record SubPathMounts(Path podFolder, Mounter mounter) {
    private Path folder() {
        return podFolder.resolve("subpaths");
    }

    /** A place that shows this part of a volume, and that no container can redirect. It lasts until {@link #release}. */
    Path expose(Path volume, String subPath, String container, int index) throws IOException {
        Path target = Files.createDirectories(folder().resolve(container)).resolve(Integer.toString(index));
        try (Descriptor source = SubPaths.open(volume, subPath)) {
            mounter.bind(
                    source.asPath(),
                    Files.isDirectory(source.asPath()) ? Files.createDirectory(target) : Files.createFile(target));
        }
        return target;
    }

    void release(String container) throws IOException {
        remove(folder().resolve(container));
    }

    void releaseAll() throws IOException {
        remove(folder());
    }

    private void remove(Path path) throws IOException {
        mounter.unmountAll(path);
        Folders.remove(path);
    }
}
