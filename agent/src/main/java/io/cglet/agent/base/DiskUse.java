package io.cglet.agent.base;

import io.cglet.cgroupfs.files.FileTree;
import io.cglet.cgroupfs.files.OpenFile;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collection;
import java.util.HashSet;
import java.util.Set;

/** The blocks and inodes that some files take. */
public record DiskUse(long bytes, long inodes) {
    public static final DiskUse NONE = new DiskUse(0, 0);

    /** Of a file or a whole tree, without what is mounted below it. A file with several names counts once. Blocks. */
    public static DiskUse of(Path top) throws IOException {
        Set<OpenFile.Id> linked = new HashSet<>();
        DiskUse[] total = {NONE};
        FileTree.walk(top, file -> {
            if (!file.hasOtherNames() || linked.add(file.id())) {
                total[0] = total[0].plus(new DiskUse(file.diskBytes(), 1));
            }
        });
        return total[0];
    }

    public static DiskUse sum(Collection<DiskUse> parts) {
        return parts.stream().reduce(NONE, DiskUse::plus);
    }

    public DiskUse plus(DiskUse other) {
        return new DiskUse(bytes + other.bytes, inodes + other.inodes);
    }
}
