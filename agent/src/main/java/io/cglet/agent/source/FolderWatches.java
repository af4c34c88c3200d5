package io.cglet.agent.source;

import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.Moment;
import io.cglet.cgroupfs.watch.FileChange;
import io.cglet.cgroupfs.watch.Watch;
import io.cglet.cgroupfs.watch.Watcher;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Keeps inotify on every folder in which a change could alter what a followed path holds. */
final class FolderWatches implements AutoCloseable {
    /** A writer that never closes its file holds it back for no longer than this. */
    private static final Duration WRITER_PATIENCE = Duration.ofSeconds(5);

    /** Stands for every name in a folder. */
    private static final String ANY = "/";

    private final Watcher watcher;
    private final Clock clock;
    private final Runnable changed;
    private final Map<Path, Watch> watches = new HashMap<>();
    private final Map<Path, Moment> lastWrites = new HashMap<>();
    private final Set<Path> closed = new HashSet<>();
    private Map<Path, Set<String>> interests = Map.of();

    FolderWatches(Watcher watcher, Clock clock, Runnable changed) {
        this.watcher = watcher;
        this.clock = clock;
        this.changed = changed;
    }

    /** Watches each root, its entry in its parent, and where links lead. Says whether any watch is new. */
    boolean follow(List<Path> roots, Collection<ManifestFile> files) {
        Map<Path, Set<String>> wanted = new HashMap<>();
        for (Path root : roots) {
            if (Files.isDirectory(root)) {
                wanted.computeIfAbsent(FileActivity.realPath(root), folder -> new HashSet<>())
                        .add(ANY);
            }
            // A link may lead through others beside it, as those of a ConfigMap volume do.
            wantEntry(wanted, root.toAbsolutePath(), Files.isSymbolicLink(root));
        }
        files.stream()
                .map(ManifestFile::path)
                .filter(Files::isSymbolicLink)
                .forEach(link -> wantEntry(wanted, FileActivity.realPath(link), false));
        return watch(wanted);
    }

    private static void wantEntry(Map<Path, Set<String>> wanted, Path entry, boolean withNeighbours) {
        Path parent = entry.getParent();
        if (parent != null) {
            wanted.computeIfAbsent(FileActivity.realPath(parent), folder -> new HashSet<>())
                    .add(withNeighbours ? ANY : String.valueOf(entry.getFileName()));
        }
    }

    private synchronized boolean watch(Map<Path, Set<String>> wanted) {
        interests = wanted;
        watches.forEach((folder, watch) -> {
            if (!wanted.containsKey(folder)) {
                watch.close();
            }
        });
        watches.keySet().retainAll(wanted.keySet());
        int before = watches.size();
        for (Path folder : wanted.keySet()) {
            try {
                if (!watches.containsKey(folder)) {
                    watches.put(folder, watcher.onChange(folder, change -> notice(folder, change)));
                }
            } catch (KernelException e) {
                // Missing, unreadable or past the limit on watches: the periodic scan covers it, and tries again.
            }
        }
        return watches.size() > before;
    }

    private synchronized void notice(Path folder, FileChange change) {
        Set<String> names = interests.getOrDefault(folder, Set.of());
        if (!change.name().isEmpty() && !names.contains(ANY) && !names.contains(change.name())) {
            return;
        }
        Path file = folder.resolve(change.name());
        switch (change.kind()) {
            case MODIFIED -> {
                lastWrites.put(file, clock.now());
                return;
            }
            case CLOSED_AFTER_WRITE, MOVED_IN, REMOVED -> {
                lastWrites.remove(file);
                closed.add(file);
            }
            case GONE -> watches.remove(folder);
            case CREATED, ATTRIBUTES, OVERFLOW -> {}
        }
        changed.run();
    }

    synchronized FileActivity takeActivity() {
        Moment patienceEnds = clock.now().plus(WRITER_PATIENCE.negated());
        lastWrites.values().removeIf(at -> at.isBefore(patienceEnds));
        FileActivity activity = new FileActivity(Set.copyOf(lastWrites.keySet()), Set.copyOf(closed));
        closed.clear();
        return activity;
    }

    @Override
    public synchronized void close() {
        watches.values().forEach(Watch::close);
        watches.clear();
    }
}
