package io.cglet.cgroupfs.quota;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.files.FileTree;
import io.cglet.cgroupfs.files.OpenFile;
import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/** A folder under the real kernel's project quotas. */
record LinuxQuotaFolder(Path path) implements QuotaFolder {
    static Optional<QuotaFolder> find(Path path) throws KernelException {
        return Quotactl.state(path).accounts() ? Optional.of(new LinuxQuotaFolder(path)) : Optional.empty();
    }

    @Override
    public Enforcement enforcement() throws IOException {
        if (!Quotactl.state(path).enforces()) {
            return Enforcement.NONE;
        }
        return Files.getFileStore(path).type().equals("xfs") ? Enforcement.ALL : Enforcement.EXCEPT_CAP_SYS_RESOURCE;
    }

    @Override
    public Membership membership() throws KernelException {
        try (Descriptor folder = Descriptor.openForReading(path)) {
            return FileAttributes.of(folder).membership();
        }
    }

    /** From the top down, so that a file which is created meanwhile either inherits the project or is still to be listed. */
    @Override
    public void join(int project) throws IOException {
        FileTree.walkDown(path.toRealPath(), file -> {
            // The call needs an open file, and to open a device or a FIFO has effects of its own.
            if (file.isFolder() || file.isRegularFile()) {
                join(file, project);
            }
        });
    }

    private static void join(OpenFile file, int project) throws KernelException {
        try (Descriptor open = file.openForReading()) {
            FileAttributes attributes = FileAttributes.of(open);
            int present = attributes.membership().project();
            if (present == NO_PROJECT || present == project) {
                attributes.set(new Membership(project, file.isFolder()));
            }
        } catch (KernelException e) {
            e.rethrowUnless(Errno.EPERM); // an immutable file, which cannot grow either
        }
    }

    @Override
    public ProjectQuota quotaOf(int project) throws KernelException {
        return Quotactl.quota(path, project);
    }

    @Override
    public void setHardLimit(int project, Bytes limit) throws KernelException {
        Quotactl.setHardLimit(path, project, limit);
    }
}
