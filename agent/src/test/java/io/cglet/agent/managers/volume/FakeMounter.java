package io.cglet.agent.managers.volume;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.Folders;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.mounts.Mounter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;

/** A tmpfs loses its files when it is unmounted. Mounts of other kinds are described in {@code mounts}. */
record FakeMounter(Set<Path> mounted, List<String> mounts) implements Mounter {
    @Override
    public void tmpfs(Path point, Limit bytes) throws IOException {
        assertThat(Folders.list(point)).as("written before the mount").isEmpty();
        mounted.add(point);
    }

    @Override
    public void resizeTmpfs(Path point, Limit bytes) {}

    @Override
    public void bind(Path source, Path target) {
        throw new AssertionError(target);
    }

    @Override
    public void hugetlbfs(Path point, Bytes page) {
        mounts.add("hugetlbfs " + page.value());
        mounted.add(point);
    }

    @Override
    public void mount(String source, Path point, String type, List<String> options) {
        mounts.add(source + " " + options);
        mounted.add(point);
    }

    @Override
    public void formatIfBlank(Path device, String type, Progress progress) {
        throw new AssertionError(device);
    }

    @Override
    public boolean isMounted(Path path) {
        return mounted.contains(path);
    }

    @Override
    public void unmountAll(Path path) throws IOException {
        for (Path point : List.copyOf(mounted)) {
            if (point.startsWith(path) && mounted.remove(point)) {
                Folders.remove(point);
                Files.createDirectory(point);
            }
        }
    }

    @Override
    public boolean hasMountWithin(Path path) {
        return mounted.stream().anyMatch(point -> point.startsWith(path));
    }
}
