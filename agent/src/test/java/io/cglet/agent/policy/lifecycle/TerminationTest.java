package io.cglet.agent.policy.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.Json;
import io.cglet.agent.model.config.EvictionSignal;
import java.io.IOException;
import org.junit.jupiter.api.Test;

class TerminationTest {
    private static final String STORED = """
            {"cause": "EVICTED", "at": {"bootMillis": 1, "epochMillis": 1}, "deadline": {"bootMillis": 2, "epochMillis": 2},
             "message": "The node was low on resource: inodes. More."%s}""";

    @Test
    void theFirstReleaseStoredTheSignalOnlyInTheMessage() throws IOException {
        assertThat(Json.MAPPER
                        .readValue(STORED.formatted(""), Termination.class)
                        .signal())
                .contains(EvictionSignal.NODE_INODES);
        assertThat(Json.MAPPER
                        .readValue(STORED.formatted(", \"signal\": \"IMAGE_INODES\""), Termination.class)
                        .signal())
                .contains(EvictionSignal.IMAGE_INODES);
    }
}
