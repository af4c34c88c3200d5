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
    void mount(String source, Path folder, String type, List<String> options) throws IOException;

    /**
     * Formats a block device that holds only zeros, which takes reading all of it. One that has a file system, a partition table
     * or any other signature is left alone, and one with other data is a failure.
     *
     * @param progress is called now and then while a large device is read, and may end the work by failing
     */
    void formatIfBlank(Path device, String type, Progress progress) throws IOException;

    /** Hears how much of a device has been read. */
    interface Progress {
        void read(Bytes done, Bytes total) throws IOException;
    }

    /** Neither this nor the next asks the mounted file system, whose server may have gone. */
    boolean isMounted(Path path) throws IOException;

    /** On this path or below it. */
    default boolean hasMountWithin(Path path) throws IOException {
        return isMounted(path);
    }

    /** Whether the file system on this block device is mounted for writing. */
    default boolean isMountedWritable(Path device) throws IOException {
        return false;
    }

    /** Detaches whatever is mounted on this path or below it. */
    void unmountAll(Path path) throws IOException;
}
