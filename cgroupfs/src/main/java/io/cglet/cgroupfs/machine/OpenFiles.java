package io.cglet.cgroupfs.machine;

import java.io.IOException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;

/** The files that processes have open for writing. */
public final class OpenFiles {
    /** A server's sockets can be many more, and files that it has had for long come first. */
    private static final int MOST_DESCRIPTORS = 2000;

    private OpenFiles() {}

    /** The sizes of those on the same file system as the folder, by inode. */
    public static Map<Object, Long> sizes(Collection<Integer> pids, Path folder) throws IOException {
        Object device = Files.getAttribute(folder, "unix:dev");
        Map<Object, Long> sizes = new HashMap<>();
        for (int pid : pids) {
            try (DirectoryStream<Path> links = Files.newDirectoryStream(Path.of("/proc/" + pid + "/fd"))) {
                int left = MOST_DESCRIPTORS;
                for (Path link : links) {
                    if (left-- == 0) {
                        break;
                    }
                    add(link, device, sizes);
                }
            } catch (IOException | DirectoryIteratorException endedOrAnotherUsers) {
                // It has no files that can be seen.
            }
        }
        return sizes;
    }

    private static void add(Path link, Object device, Map<Object, Long> sizes) {
        try {
            // The link's own mode is that of the descriptor.
            if (Files.getPosixFilePermissions(link, LinkOption.NOFOLLOW_LINKS)
                    .contains(PosixFilePermission.OWNER_WRITE)) {
                Map<String, Object> file = Files.readAttributes(link, "unix:dev,ino,size,isRegularFile");
                if (device.equals(file.get("dev")) && Boolean.TRUE.equals(file.get("isRegularFile"))) {
                    sizes.put(file.getOrDefault("ino", link), (Long) file.getOrDefault("size", 0L));
                }
            }
        } catch (IOException closed) {
            // It is no longer open.
        }
    }
}
