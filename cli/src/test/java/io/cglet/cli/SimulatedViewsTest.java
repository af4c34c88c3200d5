package io.cglet.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.testing.Await;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The views of cglet's own pods, from the state folder of an agent that simulates. */
class SimulatedViewsTest {
    @Test
    void theStateFolderExplainsPodsThatRunWaitOrAreGone(@TempDir Path folder) throws Exception {
        try (SimulatedNode node = new SimulatedNode(folder)) {
            Views views = Views.of(node.state);
            Path config = Files.writeString(folder.resolve("config.yaml"), "cpuCFSQuotaPeriod: 50ms\n");
            node.write(
                    "web",
                    SimulatedNode.pod(
                            "web", "exec sleep 999", "", "resources: {requests: {cpu: 250m}, limits: {cpu: 500m}}"));
            node.write("huge", SimulatedNode.pod("huge", "true", "", "resources: {requests: {cpu: 9000}}"));
            node.write("done", SimulatedNode.pod("done", "true", "restartPolicy: Never", ""));
            node.write("failed", SimulatedNode.pod("failed", "exit 4", "restartPolicy: Never", ""));
            node.write("flaky", SimulatedNode.pod("flaky", "mkdir " + folder + "/once && exit 5; exec sleep 999"));
            node.write(
                    "loud",
                    SimulatedNode.pod(
                            "loud",
                            "seq 99999; exec sleep 999",
                            "",
                            "resources: {limits: {ephemeral-storage: 100Ki}}"));
            Path crasher = node.write("crasher", SimulatedNode.pod("crasher", "exit 3"));
            Process agent = node.start("daemon", "--config", config.toString());

            Map.of("huge", "NotStarted", "failed", "Failed", "flaky", "Restarted", "default/crasher/app", "BackOff")
                    .forEach((name, code) -> Await.until(() ->
                            assertThat(Views.codes(views.json("explain", name))).containsExactly(code)));
            Await.until(() -> assertThat(
                            views.json("explain", "crasher").path("events").findValuesAsText("reason"))
                    .contains("BackOff"));
            Await.until(
                    () -> assertThat(Views.codes(views.json("explain", "loud"))).containsExactly("Evicted"));
            node.await("done", "/status/phase", "Succeeded");
            node.await("web", "/status/phase", "Running");
            String id = node.podJson("web")
                    .at("/status/containerStatuses/0/containerID")
                    .asText();
            Files.delete(crasher);
            Await.until(() ->
                    assertThat(Views.codes(views.json("explain", "crasher"))).containsExactly("Deleted"));
            agent.destroy();
            agent.waitFor();

            assertThat(views.text("explain", "crasher")).contains("was deleted", "crasher.yaml", "exit code 3");
            assertThat(Views.codes(views.json("explain", "done"))).isEmpty();
            JsonNode web = views.json("explain", id);
            assertThat(Views.codes(web)).isEmpty();
            JsonNode quota = Views.setting(web, "default/web/app", "cpu limit");
            assertThat(quota.path("field").asText()).isEqualTo("resources.limits.cpu: 500m");
            assertThat(quota.path("formula").asText()).contains("500m");
            assertThat(quota.path("planned").asText()).isEqualTo("25000 50000");
            for (String command : List.of("tree", "top", "explain")) {
                Views.Result result = views.run(command, "web");
                assertThat(result.out()).contains("default/web", "500m");
                assertThat(result.err()).contains("simulated");
                assertThat(views.json(command, "web").path("simulated").asBoolean())
                        .isTrue();
            }
        }
    }
}
