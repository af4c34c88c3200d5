package io.cglet.cli.policies;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.server.control.ControlClient;
import io.cglet.agent.server.control.Operation;
import io.cglet.agent.server.control.Wire;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.ControlValue;
import io.cglet.cli.kernel.Cgroup;
import io.cglet.cli.kernel.TestAgent;
import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Map;
import java.util.TreeMap;

/** ResourcePolicies for an agent in the guest. */
final class TestPolicies {
    private TestPolicies() {}

    /** From the insides of its annotations, target and resources, in YAML's flow style. */
    static String policy(String name, String annotations, String target, String resources) {
        return """
            apiVersion: cglet/v1
            kind: ResourcePolicy
            metadata: {name: %s, annotations: {%s}}
            spec: {target: {%s}, resources: {%s}}
            """.formatted(name, annotations, target, resources);
    }

    /** Applies or deletes it, and waits for the restoring that a deletion calls for. */
    static void send(ControlClient agent, Operation operation, String manifest) throws IOException {
        ObjectNode request = ControlClient.request(operation).put("wait", true);
        request.putArray("files").addObject().put("name", "policy.yaml").put("content", manifest.getBytes(UTF_8));
        try (Wire wire = agent.open(request)) {
            ControlClient.result(wire.receive(Wire.MAX_FRAME_BYTES));
        }
    }

    /** Waits until its Ready condition has this reason, or "Ready" for none, and returns its status. */
    static JsonNode awaitStatus(ControlClient agent, String name, String reason) throws Exception {
        return Await.value(
                name + " to be " + reason,
                () -> agent.ask(TestAgent.request(Operation.POLICIES, name)).at("/items/0/object/status"),
                status -> status.isObject()
                        && status.at("/conditions/0/reason").asText("Ready").equals(reason));
    }

    /** What a policy can change in a cgroup. On v1 a file that is missing is as good as one at its default. */
    static Map<String, String> files(Cgroup cgroup) throws IOException {
        Map<String, String> files = new TreeMap<>();
        for (ControlValue usual :
                (Guest.isV2() ? CgroupVersion.V2 : CgroupVersion.V1).render(CgroupSettings.DEFAULTS, new Bytes(4096))) {
            files.put(usual.file(), Files.exists(cgroup.file(usual.file())) ? cgroup.read(usual.file()) : usual.text());
        }
        return files;
    }

    static void awaitFiles(Cgroup cgroup, Map<String, String> expected) {
        Await.until(() -> assertThat(files(cgroup)).containsAllEntriesOf(expected));
    }
}
