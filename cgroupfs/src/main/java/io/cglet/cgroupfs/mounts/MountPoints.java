package io.cglet.cgroupfs.mounts;

import java.io.IOException;
import java.util.Map;
import java.util.stream.Collectors;

/** Where something is mounted. Device numbers would miss a bind mount within one file system. */
public final class MountPoints {
    private MountPoints() {}

    /** The type of file system at each, by real path, in this process's mount namespace. */
    public static Map<String, String> types() throws IOException {
        return Mount.ofThisProcess().stream()
                .collect(Collectors.toMap(Mount::point, Mount::type, (covered, later) -> later));
    }
}
