package io.cglet.agent.source.apiserver;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.model.api.ClusterNode;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** A device plugin's resource in the Node's status. */
class DeviceCapacityTest {
    private static final JsonNode NODE = FakeApi.json("""
            {metadata: {annotations: {cglet/own-status: a.test/gpu}},
             status: {capacity: {a.test/gpu: '2', b.test/theirs: '4'}, allocatable: {a.test/gpu: '1', b.test/theirs: '4'}}}""");

    @Test
    void anUnhealthyDeviceIsNoReasonToWriteTheStatusAgain() {
        JsonNode wanted = FakeApi.json("{status: {capacity: {a.test/gpu: '2'}, allocatable: {a.test/gpu: '1'}}}");

        assertThat(new SharedStatus(wanted, NODE).isStale()).isFalse();
    }

    @Test
    void whatTheAgentItselfWroteThereAdmitsNoPod() {
        assertThat(ClusterNode.of(NODE).extendedResources()).isEqualTo(Map.of("a.test/gpu", 0L, "b.test/theirs", 4L));
    }
}
