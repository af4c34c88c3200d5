package io.cglet.cgroupfs.stats;

import java.util.List;

/** Where the text comes from. A file that is missing, was removed while open, or may not be read is empty text. */
interface Source {
    String readExactly(String file);

    /** Without white space at its ends. */
    default String read(String file) {
        return readExactly(file).trim();
    }

    boolean exists(String file);

    List<String> directories(String directory);
}
