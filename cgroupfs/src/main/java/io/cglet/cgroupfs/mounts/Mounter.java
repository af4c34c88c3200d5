package io.cglet.cgroupfs.mounts;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.Limit;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** Mounts and unmounts in this process's mount namespace. */
public interface Mounter {
    /** Without a size it gets the kernel's default of half the memory. It is kept out of swap where the kernel can. */
    void tmpfs(Path folder, Limit bytes) throws IOException;

    /** Fails if the files take more already. */
    void resizeTmpfs(Path folder, Limit bytes) throws IOException;

    /** With the mounts below the source. */
    void bind(Path source, Path target) throws IOException;

    /** Its files take huge pages of this size. */
    void hugetlbfs(Path folder, Bytes page) throws IOException;

    /** As mount(8) would, with any of its options. */
    void mount(Path source, Path folder, String type, List<String> options) throws IOException;

    /** Leaves alone a block device that has a file system, a partition table or any other signature. */
    void formatIfBlank(Path device, String type) throws IOException;

    boolean isMounted(Path path) throws IOException;

    /** Detaches whatever is mounted on this path or below it. */
    void unmountAll(Path path) throws IOException;
}
