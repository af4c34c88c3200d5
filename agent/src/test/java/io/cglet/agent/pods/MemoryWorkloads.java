package io.cglet.agent.pods;

import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.workload.WorkloadState;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The workloads' part of a state folder, whose disk fills up with that of the pods. */
final class MemoryWorkloads implements WorkloadCheckpoints {
    final Map<Workload.Id, WorkloadState> files = new LinkedHashMap<>();
    final Map<Workload.Id, WorkloadState> aside = new LinkedHashMap<>();
    private final MemoryCheckpoints disk;

    MemoryWorkloads(MemoryCheckpoints disk) {
        this.disk = disk;
    }

    @Override
    public List<WorkloadState> load() {
        return List.copyOf(files.values());
    }

    @Override
    public void save(WorkloadState state) throws IOException {
        if (disk.full) {
            throw new IOException("No space left on device");
        }
        files.put(state.id(), state);
    }

    @Override
    public void delete(Workload.Id id) {
        files.remove(id);
    }

    @Override
    public void retireAll() {
        aside.putAll(files);
        files.clear();
    }
}
