package io.cglet.cgroupfs.stats;

import java.util.List;

/** Where the text comes from. A file that is missing, was removed while open, or may not be read is empty text. */
interface Source {
    /** Without white space at its ends. */
    String read(String file);

    boolean exists(String file);

    List<String> directories(String directory);
}
