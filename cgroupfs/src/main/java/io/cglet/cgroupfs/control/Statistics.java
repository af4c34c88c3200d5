package io.cglet.cgroupfs.control;

/** The text of a statistics file. A key that this kernel does not report counts as zero. */
record Statistics(String text) {

    /** From lines of {@code KEY NUMBER}. */
    long get(String key) {
        for (String line : text.split("\n", -1)) {
            if (line.startsWith(key + " ")) {
                return Long.parseLong(line.substring(key.length() + 1));
            }
        }
        return 0;
    }

    /** Adds up the numbers after a label, over lines such as {@code 8:0 rbytes=1 wbytes=2} or {@code 8:0 Read 1}. */
    long sumOverDisks(String label) {
        long sum = 0;
        String[] words = text.split("[ =\n]+", -1);
        for (int i = 0; i + 1 < words.length; i++) {
            if (words[i].equals(label)) {
                sum += Long.parseLong(words[i + 1]);
            }
        }
        return sum;
    }
}
