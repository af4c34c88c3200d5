package io.cglet.agent.app;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.StateDir;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AgentRecordTest {
    @Test
    void theSampleOfFormatOneOpens(@TempDir Path folder) throws IOException {
        StateDir state = new StateDir(folder);
        try (InputStream sample = getClass().getResourceAsStream("agent-1.json")) {
            Files.copy(sample, state.agentRecord());
        }

        assertThat(AgentRecord.files(warning -> {}).read(state.agentRecord()))
                .hasValue(new AgentRecord(AgentOptions.Role.DAEMON, true, false, true));
    }
}
