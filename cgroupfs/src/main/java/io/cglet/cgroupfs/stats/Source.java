package io.cglet.cgroupfs.stats;

import io.cglet.cgroupfs.BlockDevice;
import java.util.List;
import java.util.Optional;

/** Where the text comes from. A file that is missing, was removed while open, or may not be read is empty text. */
interface Source {
    String readExactly(String file);

    /** Without white space at its ends. */
    default String read(String file) {
        return readExactly(file).trim();
    }

    boolean exists(String file);

    List<String> directories(String directory);

    /** Files and links too, where there are any. */
    default List<String> entries(String directory) {
        return directories(directory);
    }

    /** The whole disk that holds a file, or that a device node stands for. */
    default Optional<BlockDevice> diskOf(String file) {
        return Optional.empty();
    }
}
