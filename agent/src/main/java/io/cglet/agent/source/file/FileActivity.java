package io.cglet.agent.source.file;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * What inotify has told of since the last scan.
 *
 * @param writes by real path. A file is {@code OPEN} in every scan until it is closed
 * @param only the entries of followed folders that have changed, if nothing else has; as paths within those given
 */
record FileActivity(Map<Path, Write> writes, Optional<Set<Path>> only) {
    static final FileActivity NONE = new FileActivity(Map.of(), Optional.empty());

    /** The last thing that was done to a file or folder. */
    enum Write {
        OPEN,
        CLOSED,
        RENAMED
    }

    Optional<Write> of(Path file) {
        return writes.isEmpty() ? Optional.empty() : Optional.ofNullable(writes.get(realPath(file)));
    }

    boolean wasRenamed(Path folder) {
        return of(folder).equals(Optional.of(Write.RENAMED));
    }

    static Path realPath(Path path) {
        try {
            return path.toRealPath();
        } catch (IOException e) {
            return path.toAbsolutePath().normalize();
        }
    }
}
