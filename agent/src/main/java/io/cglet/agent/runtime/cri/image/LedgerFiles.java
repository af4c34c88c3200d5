package io.cglet.agent.runtime.cri.image;

import io.cglet.agent.base.StateWarnings;
import io.cglet.agent.base.StoredFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** Keeps the {@link ImageLedger} twice. An image that it does not name is public, so it must survive the loss of a file. */
final class LedgerFiles {
    private static final int FORMAT = 1;

    /** @param isIncomplete whether there have been pulls that it does not name */
    record Found(Optional<ImageLedger.Stored> stored, boolean isIncomplete, boolean needsWriting) {}

    private final Path file;
    private final Path copy;
    private final StoredFiles<ImageLedger.Stored> files =
            new StoredFiles<>(ImageLedger.Stored.class, FORMAT, saidByRead -> {});

    LedgerFiles(Path file) {
        this.file = file;
        this.copy = file.resolveSibling(file.getFileName() + ".copy");
    }

    Found read(StateWarnings warnings) throws IOException {
        // Releases that kept no copy set a damaged file aside, and went on with an empty one.
        boolean wasDamaged = Files.exists(StoredFiles.asideOf(file));
        boolean existed =
                wasDamaged || Files.exists(file) || Files.exists(copy) || Files.exists(StoredFiles.asideOf(copy));
        Optional<ImageLedger.Stored> first = files.read(file);
        Optional<ImageLedger.Stored> second = files.read(copy);
        boolean isIncomplete = existed && second.isEmpty() && (first.isEmpty() || wasDamaged);
        if (isIncomplete) {
            warnings.warn(file
                    + " is damaged and has no intact copy, so cglet cannot tell which images are private, and a"
                    + " pod must pull one again to use it; if none is private, stop cglet and delete " + file + "*");
        } else if (first.isEmpty() && second.isPresent()) {
            warnings.warn(file + " was damaged or missing, and has been restored from its copy");
        }
        return new Found(first.or(() -> second), isIncomplete, existed && (first.isEmpty() || second.isEmpty()));
    }

    /** One is on the disk before the other is touched, so that a power cut spoils no more than one. */
    void write(ImageLedger.Stored stored) throws IOException {
        for (Path path : List.of(file, copy)) {
            files.write(path, stored);
            StoredFiles.flush(path);
        }
        StoredFiles.forgetDamage(file);
        StoredFiles.forgetDamage(copy);
    }

    /** For a change that may be lost. */
    void writeTimesOfUse(ImageLedger.Stored stored) throws IOException {
        files.write(file, stored);
    }
}
