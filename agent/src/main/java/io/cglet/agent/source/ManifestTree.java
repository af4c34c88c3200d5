package io.cglet.agent.source;

import io.cglet.agent.document.Documents;
import io.cglet.agent.manifest.ManifestFiles;
import io.cglet.agent.manifest.ManifestReader;
import io.cglet.agent.manifest.Manifests;
import io.cglet.agent.state.LastGood;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The files and folders that the agent follows, as of the last scan. */
final class ManifestTree {
    private final List<Path> roots;
    private final Set<Path> folders = new HashSet<>();
    private final ManifestReader reader;
    private final LastGood lastGood;
    private final Consumer<Manifests> reports;
    private final Map<Path, ManifestFile> files = new TreeMap<>();
    private final Set<Path> unreadableFolders = new HashSet<>();

    ManifestTree(List<Path> roots, ManifestReader reader, LastGood lastGood, Consumer<Manifests> reports) {
        this.roots = roots;
        this.reader = reader;
        this.lastGood = lastGood;
        this.reports = reports;
    }

    /** The first scan. A path that is missing now is a mistake to report, where later it would be a removal. */
    void open(Moment now) throws IOException {
        roots.stream().filter(root -> !Files.exists(root)).forEach(root -> folders.add(absolute(root)));
        scan(now, FileActivity.NONE);
        for (Path copied : lastGood.files()) {
            if (isInUnreadableFolder(copied)) {
                track(copied).recallLastGood();
            } else if (copied.isAbsolute() && !files.containsKey(copied)) {
                lastGood.drop(copied);
            }
        }
    }

    /** Whether {@link #scanOnly} will do for these entries of followed folders. */
    boolean arePlain(Set<Path> entries) {
        return unreadableFolders.isEmpty()
                && roots.stream().allMatch(root -> Files.isDirectory(root.resolve(".")))
                && entries.stream().noneMatch(Files::isSymbolicLink);
    }

    /** As {@link #scan}, but for some entries alone, so that one file's change costs no look at the others. */
    Optional<Moment> scanOnly(Set<Path> entries, Moment now, FileActivity activity) {
        List<ManifestFile> seen = new ArrayList<>();
        for (Path given : new TreeSet<>(entries)) {
            ManifestFile known = files.get(absolute(given));
            if (ManifestFiles.isManifestName(given) && Files.isRegularFile(given)) {
                ManifestFile file = track(given);
                refresh(file, now, activity);
                seen.add(file);
            } else if (known != null && known.isRemoved(now)) {
                files.remove(known.path());
            } else if (known != null) {
                seen.add(known);
            }
        }
        return nextToSettle(seen, now);
    }

    /** Returns when to scan again, if something has yet to settle. */
    Optional<Moment> scan(Moment now, FileActivity activity) {
        Set<Path> present = new HashSet<>();
        for (Path root : roots) {
            for (Path given : list(root)) {
                ManifestFile file = track(given);
                if (present.add(file.path())) {
                    refresh(file, now, activity);
                }
            }
        }
        files.values()
                .removeIf(file ->
                        !present.contains(file.path()) && !isInUnreadableFolder(file.path()) && file.isRemoved(now));
        return nextToSettle(files.values(), now);
    }

    private static void refresh(ManifestFile file, Moment now, FileActivity activity) {
        if (!activity.isBeingWritten(file.path())) {
            file.refresh(now, activity.wasWritten(file.path()));
        }
    }

    private static Optional<Moment> nextToSettle(Collection<ManifestFile> some, Moment now) {
        return some.stream()
                .flatMap(file -> file.settlesAt().stream())
                .filter(now::isBefore)
                .reduce(Moment::earlier);
    }

    private ManifestFile track(Path given) {
        return files.computeIfAbsent(absolute(given), path -> new ManifestFile(given, reader, lastGood, reports));
    }

    /** A folder that is missing may be on a disk that is not mounted, so it counts as unreadable and not as empty. */
    private List<Path> list(Path root) {
        Path path = absolute(root);
        if (Files.isDirectory(root)) {
            folders.add(path);
        } else if (Files.exists(root)) {
            folders.remove(path);
        }
        try {
            if (folders.contains(path)) {
                // A folder that may be listed but not entered would otherwise show every file as broken.
                Files.readAttributes(root.resolve("."), BasicFileAttributes.class);
            }
            List<Path> listed = Files.notExists(root, LinkOption.NOFOLLOW_LINKS) ? List.of() : ManifestFiles.list(root);
            unreadableFolders.remove(path);
            return listed;
        } catch (IOException e) {
            if (unreadableFolders.add(path)) {
                reports.accept(Manifests.unreadable(Documents.unreadable(root.toString(), e)));
            }
            return List.of();
        }
    }

    private boolean isInUnreadableFolder(Path file) {
        return unreadableFolders.contains(file) || unreadableFolders.contains(file.getParent());
    }

    private static Path absolute(Path path) {
        return path.toAbsolutePath().normalize();
    }

    Collection<ManifestFile> files() {
        return files.values();
    }

    Set<String> unknownOrigins() {
        return Stream.concat(
                        unreadableFolders.stream(),
                        files.values().stream()
                                .filter(file -> file.contents().isEmpty())
                                .map(ManifestFile::path))
                .map(Path::toString)
                .collect(Collectors.toSet());
    }
}
