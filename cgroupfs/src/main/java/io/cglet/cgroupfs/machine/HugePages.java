package io.cglet.cgroupfs.machine;

import io.cglet.cgroupfs.Bytes;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;

/** The machine's pools of huge pages. */
public final class HugePages {
    private HugePages() {}

    /** The memory that is set aside, by page size. A size without any is left out. */
    public static Map<Bytes, Bytes> detect() throws IOException {
        return new HardwareFiles(Path.of("/")).hugePages();
    }
}
