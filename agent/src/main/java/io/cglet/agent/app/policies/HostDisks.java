package io.cglet.agent.app.policies;

import io.cglet.agent.policy.resources.DiskResolver;
import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.machine.BlockDevices;
import java.io.IOException;
import java.nio.file.Path;

/** Finds the disk of a path of the machine's, for an agent that may see the machine's files below a folder. */
record HostDisks(Path root) implements DiskResolver {
    @Override
    public BlockDevice diskOf(Path path) throws IOException {
        return BlockDevices.diskOf(
                root.getNameCount() == 0
                        ? path
                        : Path.of(root.toString(), path.normalize().toString()));
    }
}
