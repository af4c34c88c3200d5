package io.cglet.agent.source;

import io.cglet.agent.document.Documents;
import io.cglet.agent.document.Problem;
import io.cglet.agent.manifest.ManifestReader;
import io.cglet.agent.manifest.Manifests;
import io.cglet.agent.state.LastGood;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** One followed file: the last good version of it, which only a better one or its removal replaces. */
final class ManifestFile {
    /** Editors take a file away, or write it in parts, for a moment. A pod goes only if it stays away this long. */
    static final Duration SETTLE = Duration.ofMillis(500);

    private final Path path;
    private final String shownAs;
    private final ManifestReader reader;
    private final LastGood lastGood;
    private final Consumer<Manifests> reports;

    private Optional<Contents> good = Optional.empty();
    private Map<String, Object> version = Map.of();
    private Optional<Moment> settlesAt = Optional.empty();
    private boolean vanished;

    ManifestFile(Path given, ManifestReader reader, LastGood lastGood, Consumer<Manifests> reports) {
        this.path = given.toAbsolutePath().normalize();
        this.shownAs = given.toString();
        this.reader = reader;
        this.lastGood = lastGood;
        this.reports = reports;
    }

    Path path() {
        return path;
    }

    /** Empty while no valid version has ever been seen. */
    Optional<Contents> contents() {
        return good;
    }

    boolean hasVanished() {
        return vanished;
    }

    Optional<Moment> settlesAt() {
        return settlesAt;
    }

    /** Reads the file if it looks different, or if it was {@code written}, which file times may be too coarse to show. */
    void refresh(Moment now, boolean written) {
        Map<String, Object> seen = version();
        boolean changed = written || vanished || !seen.equals(version);
        if (!changed && settlesAt.filter(at -> !now.isBefore(at)).isEmpty()) {
            return;
        }
        version = seen;
        vanished = false;
        settlesAt = Optional.empty();
        try {
            take(Documents.load(path), now, changed);
        } catch (IOException e) {
            reject(Manifests.unreadable(Documents.unreadable(shownAs, e)));
        }
    }

    private Map<String, Object> version() {
        try {
            return Files.readAttributes(path, "unix:dev,ino,size,ctime");
        } catch (IOException e) {
            return Map.of("error", e.toString());
        }
    }

    private void take(byte[] content, Moment now, boolean justChanged) {
        Manifests manifests = reader.read(shownAs, content);
        if (manifests.hasErrors()) {
            reject(manifests);
            return;
        }
        Contents next = Contents.of(manifests, path.toString());
        if (content.length == 0) {
            recallLastGood();
        }
        boolean dropsPods =
                good.filter(old -> !next.podKeys().containsAll(old.podKeys())).isPresent();
        if (dropsPods && justChanged) {
            settlesAt = Optional.of(now.plus(SETTLE));
        } else if (content.length == 0 && good.isPresent()) {
            // What a failed "command > file" or a full disk leaves behind.
            reject(Manifests.unreadable(Problem.inFile(shownAs, "the file is empty", "to stop its pods, remove it")));
        } else if (content.length > 0) {
            good = Optional.of(next);
            lastGood.keep(path, content);
            reports.accept(manifests);
        }
    }

    private void reject(Manifests invalid) {
        recallLastGood();
        reports.accept(invalid);
    }

    /** After a restart, the version that an earlier agent had in force. */
    void recallLastGood() {
        if (good.isEmpty()) {
            good = lastGood.content(path)
                    .map(content -> reader.read(shownAs, content))
                    .filter(manifests -> !manifests.hasErrors())
                    .map(manifests -> Contents.of(manifests, path.toString()));
        }
    }

    /** Notes that the file is not there, and says whether it has been away long enough to count as removed. */
    boolean isRemoved(Moment now) {
        if (!vanished) {
            vanished = true;
            settlesAt = Optional.of(now.plus(SETTLE));
        }
        boolean removed = settlesAt.filter(now::isBefore).isEmpty();
        if (removed) {
            lastGood.drop(path);
        }
        return removed;
    }
}
