package io.cglet.agent.source.file;

import io.cglet.agent.base.Refusal;
import io.cglet.agent.model.document.Documents;
import io.cglet.agent.model.document.Problem;
import io.cglet.agent.model.manifest.Footprint;
import io.cglet.agent.model.manifest.ManifestFiles;
import io.cglet.agent.model.manifest.ManifestReader;
import io.cglet.agent.model.manifest.Manifests;
import io.cglet.agent.policy.lifecycle.DesiredPod;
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
    /** Every reading of a file, good or bad, goes to {@code reports}. */
    record Context(ManifestReader reader, LastGood lastGood, NodeUsage usage, Consumer<Manifests> reports) {}

    private final List<Path> roots;
    private final Context context;
    private final Set<Path> folders = new HashSet<>();
    private final Map<Path, ManifestFile> files = new TreeMap<>();
    private final Set<Path> unreadableFolders = new HashSet<>();

    /** Whether the limit on files has left one out, and that has been said. */
    private boolean full;

    ManifestTree(List<Path> roots, Context context) {
        this.roots = roots;
        this.context = context;
    }

    /**
     * The first scan. What was in force comes before any file as it is now, so that the node's limits let in the same as
     * before the restart. A path that is missing now is a mistake to report, where later it would be a removal.
     */
    void open(Moment now, StoredPods storedPods) throws IOException {
        roots.stream().filter(root -> !Files.exists(root)).forEach(root -> folders.add(absolute(root)));
        LastGood lastGood = context.lastGood();
        lastGood.forEach(copy -> {
            Path path = Path.of(copy.path());
            if (path.isAbsolute()) {
                asGiven(path).ifPresentOrElse(given -> track(given).recall(copy), () -> lastGood.drop(path));
            }
        });
        if (lastGood.hasDamage() || !roots.stream().allMatch(Files::isReadable)) {
            recallWithoutCopies(storedPods.byOrigin());
        }
        Locations locations = new Locations();
        Set<Path> present = new HashSet<>();
        for (ManifestFile file : listAll(FileActivity.NONE, locations)) {
            present.add(file.path());
            file.noteFound(now, locations);
        }
        noteAbsent(present, now.plus(PendingChange.Kind.MISSING.beforeRemoving.negated()), FileActivity.NONE);
        settle(now, locations);
        lastGood.retainDamageOf(List.copyOf(files.keySet()));
    }

    private void recallWithoutCopies(Map<String, List<DesiredPod>> pods) {
        pods.forEach((origin, its) -> asGiven(Path.of(origin))
                .filter(given -> !files.containsKey(absolute(given)))
                .filter(given -> context.lastGood().isDamaged(absolute(given))
                        || roots.contains(given)
                        || !Files.isReadable(Locations.folderOf(given)))
                .ifPresent(given -> track(given).recallPods(its)));
    }

    /** A file's path as the user would write it, if it is still followed. */
    private Optional<Path> asGiven(Path file) {
        return roots.stream()
                .flatMap(root -> Stream.of(root, root.resolve(String.valueOf(file.getFileName()))))
                .filter(given -> absolute(given).equals(file))
                .findFirst();
    }

    /** The entries to look at, given those that changed. Empty if {@link #scanOnly} will not do. */
    Optional<Set<Path>> plainEntries(Set<Path> changed) {
        Set<Path> entries = new TreeSet<>(changed);
        files.values().stream().filter(file -> file.dueAt().isPresent()).forEach(file -> entries.add(file.given()));
        boolean plain = unreadableFolders.isEmpty()
                && roots.stream().allMatch(root -> Files.isDirectory(root.resolve(".")))
                && entries.stream().noneMatch(Files::isSymbolicLink);
        return plain ? Optional.of(entries) : Optional.empty();
    }

    /** As {@link #scan}, but for some entries alone, so that one file's change does not stat the others. */
    void scanOnly(Set<Path> entries, Moment now, FileActivity activity) {
        Locations locations = new Locations();
        for (Path given : entries) {
            ManifestFile known = files.get(absolute(given));
            if (ManifestFiles.isManifestName(given) && Files.isRegularFile(given)) {
                trackWithinLimit(given).ifPresent(file -> file.notePresent(now, activity, locations));
            } else if (known != null) {
                known.noteMissing(now, activity);
            }
        }
        settle(now, locations);
    }

    void scan(Moment now, FileActivity activity) {
        Locations locations = new Locations();
        Set<Path> present = new HashSet<>();
        for (ManifestFile file : listAll(activity, locations)) {
            if (present.add(file.path())) {
                file.notePresent(now, activity, locations);
            }
        }
        noteAbsent(present, now, activity);
        settle(now, locations);
        context.lastGood().retry();
    }

    private void noteAbsent(Set<Path> present, Moment since, FileActivity activity) {
        for (ManifestFile file : files.values()) {
            if (isInUnreadableFolder(file.path())) {
                file.noteUnknown();
            } else if (!present.contains(file.path())) {
                file.noteMissing(since, activity);
            }
        }
    }

    /** Acts on the changes that are due. The capacity that one frees goes to another before anybody sees the result. */
    private void settle(Moment now, Locations locations) {
        Moment readAt =
                files.values().stream().flatMap(file -> file.readAt().stream()).reduce(now, Moment::later);
        files.values().forEach(file -> file.settle(now, readAt, locations));
        List<ManifestFile> missing =
                files.values().stream().filter(ManifestFile::isMissing).toList();
        if (!missing.isEmpty()) {
            dropDeleted(missing, now, readAt, locations);
        }
        while (files.values().stream().anyMatch(ManifestFile::fitsLimitsNow)) {
            files.values().forEach(file -> file.settle(now, readAt, locations));
        }
    }

    private void dropDeleted(List<ManifestFile> missing, Moment now, Moment readAt, Locations locations) {
        Set<Path> foldersInUse = new HashSet<>();
        Set<String> elsewhere = new HashSet<>();
        for (ManifestFile file : files.values()) {
            if (!file.isMissing() && file.accepted().isComplete()) {
                foldersInUse.add(Locations.folderOf(file.path()));
                elsewhere.addAll(file.accepted().contents().objectNames());
            }
        }
        for (ManifestFile file : missing) {
            // If it were kept, its objects would come back when they are removed from the files that have them now.
            boolean moved = file.accepted().isComplete()
                    && file.accepted().holdsAnything()
                    && elsewhere.containsAll(file.accepted().contents().objectNames());
            if (moved || file.isDeleted(now, readAt, locations, foldersInUse)) {
                drop(file);
            }
        }
    }

    private void drop(ManifestFile file) {
        files.remove(file.path());
        file.accepted().drop();
    }

    /** When to scan again, if something has yet to settle. */
    Optional<Moment> nextDue() {
        return files.values().stream().flatMap(file -> file.dueAt().stream()).reduce(Moment::earlier);
    }

    /** Stops keeping the files at or in this path that are missing or not mounted, and returns them. */
    List<ManifestFile> giveUp(Path path, Moment now) throws Refusal {
        Locations locations = new Locations();
        List<ManifestFile> kept = files.values().stream()
                .filter(file -> file.path().equals(path)
                        || Locations.folderOf(file.path()).equals(path))
                .filter(file -> isAway(file) || isUnmounted(file, locations))
                .toList();
        if (kept.isEmpty()) {
            throw Refusal.of("cglet keeps no missing file at " + path
                    + (files.containsKey(path) ? "; the file is there, so delete it to remove its objects" : ""));
        }
        for (ManifestFile file : kept) {
            if (isAway(file) || !Files.exists(file.path())) {
                drop(file);
            } else {
                file.release(now);
            }
        }
        return kept;
    }

    /** Whether the file is not there to be edited or deleted. */
    boolean isAway(ManifestFile file) {
        return file.isMissing() || isInUnreadableFolder(file.path());
    }

    private static boolean isUnmounted(ManifestFile file, Locations locations) {
        return file.accepted().location().stream()
                .flatMap(locations::unmounted)
                .findAny()
                .isPresent();
    }

    private ManifestFile track(Path given) {
        return files.computeIfAbsent(absolute(given), path -> new ManifestFile(given, context));
    }

    private Optional<ManifestFile> trackWithinLimit(Path given) {
        if (files.containsKey(absolute(given))) {
            return Optional.of(track(given));
        }
        Optional<String> refusal = context.usage().refusal(Footprint.NONE, Footprint.ONE_SOURCE);
        if (refusal.isPresent() && !full) {
            report(Problem.inFile(
                    given.toString(),
                    refusal.get() + ", so no new file is read",
                    "merge some manifest files, or remove some"));
        }
        full = refusal.isPresent();
        return full ? Optional.empty() : Optional.of(track(given));
    }

    private List<ManifestFile> listAll(FileActivity activity, Locations locations) {
        List<ManifestFile> listed = new ArrayList<>();
        for (Path root : roots) {
            List<Path> entries = list(root);
            // What a mount used to cover is likely to be old, and would start pods that were removed long ago.
            boolean uncovered = entries.stream().anyMatch(given -> !files.containsKey(absolute(given)))
                    && isFolderUnmounted(absolute(root), locations);
            for (Path given : entries) {
                if (!uncovered
                        || files.containsKey(absolute(given))
                        || activity.of(given).isPresent()) {
                    trackWithinLimit(given).ifPresent(listed::add);
                }
            }
        }
        return listed;
    }

    private boolean isFolderUnmounted(Path folder, Locations locations) {
        return filesOf(folder)
                .flatMap(file -> file.accepted().location().stream())
                .distinct()
                .anyMatch(location -> locations.unmountedFolder(location).isPresent());
    }

    private Stream<ManifestFile> filesOf(Path root) {
        return files.values().stream()
                .filter(file ->
                        file.path().equals(root) || root.equals(file.path().getParent()));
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
                reportUnreadable(root, Documents.unreadable(root.toString(), e));
            }
            return List.of();
        }
    }

    private void reportUnreadable(Path root, Problem problem) {
        List<Contents> kept = filesOf(absolute(root))
                .map(ManifestFile::accepted)
                .filter(AcceptedVersion::holdsAnything)
                .map(AcceptedVersion::contents)
                .toList();
        report(
                kept.isEmpty()
                        ? problem
                        : Problem.inFile(
                                problem.file(),
                                problem.message() + ", so cglet keeps " + Contents.describe(kept),
                                (problem.fix().isEmpty() ? "bring it back" : problem.fix()) + ", or "
                                        + ManifestFile.howToGiveUp(absolute(root))));
    }

    private void report(Problem problem) {
        context.reports().accept(Manifests.unreadable(problem));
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
        return files.values().stream()
                .filter(file -> !file.accepted().isComplete())
                .map(file -> file.path().toString())
                .collect(Collectors.toSet());
    }
}
