package io.cglet.agent.pods;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.StoredFiles;
import io.cglet.agent.policy.workload.WorkloadState;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class WorkloadFilesTest {
    private final List<String> warnings = new ArrayList<>();

    @TempDir
    Path folder;

    private static List<WorkloadState> statesOfEachKind() {
        TestNode node = new TestNode();
        node.want(
                Workloads.replicas("Deployment", "", "bad"),
                Workloads.job("completions: 3,"),
                Workloads.cronJob("schedule: '* * * * *',", ""));
        node.exit("job-0/app", 0);
        node.advanceSeconds(60);
        node.exit("job-1/app", 1);
        return node.workloads.load();
    }

    @Test
    void whatIsStoredComesBackTheSameAndOnlyForADaemonOnceRetired() throws IOException {
        WorkloadFiles files = new WorkloadFiles(folder, warnings::add);
        List<WorkloadState> states = statesOfEachKind();
        for (WorkloadState state : states) {
            files.save(state);
        }

        files.retireAll();
        assertThat(files.load()).isEmpty();
        files.reinstate();

        assertThat(files.load()).hasSize(3).containsExactlyInAnyOrderElementsOf(states);
    }

    /** It also holds revisions to what they were, since another would replace every pod at an upgrade. */
    @Test
    void opensTheStoredSamples() throws IOException {
        try (InputStream samples = getClass().getResourceAsStream("workload-states-1.jsonl")) {
            for (String line : new String(samples.readAllBytes(), UTF_8).lines().toList()) {
                Files.writeString(folder.resolve(StoredFiles.nameFor(line)), line);
            }
        }

        assertThat(new WorkloadFiles(folder, warnings::add).load())
                .containsExactlyInAnyOrderElementsOf(statesOfEachKind());
        assertThat(warnings).isEmpty();
    }
}
