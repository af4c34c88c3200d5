package io.cglet.agent.source.file;

import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.Moment;
import io.cglet.cgroupfs.watch.FileChange;
import io.cglet.cgroupfs.watch.Watch;
import io.cglet.cgroupfs.watch.Watcher;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Keeps inotify on every folder in which a change could alter what a followed path holds. */
final class FolderWatches implements AutoCloseable {
    /** Stands for every name in a folder. */
    private static final String ANY = "/";

    /** Those on which every change passes through this kernel. */
    private static final Set<String> LOCAL_FILE_SYSTEMS =
            Set.of("ext2", "ext3", "ext4", "xfs", "btrfs", "f2fs", "zfs", "tmpfs");

    private final Watcher watcher;
    private final Clock clock;
    private final Runnable changed;
    private final Map<Path, Watch> watches = new HashMap<>();
    private final Map<Path, Moment> lastWrites = new HashMap<>();
    private final Map<Path, FileActivity.Write> writes = new HashMap<>();
    private final Map<Path, Object> watchedInodes = new HashMap<>();
    private final Set<Path> local = new HashSet<>();
    private Map<Path, Set<String>> interests = Map.of();

    /** The followed folders by real path, unless a change of one entry could alter what another holds. */
    private Map<Path, Path> plainFolders = Map.of();

    private Optional<Set<Path>> only = Optional.empty();

    FolderWatches(Watcher watcher, Clock clock, Runnable changed) {
        this.watcher = watcher;
        this.clock = clock;
        this.changed = changed;
    }

    /** Watches each root, its entry in its parent, and where links lead. Says whether any watch is new. */
    boolean follow(List<Path> roots, Collection<ManifestFile> files) {
        Map<Path, Set<String>> wanted = new HashMap<>();
        Map<Path, Path> folders = new HashMap<>();
        for (Path root : roots) {
            if (Files.isDirectory(root)) {
                Path real = FileActivity.realPath(root);
                folders.put(real, root);
                wanted.computeIfAbsent(real, folder -> new HashSet<>()).add(ANY);
            }
            // A link may lead through others beside it, as those of a ConfigMap volume do.
            wantEntry(wanted, root.toAbsolutePath(), Files.isSymbolicLink(root));
        }
        List<Path> links = files.stream()
                .map(ManifestFile::path)
                .filter(Files::isSymbolicLink)
                .toList();
        links.forEach(link -> wantEntry(wanted, FileActivity.realPath(link), false));
        boolean plain = links.isEmpty()
                && folders.size() == roots.size()
                && roots.stream().noneMatch(Files::isSymbolicLink);
        return watch(wanted, plain ? folders : Map.of());
    }

    private static void wantEntry(Map<Path, Set<String>> wanted, Path entry, boolean withNeighbours) {
        Path parent = entry.getParent();
        if (parent != null) {
            wanted.computeIfAbsent(FileActivity.realPath(parent), folder -> new HashSet<>())
                    .add(withNeighbours ? ANY : String.valueOf(entry.getFileName()));
        }
    }

    private synchronized boolean watch(Map<Path, Set<String>> wanted, Map<Path, Path> plain) {
        interests = wanted;
        if (!plain.equals(plainFolders)) {
            plainFolders = plain;
            suspectAll();
        }
        for (Path folder : List.copyOf(watches.keySet())) {
            // A watch stays with its inode, and hears nothing of a mount that puts another in its place.
            if (!wanted.containsKey(folder) || !inodeOf(folder).equals(watchedInodes.get(folder))) {
                unwatch(folder);
            }
        }
        int before = watches.size();
        for (Path folder : wanted.keySet()) {
            try {
                if (!watches.containsKey(folder)) {
                    watchedInodes.put(folder, inodeOf(folder));
                    watches.put(folder, watcher.onChange(folder, change -> notice(folder, change)));
                    if (LOCAL_FILE_SYSTEMS.contains(Files.getFileStore(folder).type())) {
                        local.add(folder);
                    }
                }
            } catch (IOException e) {
                // Missing, unreadable or past the limit on watches: the periodic scan covers it, and tries again.
            }
        }
        return watches.size() > before;
    }

    private static Object inodeOf(Path folder) {
        try {
            return Files.readAttributes(folder, "unix:dev,ino");
        } catch (IOException e) {
            return Map.of();
        }
    }

    private void unwatch(Path folder) {
        Optional.ofNullable(watches.remove(folder)).ifPresent(Watch::close);
        watchedInodes.remove(folder);
        local.remove(folder);
    }

    private synchronized void notice(Path folder, FileChange change) {
        Set<String> names = interests.getOrDefault(folder, Set.of());
        if (!change.name().isEmpty() && !names.contains(ANY) && !names.contains(change.name())) {
            return;
        }
        Path file = folder.resolve(change.name());
        Path root = plainFolders.get(folder);
        if (root == null || change.name().isEmpty() || names.contains(change.name())) {
            suspectAll();
        } else {
            only.ifPresent(entries -> entries.add(root.resolve(change.name())));
        }
        switch (change.kind()) {
            case MODIFIED -> {
                writes.remove(file);
                // The first write has the file polled for as long as it stays open.
                if (lastWrites.put(file, clock.now()) != null) {
                    return;
                }
            }
            case CLOSED_AFTER_WRITE -> {
                lastWrites.remove(file);
                // A writer may rename its file before it closes it.
                writes.putIfAbsent(file, FileActivity.Write.CLOSED);
            }
            case MOVED_IN -> {
                lastWrites.remove(file);
                writes.put(file, FileActivity.Write.RENAMED);
            }
            case REMOVED -> {
                lastWrites.remove(file);
                writes.remove(file);
            }
            case GONE -> unwatch(folder);
            case CREATED, ATTRIBUTES, OVERFLOW -> {}
        }
        changed.run();
    }

    /** Makes the next scan one of everything. */
    synchronized void suspectAll() {
        only = Optional.empty();
    }

    /** Whether a folder has no watch or is not on a local disk, or a writer has yet to close its file. */
    synchronized boolean mayMissChanges() {
        return !local.containsAll(interests.keySet()) || !lastWrites.isEmpty();
    }

    synchronized FileActivity takeActivity() {
        Moment staleBefore = clock.now().plus(PendingChange.Kind.OPEN.beforeRemoving.negated());
        lastWrites.values().removeIf(at -> at.isBefore(staleBefore));
        lastWrites.keySet().forEach(file -> writes.put(file, FileActivity.Write.OPEN));
        FileActivity activity = new FileActivity(Map.copyOf(writes), only);
        only = Optional.of(new HashSet<>());
        writes.clear();
        return activity;
    }

    @Override
    public synchronized void close() {
        watches.values().forEach(Watch::close);
        watches.clear();
    }
}
