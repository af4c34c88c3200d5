package io.cglet.cgroupfs.stats;

import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.kernel.Subfolders;
import io.cglet.cgroupfs.machine.BlockDevices;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/** Real files, through java.io: no native library has to load, and a name in any encoding is no error. */
final class DiskSource implements Source {
    private static final int USUAL_BYTES = 2048;

    private final String root;

    DiskSource(Path root) {
        this.root = root.getNameCount() == 0 ? "" : root.toString();
    }

    @Override
    public String readExactly(String name) {
        File file = new File(root.concat(name));
        try {
            return text(file);
        } catch (IOException first) {
            // The cgroup may have been removed and made again, as a container's is when it restarts.
            try {
                return file.canRead() ? text(file) : "";
            } catch (IOException second) {
                // EOPNOTSUPP: pressure is switched off, or the cgroup is threaded and so has no processes.
                if (!file.canRead()
                        || name.contains("pressure")
                        || name.endsWith("cgroup.procs")
                        || name.startsWith("/proc/")) {
                    return "";
                }
                throw new UncheckedIOException(
                        new IOException("cannot read " + file + ": " + second.getMessage(), second));
            }
        }
    }

    private static String text(File file) throws IOException {
        try (InputStream in = new FileInputStream(file)) {
            byte[] buffer = new byte[USUAL_BYTES];
            int length = in.readNBytes(buffer, 0, buffer.length);
            while (length == buffer.length) {
                buffer = Arrays.copyOf(buffer, 2 * length);
                length += in.readNBytes(buffer, length, length);
            }
            return new String(buffer, 0, length, StandardCharsets.UTF_8);
        }
    }

    @Override
    public boolean exists(String file) {
        return new File(root.concat(file)).exists();
    }

    @Override
    public List<String> entries(String directory) {
        String[] names = new File(root.concat(directory)).list();
        return names == null ? List.of() : List.of(names);
    }

    @Override
    public Optional<BlockDevice> diskOf(String name) {
        File file = new File(root.concat(name));
        while (file != null && !file.exists()) {
            file = file.getParentFile(); // it may have been deleted while in use
        }
        try {
            return file == null ? Optional.empty() : Optional.of(BlockDevices.diskOf(file.toPath()));
        } catch (IOException | InvalidPathException onNoSingleDisk) {
            return Optional.empty();
        }
    }

    @Override
    public List<String> directories(String directory) {
        try {
            return Subfolders.of(new File(root.concat(directory)));
        } catch (IOException | InvalidPathException gone) {
            return List.of();
        }
    }
}
