package io.cglet.cgroupfs.machine;

import io.cglet.cgroupfs.Bytes;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;

/**
 * The memory of one NUMA node.
 *
 * @param total with the huge pages
 * @param hugePages the memory that is set aside, by page size
 */
public record NumaMemory(Bytes total, Map<Bytes, Bytes> hugePages) {
    /** By node. A kernel without NUMA calls all memory node 0. */
    public static Map<Integer, NumaMemory> detect(Bytes ofMachine) throws IOException {
        return new HardwareFiles(Path.of("/")).numaMemory(ofMachine);
    }
}
