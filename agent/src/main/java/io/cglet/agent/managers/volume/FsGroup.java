package io.cglet.agent.managers.volume;

import io.cglet.agent.base.Modes;
import io.cglet.cgroupfs.files.FileTree;
import io.cglet.cgroupfs.files.OpenFile;
import io.cglet.cgroupfs.linux.Errno;
import io.cglet.cgroupfs.linux.KernelException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Lets a pod's fsGroup read and write a volume, with the kubelet's modes. */
record FsGroup(int gid) {
    private static final int FILE_BITS = 0660;
    private static final int FOLDER_BITS = 0770 | Modes.SETGID;

    /** The top is changed last, so a change that was cut short does not count. */
    boolean hasTopOf(Path volume) throws IOException {
        return Files.getAttribute(volume, "unix:gid").equals(gid) && (Modes.of(volume) & FOLDER_BITS) == FOLDER_BITS;
    }

    void give(Path volume) throws IOException {
        FileTree.walk(volume, this::give);
    }

    private void give(OpenFile file) throws KernelException {
        int mode = file.mode() | (file.isFolder() ? FOLDER_BITS : FILE_BITS);
        try {
            if (file.group() != gid) {
                file.setGroup(gid);
            }
            // A change of group clears setuid and setgid.
            if (!file.isSymbolicLink() && (file.group() != gid || file.mode() != mode)) {
                file.setMode(mode);
            }
        } catch (KernelException e) {
            // As with the kubelet, an immutable file or a file system without owners keeps no pod from starting.
            if (e.errno() != Errno.EPERM && e.errno() != Errno.EROFS && e.errno() != Errno.EOPNOTSUPP) {
                throw e;
            }
        }
    }
}
