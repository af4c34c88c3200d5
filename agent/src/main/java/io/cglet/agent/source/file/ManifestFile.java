package io.cglet.agent.source.file;

import io.cglet.agent.model.document.Documents;
import io.cglet.agent.model.document.Problem;
import io.cglet.agent.model.document.Truncation;
import io.cglet.agent.model.manifest.Footprint;
import io.cglet.agent.model.manifest.Manifests;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import io.cglet.agent.source.file.PendingChange.Kind;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** One followed file. Its last good version stays in force until a whole one replaces it or the file is deleted. */
final class ManifestFile {
    /** A failure to read may pass without a change of the file, as when the agent is out of descriptors. */
    private static final Duration READ_AGAIN = Duration.ofSeconds(10);

    private final Path given;
    private final Path path;
    private final ManifestTree.Context context;
    private final AcceptedVersion accepted;

    private List<Object> stamp = List.of();
    private Optional<Path> target = Optional.empty();
    private Optional<PendingChange> change = Optional.empty();

    /** Empty while the change is held, which it stays until something else changes. */
    private Optional<Moment> dueAt = Optional.empty();

    /** Of a version that waits until it fits within the node's limits. */
    private Optional<Footprint> refused = Optional.empty();

    private boolean folderRenamed;
    private boolean emptied;
    private String reportedHold = "";

    ManifestFile(Path given, ManifestTree.Context context) {
        this.given = given;
        this.path = given.toAbsolutePath().normalize();
        this.context = context;
        this.accepted = new AcceptedVersion(path, context.lastGood(), context.usage());
    }

    Path given() {
        return given;
    }

    Path path() {
        return path;
    }

    AcceptedVersion accepted() {
        return accepted;
    }

    boolean isMissing() {
        return change.filter(it -> it.kind() == Kind.MISSING).isPresent();
    }

    /** Whether its objects are only kept, so that another file may take them over. */
    boolean yields() {
        return emptied || isMissing();
    }

    Optional<Moment> dueAt() {
        return dueAt;
    }

    Optional<Moment> readAt() {
        return change.map(PendingChange::readAt);
    }

    /** Puts in force the version that an earlier agent had. */
    void recall(LastGood.Copy copy) {
        Manifests manifests = context.reader().read(given.toString(), copy.content());
        Footprint size = Footprint.of(manifests);
        boolean loads = copy.content().length > 0
                && !manifests.hasErrors()
                && context.usage().canLoad(size);
        accepted.recall(
                loads ? Contents.of(manifests, path.toString()) : Contents.NONE,
                loads ? size : Footprint.NONE,
                loads,
                copy.location());
        if (loads && hasContent(copy.content())) {
            context.reports().accept(manifests);
        }
    }

    private boolean hasContent(byte[] content) {
        try {
            return Arrays.equals(content, Documents.load(path));
        } catch (IOException e) {
            return false; // the first scan reports it
        }
    }

    /** For a file whose copy is lost. The state of its pods still says what they were given. */
    void recallPods(List<DesiredPod> pods) {
        Contents contents = Contents.ofPods(pods);
        accepted.recall(contents, contents.footprint(), false, Optional.empty());
    }

    /** Notes a change of a file that is there. File times may be too coarse to show one that inotify told of. */
    void notePresent(Moment now, FileActivity activity, Locations locations) {
        List<Object> seen = stamp(locations);
        Optional<FileActivity.Write> write = activity.of(path);
        boolean stillOpen = write.equals(Optional.of(FileActivity.Write.OPEN))
                && change.filter(it -> it.kind() != Kind.OPEN).isEmpty();
        if (seen.equals(stamp) && !isMissing() && (write.isEmpty() || stillOpen)) {
            return;
        }
        stamp = seen;
        Kind kind = write.map(it -> switch (it) {
                    case OPEN -> Kind.OPEN;
                    case CLOSED -> Kind.WRITTEN;
                    case RENAMED -> Kind.RENAMED;
                })
                .orElseGet(() -> isSwapped(activity) ? Kind.SWAPPED : Kind.UNSEEN);
        begin(new PendingChange(kind, now));
    }

