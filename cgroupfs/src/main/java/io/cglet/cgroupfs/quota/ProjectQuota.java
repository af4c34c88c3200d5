package io.cglet.cgroupfs.quota;

import io.cglet.cgroupfs.Bytes;

/**
 * What a file system knows of one project.
 *
 * @param hardLimit zero for none
 * @param isTaken whether any file is in the project, or it has a limit of any kind
 */
public record ProjectQuota(Bytes used, Bytes hardLimit, boolean isTaken) {
    public static final ProjectQuota UNUSED = new ProjectQuota(Bytes.ZERO, Bytes.ZERO, false);

    private static final long LARGEST_BLOCK_BYTES = 64 * 1024;

    /** A file system rounds a limit up to whole blocks. */
    public boolean isLimitedTo(Bytes size) {
        long above = hardLimit.value() - size.value();
        return above >= 0 && above < LARGEST_BLOCK_BYTES;
    }
}
