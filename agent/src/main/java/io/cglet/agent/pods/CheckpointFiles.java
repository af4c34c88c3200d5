package io.cglet.agent.pods;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Folders;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.StateWarnings;
import io.cglet.agent.base.StoredFiles;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.PodState;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.stream.Collectors;

/** One file for each pod, so that a change costs the same however many there are. */
public final class CheckpointFiles implements PodCheckpoints {
    private static final int FORMAT = 1;
    private static final String RETIRED = ".finished";

    private final Path folder;
    private final StoredFiles<Stored> files;
    private final Executor background;
    private final StateWarnings warnings;

    public CheckpointFiles(Path folder, Executor background, StateWarnings warnings) {
        this.folder = folder;
        this.files = new StoredFiles<>(Stored.class, FORMAT, warnings);
        this.background = background;
        this.warnings = warnings;
    }

    /** The pods as they were last saved. Needs no agent and writes nothing. */
    public static List<Stored> peek(StateDir stateDir, StateWarnings warnings) throws IOException {
        return new StoredFiles<>(Stored.class, FORMAT, warnings).peekAll(stateDir.podStates());
    }

    /** As {@link #peek}, for an agent, whose own reading reports what is damaged. */
    public static List<PodState> podsIn(StateDir stateDir) throws IOException {
        return peek(stateDir, reported -> {}).stream().map(Stored::pod).toList();
    }

    private Path fileOf(String uid) {
        return folder.resolve(uid + ".json");
    }

    @Override
    public List<Stored> load() throws IOException {
        return files.readAll(folder);
    }

    @Override
    public void save(Stored stored) throws IOException {
        Path file = fileOf(stored.pod().uid());
        files.write(file, stored);
        // That a pod has finished is the one fact that matters after a power cut. The loop never waits for a disk.
        if (PodPhases.isFinished(stored.pod()) && !stored.pod().isRemoved()) {
            background.execute(() -> {
                try {
                    StoredFiles.flush(file);
                } catch (IOException e) {
                    warnings.warn("cannot flush " + file + ": " + Failures.describe(e));
                }
            });
        }
    }

    @Override
    public void delete(String uid) throws IOException {
        Files.deleteIfExists(fileOf(uid));
    }

    @Override
    public void retire(String uid) throws IOException {
        StoredFiles.flush(Files.move(fileOf(uid), folder.resolve(uid + RETIRED), StandardCopyOption.ATOMIC_MOVE));
    }

    @Override
    public Set<String> retired() throws IOException {
        return Folders.list(folder).stream()
                .map(file -> String.valueOf(file.getFileName()))
                .filter(name -> name.endsWith(RETIRED))
                .map(name -> name.substring(0, name.length() - RETIRED.length()))
                .collect(Collectors.toSet());
    }

    /** Makes the pods that were put aside ordinary ones again. */
    public void reinstate() throws IOException {
        for (String uid : retired()) {
            Files.move(folder.resolve(uid + RETIRED), fileOf(uid), StandardCopyOption.ATOMIC_MOVE);
        }
    }
}
