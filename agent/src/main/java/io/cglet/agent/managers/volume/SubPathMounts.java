package io.cglet.agent.managers.volume;

import io.cglet.agent.base.Folders;
import io.cglet.agent.base.InnerPaths;
import io.cglet.agent.base.Modes;
import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.mounts.Mounter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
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
        try (Descriptor source = open(volume, subPath)) {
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

    /**
     * Finds a path inside a volume that a container may be changing meanwhile. Each step is taken from an open descriptor
     * and checked by where the kernel says it led, so no link can lead out, whenever it is swapped in. Folders that are
     * missing are made with the volume's mode. The caller closes the result.
     */
    static Descriptor open(Path volume, String subPath) throws IOException {
        if (!InnerPaths.staysWithin(subPath)) {
            throw new IOException("the subPath \"" + subPath + "\" must be relative, and have no \"..\"");
        }
        Path top = volume.toRealPath();
        int mode = Modes.of(top) & 07777;
        Descriptor place = Descriptor.pin(top);
        for (Path name : Path.of(subPath)) {
            try (Descriptor parent = place) {
                place = step(top, parent.asPath().resolve(name), mode, subPath);
            }
        }
        return place;
    }

    private static Descriptor step(Path top, Path next, int mode, String subPath) throws IOException {
        boolean missing = Files.notExists(next, LinkOption.NOFOLLOW_LINKS);
        if (missing) {
            Files.createDirectory(next);
        }
        Descriptor place = Descriptor.pin(next);
        try {
            if (!Files.readSymbolicLink(place.asPath()).startsWith(top)) {
                throw new IOException("the subPath \"" + subPath + "\" leads out of its volume");
            }
            if (missing) {
                Modes.set(place.asPath(), mode);
            }
            return place;
        } catch (IOException e) {
            place.close();
            throw e;
        }
    }
}
