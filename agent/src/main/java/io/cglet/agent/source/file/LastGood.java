package io.cglet.agent.source.file;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.RuntimeDir;
import io.cglet.agent.base.StateWarnings;
import io.cglet.agent.base.StoredFiles;
import io.cglet.cgroupfs.linux.Inode;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** Copies of the last valid version of input files, so that a bad edit changes nothing across a restart either. */
public final class LastGood {
    private static final int FORMAT = 1;
    private static final byte[] NO_CONTENT = {};

    /**
     * Earlier releases stored no inode and no location.
     *
     * @param contentBase64 empty if it was kept on tmpfs, and a reboot has taken it
     * @param inode of the file that held this content
     */
    @SuppressWarnings("ArrayRecordComponent") // Jackson reads and writes it as base64, without a second copy
    public record Copy(String path, byte[] contentBase64, Optional<Inode> inode, Optional<Location> location) {
        public byte[] content() {
            return contentBase64;
        }

        Copy withContent(byte[] content) {
            return new Copy(path, content, inode, location);
        }

        /** Whether the file that is now this inode may have been written over. */
        public boolean mayBeOf(Optional<Inode> now) {
            return inode.isEmpty() || inode.equals(now);
        }
    }

    private final Path folder;
    private final StoredFiles<Copy> copies;
    private final StateWarnings warnings;

    private final Optional<RuntimeDir> runtimeDir;

    /** A full disk is just when a file is most likely to be cut short, and its copy needed. */
    private final Map<Path, Draft> unsaved = new HashMap<>();

    private record Draft(Copy copy, boolean offDisk) {}

    /** For files without Secrets. */
    public LastGood(Path folder, StateWarnings warnings) {
        this(folder, Optional.empty(), warnings);
    }

    public LastGood(Path folder, Optional<RuntimeDir> runtimeDir, StateWarnings warnings) {
        this.folder = folder;
        this.runtimeDir = runtimeDir;
        this.copies = new StoredFiles<>(Copy.class, FORMAT, warnings);
        this.warnings = warnings;
    }

    private Path copyOf(Path file) {
        return folder.resolve(StoredFiles.nameFor(file.toString()));
    }

    private static String nameOnTmpfs(String file) {
        return "last-good-" + StoredFiles.nameFor(file);
    }

    private Optional<Path> copyOnTmpfs(String file) throws IOException {
        return runtimeDir.isEmpty()
                ? Optional.empty()
                : runtimeDir.get().find().map(it -> it.resolve(nameOnTmpfs(file)));
    }

    /** With {@code offDisk} the content goes to tmpfs, and the state folder only records that there is such a file. */
    public synchronized void keep(Copy copy, boolean offDisk) {
        Path file = Path.of(copy.path());
        Optional<Copy> old = find(file).filter(it -> Arrays.equals(it.content(), copy.content()));
        if (old.filter(it -> it.inode().equals(copy.inode()) && it.location().equals(copy.location()))
                .isPresent()) {
            return;
        }
        try {
            save(new Draft(copy, offDisk));
        } catch (IOException e) {
            warnings.warn("cannot keep a copy of " + file + ": " + Failures.describe(e));
            unsaved.put(file, new Draft(copy, offDisk));
            if (old.isEmpty()) {
                // An older copy would undo this version after the next bad edit.
                StoredFiles.markDamaged(copyOf(file));
            }
        }
    }

    private void save(Draft draft) throws IOException {
        Copy copy = draft.copy();
        Path file = Path.of(copy.path());
        if (draft.offDisk()) {
            copies.write(runtimeDir.orElseThrow().create().resolve(nameOnTmpfs(copy.path())), copy);
        }
        copies.write(copyOf(file), draft.offDisk() ? copy.withContent(NO_CONTENT) : copy);
        StoredFiles.forgetDamage(copyOf(file));
        unsaved.remove(file);
    }

    /** Tries again to write the copies that could not be written. */
    public synchronized void retry() {
        try {
            for (Draft draft : List.copyOf(unsaved.values())) {
                save(draft);
            }
        } catch (IOException e) {
            // The first failure was reported.
        }
    }

    public synchronized void drop(Path file) {
        unsaved.remove(file);
        try {
            StoredFiles.delete(copyOf(file));
            Optional<Path> onTmpfs = copyOnTmpfs(file.toString());
            if (onTmpfs.isPresent()) {
                StoredFiles.delete(onTmpfs.get());
            }
        } catch (IOException e) {
            warnings.warn("cannot remove the copy of " + file + ": " + Failures.describe(e));
        }
    }

    public synchronized Optional<Copy> find(Path file) {
        Draft draft = unsaved.get(file);
        try {
            return draft != null
                    ? Optional.of(draft.copy())
                    : copies.read(copyOf(file)).map(this::withContentFromTmpfs);
        } catch (IOException e) {
            warnings.warn("cannot read the copy of " + file + ": " + Failures.describe(e));
            return Optional.empty();
        }
    }

    private Copy withContentFromTmpfs(Copy copy) {
        try {
            Optional<Path> onTmpfs = copy.content().length == 0 ? copyOnTmpfs(copy.path()) : Optional.empty();
            return onTmpfs.isEmpty() ? copy : copies.read(onTmpfs.get()).orElse(copy);
        } catch (IOException e) {
            warnings.warn("cannot read the copy of " + copy.path() + ": " + Failures.describe(e));
            return copy;
        }
    }

    /** Whether a version of this file was in force, and its copy has been lost. */
    public boolean isDamaged(Path file) {
        return StoredFiles.isDamaged(copyOf(file));
    }

    /** Reads one copy at a time, the smallest first. */
    public void forEach(Consumer<Copy> action) throws IOException {
        copies.forEach(folder, copy -> action.accept(withContentFromTmpfs(copy)));
    }

    public boolean hasDamage() throws IOException {
        return !StoredFiles.damagedIn(folder).isEmpty();
    }

    /** Forgets the damaged copies of all other files. */
    public void retainDamageOf(List<Path> files) throws IOException {
        List<Path> needed = files.stream().map(this::copyOf).toList();
        for (Path damaged : StoredFiles.damagedIn(folder)) {
            if (!needed.contains(damaged)) {
                StoredFiles.forgetDamage(damaged);
            }
        }
    }

    /** For when no pod is left that a copy could be needed for. */
    public void clear() throws IOException {
        forEach(copy -> drop(Path.of(copy.path())));
        retainDamageOf(List.of());
    }
}
