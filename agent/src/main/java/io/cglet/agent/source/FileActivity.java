package io.cglet.agent.source;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Set;

/**
 * Which files writers have open, and which they have closed since the last scan, by real path.
 *
 * @param only the entries of followed folders that have changed, if nothing else has; as paths within those given
 */
record FileActivity(Set<Path> open, Set<Path> closed, Optional<Set<Path>> only) {
    static final FileActivity NONE = new FileActivity(Set.of(), Set.of(), Optional.empty());

    boolean isBeingWritten(Path file) {
        return !open.isEmpty() && open.contains(realPath(file));
    }

    boolean wasWritten(Path file) {
        return !closed.isEmpty() && closed.contains(realPath(file));
    }

    static Path realPath(Path path) {
        try {
            return path.toRealPath();
        } catch (IOException e) {
            return path.toAbsolutePath().normalize();
        }
    }
}
