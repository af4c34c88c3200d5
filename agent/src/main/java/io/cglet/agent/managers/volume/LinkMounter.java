package io.cglet.agent.managers.volume;

import io.cglet.agent.base.Folders;
import io.cglet.agent.base.StateDir;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.mounts.Mounter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * For an agent that mounts nothing on the machine, since it is not root or only simulates. A link stands in for each
 * mount, and a folder in the agent's own on tmpfs for each tmpfs. Such a folder has no size of its own.
 */
public record LinkMounter(StateDir stateDir) implements Mounter {
    private static final String FOLDER = "volumes";

    @Override
    public void tmpfs(Path folder, Limit bytes) throws IOException {
        link(folder, Files.createDirectories(inMemory(stateDir.runtimeDir().create(), folder)));
    }

    @Override
    public void resizeTmpfs(Path folder, Limit bytes) {}

    @Override
    public void bind(Path source, Path target) throws IOException {
        link(target, source.toRealPath());
    }

    /** Only a simulation gets here, since an agent that is not root refuses the volume. */
    @Override
    public void hugetlbfs(Path folder, Bytes page) throws IOException {
        tmpfs(folder, Limit.UNLIMITED);
    }

    @Override
    public void mount(String source, Path folder, String type, List<String> options) throws IOException {
        throw new IOException("only an agent that is root, and does not simulate, can mount " + source);
    }

    @Override
    public void formatIfBlank(Path device, String type, Progress progress) throws IOException {
        throw new IOException("only an agent that is root, and does not simulate, can use the device " + device);
    }

    private static void link(Path point, Path content) throws IOException {
        Folders.remove(point);
        Files.createSymbolicLink(point, content);
    }

    @Override
    public boolean isMounted(Path path) {
        return Files.isSymbolicLink(path) && Files.exists(path);
    }

    /** The links stay, as mount points do. None is followed, so one that a pod has made leads the removal nowhere. */
    @Override
    public void unmountAll(Path path) throws IOException {
        Optional<Path> runtimeDir = stateDir.runtimeDir().find();
        if (runtimeDir.isPresent() && Files.exists(inMemory(runtimeDir.get(), path))) {
            Path content = inMemory(runtimeDir.get(), path);
            Folders.remove(content);
            Folders.removeFromShared(content.resolve("..").normalize(), List.of());
        }
    }

    private Path inMemory(Path runtimeDir, Path path) {
        return runtimeDir.resolve(FOLDER).resolve(stateDir.sandboxes().relativize(path));
    }
}
