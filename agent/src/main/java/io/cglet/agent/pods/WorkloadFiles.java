package io.cglet.agent.pods;

import io.cglet.agent.base.Folders;
import io.cglet.agent.base.StateWarnings;
import io.cglet.agent.base.StoredFiles;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.workload.WorkloadState;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;

/** One file for each workload that has a state. */
public final class WorkloadFiles implements WorkloadCheckpoints {
    private static final int FORMAT = 1;
    private static final String CURRENT = ".json";
    private static final String RETIRED = ".stopped";

    private final Path folder;
    private final StoredFiles<WorkloadState> files;

    public WorkloadFiles(Path folder, StateWarnings warnings) {
        this.folder = folder;
        this.files = new StoredFiles<>(WorkloadState.class, FORMAT, warnings);
    }

    private Path fileOf(Workload.Id id) {
        return folder.resolve(StoredFiles.nameFor(id.kind() + " " + id.key()));
    }

    @Override
    public List<WorkloadState> load() throws IOException {
        return files.readAll(folder);
    }

    @Override
    public void save(WorkloadState state) throws IOException {
        files.writeDurably(fileOf(state.id()), state);
    }

    @Override
    public void delete(Workload.Id id) throws IOException {
        StoredFiles.delete(fileOf(id));
        StoredFiles.flush(fileOf(id));
    }

    @Override
    public void retireAll() throws IOException {
        rename(CURRENT, RETIRED);
    }

    public void reinstate() throws IOException {
        rename(RETIRED, CURRENT);
    }

    private void rename(String from, String to) throws IOException {
        for (Path file : Folders.list(folder)) {
            String name = file.toString();
            if (name.endsWith(from)) {
                Files.move(
                        file,
                        Path.of(name.substring(0, name.length() - from.length()) + to),
                        StandardCopyOption.ATOMIC_MOVE);
            }
        }
    }
}
