package io.cglet.agent.policy.resources;

import io.cglet.cgroupfs.BlockDevice;
import java.io.IOException;
import java.nio.file.Path;

/** Finds the whole disk that a device or path stands for. */
@FunctionalInterface
public interface DiskResolver {
    /**
     * Looks up one path.
     *
     * @throws IOException with a message for the user, if there is no such disk
     */
    BlockDevice diskOf(Path path) throws IOException;
}
