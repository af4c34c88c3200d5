package io.cglet.agent.state;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** Copies of the last valid version of input files, so that a bad edit changes nothing across a restart either. */
public final class LastGood {
    private static final int FORMAT = 1;

    record Copy(String path, String contentBase64) {}

    private final Path folder;
    private final StoredFiles<Copy> copies;
    private final Consumer<String> warnings;

    public LastGood(Path folder, Consumer<String> warnings) {
        this.folder = folder;
        this.copies = new StoredFiles<>(Copy.class, FORMAT, warnings);
        this.warnings = warnings;
    }

    private Path copyOf(Path file) {
        return folder.resolve(StoredFiles.nameFor(file.toString()));
    }

    public void keep(Path file, byte[] content) {
        Copy copy = new Copy(file.toString(), Base64.getEncoder().encodeToString(content));
        try {
            if (!copies.read(copyOf(file)).equals(Optional.of(copy))) {
                copies.write(copyOf(file), copy);
            }
        } catch (IOException e) {
            warnings.accept("cannot keep a copy of " + file + ": " + Failures.describe(e));
            drop(file); // an older copy would undo this version after the next bad edit
        }
    }

    public void drop(Path file) {
        try {
            Files.deleteIfExists(copyOf(file));
        } catch (IOException e) {
            warnings.accept("cannot remove the copy of " + file + ": " + Failures.describe(e));
        }
    }

    public Optional<byte[]> content(Path file) {
        try {
            return copies.read(copyOf(file)).map(copy -> Base64.getDecoder().decode(copy.contentBase64()));
        } catch (IOException | IllegalArgumentException e) {
            warnings.accept("cannot read the copy of " + file + ": " + Failures.describe(e));
            return Optional.empty();
        }
    }

    public List<Path> files() throws IOException {
        return copies.readAll(folder).stream().map(copy -> Path.of(copy.path())).toList();
    }

    /** For when no pod is left that a copy could be needed for. */
    public void clear() throws IOException {
        for (Path file : files()) {
            drop(file);
        }
    }
}
