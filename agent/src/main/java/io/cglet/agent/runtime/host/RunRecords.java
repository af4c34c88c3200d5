package io.cglet.agent.runtime.host;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Folders;
import io.cglet.agent.base.StateWarnings;
import io.cglet.agent.base.StoredFiles;
import io.cglet.agent.runtime.ContainerId;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * Keeps each run's record twice: on the disk, which outlasts a reboot, and on tmpfs, which outlasts a full disk and a
 * damaged file. A run that has lost both is rebuilt from its shim.
 */
final class RunRecords {
    private static final String COPIES = "containers";

    private final Host host;
    private final StateWarnings warnings;
    private final StoredFiles<RunRecord> stored;

    RunRecords(Host host, StateWarnings warnings) {
        this.host = host;
        this.warnings = warnings;
        this.stored = new StoredFiles<>(RunRecord.class, RunRecord.FORMAT, warnings);
    }

    /** The folders that hold records, the disk's first. */
    private List<Path> bases() throws IOException {
        List<Path> bases = new ArrayList<>(List.of(host.folder()));
        host.runtimeDir().find().ifPresent(folder -> bases.add(folder.resolve(COPIES)));
        return bases;
    }

    /** Prepares the folder for a run's copies. Empty on a machine with no tmpfs, where the disk has to do. */
    Optional<RunFiles> prepareCopies(ContainerId id) {
        try {
            RunFiles copies = RunFiles.of(host.runtimeDir().create().resolve(COPIES), id);
            copies.prepare();
            return Optional.of(copies);
        } catch (IOException e) {
            return Optional.empty();
        }
    }

    /** Fails only if it could be written nowhere. */
    void store(RunRecord run, Optional<RunFiles> copies) throws IOException {
        boolean copied = copies.isPresent() && tryWrite(copies.get(), run);
        try {
            stored.write(RunFiles.of(host.folder(), run.id()).recordFile(), run);
        } catch (IOException e) {
            if (!copied) {
                throw e;
            }
        }
    }

    private boolean tryWrite(RunFiles files, RunRecord run) {
        try {
            Files.createDirectories(files.folder());
            stored.write(files.recordFile(), run);
            return true;
        } catch (IOException e) {
            return false;
        }
    }

    Optional<RunFiles.ExitMark> exitMark(ContainerId id) throws IOException {
        Optional<RunFiles.ExitMark> mark = Optional.empty();
        for (Path base : bases()) {
            mark = mark.isPresent() ? mark : RunFiles.of(base, id).exitMark();
        }
        return mark;
    }

    /** The latest run of each container. Writes again whichever of its two records is lost. */
    List<RunRecord> recover() throws IOException {
        List<RunRecord> runs = new ArrayList<>();
        ShimSearch shims = new ShimSearch(host);
        for (String uid : entries("")) {
            for (String container : entries(uid)) {
                Path place = Path.of(uid, container);
                latest(place, shims).ifPresent(runs::add);
                removeVariables(host.folder().resolve(place));
            }
        }
        return runs;
    }

    private Optional<RunRecord> latest(Path place, ShimSearch shims) throws IOException {
        List<Path> bases = bases();
        TreeSet<Integer> attempts = new TreeSet<>();
        for (Path base : bases) {
            attempts.addAll(RunFiles.attempts(base.resolve(place)));
        }
        for (int attempt : attempts.descendingSet()) {
            RunFiles files = new RunFiles(host.folder().resolve(place), attempt);
            Optional<RunRecord> onDisk = read(files);
            Optional<RunRecord> copy =
                    bases.size() > 1 ? read(new RunFiles(bases.get(1).resolve(place), attempt)) : Optional.empty();
            Optional<RunRecord> run = copy.or(() -> onDisk).or(() -> shims.rebuild(files));
            if (run.isPresent()) {
                if (!run.equals(onDisk)) {
                    tryWrite(files, run.get());
                }
                if (copy.isEmpty() && run.get().bootId().equals(host.clock().bootId())) {
                    copy(run.get());
                }
                return run;
            }
        }
        return Optional.empty();
    }

    private Optional<RunRecord> read(RunFiles files) throws IOException {
        return Files.isRegularFile(files.recordFile()) ? stored.read(files.recordFile()) : Optional.empty();
    }

    private void copy(RunRecord run) {
        try {
            tryWrite(RunFiles.of(host.runtimeDir().create().resolve(COPIES), run.id()), run);
        } catch (IOException noTmpfs) {
            // The disk has to do.
        }
    }

    /** A record of format 1 holds the container's variables, Secrets among them, and so may its drafts and remains. */
    private void removeVariables(Path folder) {
        try {
            for (Path file : Folders.list(folder)) {
                if (String.valueOf(file.getFileName()).contains(".json")
                        && Files.isRegularFile(file)
                        && Files.readString(file, ISO_8859_1).contains("\"env\":")) {
                    Optional<RunRecord> run = file.toString().endsWith(".json") ? stored.read(file) : Optional.empty();
                    if (run.isPresent()) {
                        stored.write(file, run.get());
                    } else {
                        Files.deleteIfExists(file);
                        Files.deleteIfExists(Path.of(file + ".damaged"));
                    }
                }
            }
        } catch (IOException e) {
            warnings.warn("cannot remove the variables that an earlier release stored in " + folder + ": "
                    + Failures.describe(e));
        }
    }

    /** The names in a folder, given from the base, on the disk or among the copies. */
    Set<String> entries(String folder) throws IOException {
        Set<String> names = new TreeSet<>();
        for (Path base : bases()) {
            Folders.list(base.resolve(folder)).forEach(entry -> names.add(String.valueOf(entry.getFileName())));
        }
        return names;
    }

    /** The copies go first, since those can always be removed. */
    void remove(Path folder) throws IOException {
        List<Path> bases = bases();
        for (int i = bases.size() - 1; i >= 0; i--) {
            Folders.remove(bases.get(i).resolve(folder));
        }
    }
}