    private boolean isSwapped(FileActivity activity) {
        Path real = FileActivity.realPath(path);
        return activity.wasRenamed(Locations.folderOf(path))
                || target.map(old -> !old.equals(real)).orElseGet(() -> Files.isSymbolicLink(path));
    }

    /** As the agent starts. Only the file's own time tells whether a writer may still be at work on it. */
    void noteFound(Moment now, Locations locations) {
        stamp = stamp(locations);
        long ageMillis = now.epochMillis() - path.toFile().lastModified();
        begin(new PendingChange(Kind.EARLIER, now.plus(Duration.ofMillis(-Math.abs(ageMillis)))));
    }

    void noteMissing(Moment since, FileActivity activity) {
        if (!isMissing()) {
            folderRenamed = false;
            begin(new PendingChange(Kind.MISSING, since));
        }
        folderRenamed |= activity.wasRenamed(Locations.folderOf(path));
        dueAt = dueAt.or(() -> Optional.of(since)); // its folder may have come back
    }

    /** Nothing can be said of the files of a folder that cannot be read. */
    void noteUnknown() {
        stamp = List.of();
        finish();
    }

    /** Takes the file as it is, wherever it was before. */
    void release(Moment now) {
        begin(new PendingChange(Kind.RENAMED, now));
    }

    private void begin(PendingChange next) {
        change = Optional.of(next);
        dueAt = Optional.of(next.readAt());
        refused = Optional.empty();
        reportedHold = "";
    }

    private void finish() {
        emptied = false;
        change = Optional.empty();
        dueAt = Optional.empty();
        refused = Optional.empty();
    }

    private List<Object> stamp(Locations locations) {
        Map<String, Object> attributes;
        try {
            attributes = Files.readAttributes(path, "unix:dev,ino,size,ctime");
        } catch (IOException e) {
            attributes = Map.of("error", e.toString());
        }
        return List.of(attributes, locations.inodeOfFolder(path));
    }

    private boolean isDue(Moment now) {
        return dueAt.filter(at -> !now.isBefore(at)).isPresent();
    }

    /** Whether a removal has to wait, in which case it is due again later. */
    private boolean waitsToRemove(Moment now, Moment othersReadAt) {
        dueAt = Optional.of(change.orElseThrow().removeAt(othersReadAt)).filter(now::isBefore);
        return dueAt.isPresent();
    }

    /** For a missing file: whether it is now certain that somebody deleted it. */
    boolean isDeleted(Moment now, Moment othersReadAt, Locations locations, Set<Path> foldersInUse) {
        if (!isDue(now) || waitsToRemove(now, othersReadAt)) {
            return false;
        }
        Optional<String> doubt =
                accepted.doubtOfDeletion(locations, foldersInUse.contains(Locations.folderOf(path)), folderRenamed);
        folderRenamed = false;
        doubt.ifPresent(why -> hold(why, "bring the file back, or " + howToGiveUp(path)));
        // A mount may have come back since the folder was listed.
        return doubt.isEmpty() && !Files.isRegularFile(path);
    }

    static String howToGiveUp(Path path) {
        return "remove them with: cglet delete manifest " + path;
    }

    /** Reads a file that is there, if its change is due. */
    void settle(Moment now, Moment othersReadAt, Locations locations) {
        if (isMissing() || !(isDue(now) || fitsLimitsNow())) {
            return;
        }
        dueAt = Optional.empty();
        refused = Optional.empty();
        try {
            byte[] content = Documents.load(path);
            if (stamp(locations).equals(stamp)) {
                target = Optional.of(FileActivity.realPath(path));
                consider(content, change.orElseThrow(), now, othersReadAt, locations);
            } else {
                notePresent(now, FileActivity.NONE, locations);
            }
        } catch (IOException e) {
            reject(Manifests.unreadable(Documents.unreadable(given.toString(), e)), "the file cannot be read");
            dueAt = Optional.of(now.plus(READ_AGAIN));
        }
    }

    boolean fitsLimitsNow() {
        return refused.filter(size -> accepted.refusalOf(size).isEmpty()).isPresent();
    }

