package io.cglet.agent.source.file;

import io.cglet.cgroupfs.linux.Inode;
import java.util.List;

/**
 * Where an input file was last seen, which tells its deletion from an unmounted disk or a folder that was made anew.
 *
 * @param realFolder the folder that lists it, with links resolved
 * @param mountPoints all that lie on the way to that folder or, for a link, to its target
 * @param inMemory whether the file is on tmpfs or ramfs
 */
public record Location(String realFolder, Inode folder, List<String> mountPoints, boolean inMemory) {
    public Location inFolder(String otherRealFolder) {
        return new Location(otherRealFolder, folder, mountPoints, inMemory);
    }
}
