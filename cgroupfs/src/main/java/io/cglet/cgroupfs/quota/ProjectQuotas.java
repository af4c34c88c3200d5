package io.cglet.cgroupfs.quota;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;

/** The way to project quotas, which limit what a tree of files may take, whoever owns them. */
public interface ProjectQuotas {
    /** For an agent that may not use them. */
    ProjectQuotas NONE = folder -> Optional.empty();

    /** Needs root. Loads native code at its first use. */
    ProjectQuotas KERNEL = LinuxQuotaFolder::find;

    /** Empty unless the folder's file system counts what projects use. */
    Optional<QuotaFolder> find(Path folder) throws IOException;
}
