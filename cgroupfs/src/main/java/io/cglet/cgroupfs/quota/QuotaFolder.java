package io.cglet.cgroupfs.quota;

import io.cglet.cgroupfs.Bytes;
import java.io.IOException;

/** A folder on a file system that counts what projects use. Project ids are those of that file system. Calls block. */
public interface QuotaFolder {
    /** The id of the files that are in no project. */
    int NO_PROJECT = 0;

    /** A folder's project, and whether what is created in the folder joins it. */
    record Membership(int project, boolean isInherited) {}

    Enforcement enforcement() throws IOException;

    Membership membership() throws IOException;

    /**
     * Puts the folder in the project before all that it holds, and has new files join too. What is in another project
     * stays there. Symbolic links, special files and immutable files cannot be moved.
     */
    void join(int project) throws IOException;

    ProjectQuota quotaOf(int project) throws IOException;

    /** Zero removes the limit. One below what is used only keeps the files from growing. */
    void setHardLimit(int project, Bytes limit) throws IOException;
}