    private void consider(byte[] content, PendingChange how, Moment now, Moment othersReadAt, Locations locations) {
        Optional<LastGood.Copy> copy = accepted.copy();
        Optional<byte[]> before = copy.map(LastGood.Copy::content);
        boolean same = before.filter(it -> Arrays.equals(it, content)).isPresent();
        Optional<String> unmounted =
                accepted.location().flatMap(it -> locations.unmounted(it).findFirst());
        if (unmounted.isPresent() && !same && !how.isSaved()) {
            hold(
                    unmounted.get() + " is not mounted, and this file was hidden beneath that mount",
                    "mount it again, or take this file instead with: cglet delete manifest " + path);
            return;
        }
        accepted.moveTo(locations.of(path).or(accepted::location));
        if (same && accepted.isComplete()) {
            accepted.confirm(content);
            finish();
            return;
        }
        Manifests manifests = context.reader().read(given.toString(), content);
        if (manifests.hasErrors()) {
            reject(manifests, "the file is not valid");
        } else if (manifests.isEmpty() && !hasOnlyItsOtherKinds(manifests, before)) {
            emptied = true;
            reject(manifests, content.length == 0 ? "the file is empty" : "the file holds no object that cglet reads");
        } else if (!how.isWhole()
                && !same
                && Truncation.isLikely(
                        before,
                        content,
                        copy.filter(it -> it.mayBeOf(Locations.inodeOf(path))).isPresent())) {
            hold("the file looks cut short", Truncation.FIX + ", or rename it into place");
        } else {
            boolean shrinks = !how.isWhole()
                    && lines(content) < before.map(ManifestFile::lines).orElse(0);
            offer(content, manifests, shrinks, now, othersReadAt);
        }
    }

    /** As when a workload has been taken out and its Ingress left. An API server's error in its place is no such edit. */
    private boolean hasOnlyItsOtherKinds(Manifests now, Optional<byte[]> before) {
        Set<String> kinds = now.skippedKinds().keySet();
        return !kinds.isEmpty()
                && before.map(it -> context.reader()
                                .read(given.toString(), it)
                                .skippedKinds()
                                .keySet()
                                .containsAll(kinds))
                        .orElseGet(() -> !accepted.holdsAnything() && !kinds.contains("Status"));
    }

    private static int lines(byte[] content) {
        int count = 0;
        for (byte it : content) {
            count += it == '\n' ? 1 : 0;
        }
        return count;
    }

    private void offer(byte[] content, Manifests manifests, boolean shrinks, Moment now, Moment othersReadAt) {
        Footprint size = Footprint.of(manifests);
        Optional<String> refusal = accepted.refusalOf(size);
        if (refusal.isPresent()) {
            refused = Optional.of(size);
            hold(refusal.get(), Footprint.FIX);
            return;
        }
        Contents next = Contents.of(manifests, path.toString());
        Optional<String> immutable = accepted.contents().refusalOfEdit(next);
        if (immutable.isPresent()) {
            hold(immutable.get(), "give the new version another name, or take the old one out of the file first");
            return;
        }
        boolean dropsPods = !next.podKeys().containsAll(accepted.contents().podKeys())
                || !next.workloadIds().containsAll(accepted.contents().workloadIds());
        if ((shrinks || dropsPods) && waitsToRemove(now, othersReadAt)) {
            return;
        }
        accepted.accept(content, next, size);
        finish();
        context.reports().accept(manifests);
    }

    private void reject(Manifests unusable, String why) {
        if (!why.equals(reportedHold)) {
            context.reports().accept(unusable);
        }
        if (accepted.holdsAnything()) {
            hold(why, "fix the file, or delete it to remove those objects");
        }
        reportedHold = why;
    }

    /** Says once why the file as it is now is not in force, and what is. */
    private void hold(String why, String fix) {
        if (!why.equals(reportedHold)) {
            reportedHold = why;
            String kept = accepted.holdsAnything()
                    ? ", so cglet keeps " + Contents.describe(List.of(accepted.contents()))
                    : "";
            context.reports().accept(Manifests.unreadable(Problem.inFile(given.toString(), why + kept, fix)));
        }
    }
}
