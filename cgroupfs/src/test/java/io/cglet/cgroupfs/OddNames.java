package io.cglet.cgroupfs;

import java.util.List;
import java.util.Random;

/** Names that a workload can give to itself or to a cgroup, and that look like the text around them. */
public final class OddNames {
    private static final List<String> PIECES = List.of(
            "a",
            " ",
            "\t",
            "\r",
            "\\",
            "\\x41",
            "\\040",
            "(",
            ")",
            ") Z ",
            ":",
            ",",
            ";",
            "-",
            " - ",
            "$1",
            "7",
            "\rSigPnd:",
            "\rUid:\t5",
            "State:",
            ",pid=1");

    private OddNames() {}

    /** Of 1 to 15 characters, as a process's is. */
    public static String next(Random random) {
        StringBuilder name = new StringBuilder();
        for (int pieces = 1 + random.nextInt(4); pieces > 0; pieces--) {
            name.append(PIECES.get(random.nextInt(PIECES.size())));
        }
        return name.substring(0, Math.min(15, name.length()));
    }
}
