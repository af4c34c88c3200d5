package io.cglet.cli.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.plugin.RootDir;
import io.cglet.cli.plugins.SmallDevicePlugin;
import io.cglet.cli.plugins.SmallDraDriver;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;

/** Device plugins and DRA under the real scheduler. They share the control plane of {@link SimulatedClusterTest}. */
interface DeviceTests {
    ControlPlane cluster();

    /** That of the node {@code localhost}. */
    private Path stateDir() {
        return cluster().folder.resolveSibling("localhost").resolve("state");
    }

    private void run(String pod, String variable, String resources, String claim) throws IOException {
        cluster().apply("""
                {apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {terminationGracePeriodSeconds: 1, resourceClaims: [%s],
                 containers: [{name: app, image: none, command: [sh, -c, 'echo $%s; exec sleep 999'], resources: {%s}}]}}""".formatted(pod, claim, variable, resources));
    }

    private String awaitLog(String pod) throws Exception {
        return ControlPlane.await(
                "the log of " + pod,
                () -> cluster().attempt("", "logs", pod).out().strip(),
                log -> !log.isEmpty());
    }

    @Test
    default void theSchedulerSendsAPodToTheNodeThatHasItsDevice() throws Exception {
        try (SmallDevicePlugin plugin = new SmallDevicePlugin(List.of("a"), (id, given) -> {})) {
            run("carded", "CARDS", "limits: {example.com/card: 1}", "");
            plugin.register(new RootDir(stateDir().resolve("kubelet")));

            assertThat(awaitLog("carded")).isEqualTo("a");
        }
        JsonNode node = cluster()
                .await(
                        "node localhost",
                        it -> it.at("/status/allocatable/example.com~1card")
                                .asText()
                                .equals("0"));
        assertThat(node.at("/status/capacity/example.com~1card").asText()).isEqualTo("1");
        assertThat(cluster().get("pod carded").at("/status/phase").asText()).isEqualTo("Running");
    }

    @Test
    @EnabledIfEnvironmentVariable(named = "CONTROL_PLANE", matches = "newest")
    default void claimsAreSharedOrMadeFromATemplateAndADriverThatGoesLosesItsSlices() throws Exception {
        String request = "{devices: {requests: [{name: card, exactly: {deviceClassName: card}}]}}";
        try (SmallDraDriver driver =
                new SmallDraDriver(Files.createDirectories(stateDir().resolve("cdi")))) {
            driver.listen(
                    new RootDir(stateDir().resolve("kubelet")).pluginsRegistry().resolve("dra.sock"));
            cluster()
                    .apply(Stream.of(
                                    "DeviceClass, metadata: {name: card}, spec: {}",
                                    "ResourceSlice, metadata: {name: cards}, spec: {driver: " + SmallDraDriver.NAME
                                            + ", nodeName: localhost, pool: {name: pool, generation: 1, resourceSliceCount: 1}, devices: [{name: a}, {name: b}]}",
                                    "ResourceClaim, metadata: {name: shared}, spec: " + request,
                                    "ResourceClaimTemplate, metadata: {name: own}, spec: {spec: " + request + "}")
                            .map("{apiVersion: resource.k8s.io/v1, kind: %s}"::formatted)
                            .collect(Collectors.joining("\n---\n")));
            run("one", "CLAIM", "claims: [{name: c}]", "{name: c, resourceClaimName: shared}");
            run("two", "CLAIM", "claims: [{name: c}]", "{name: c, resourceClaimName: shared}");
            run("three", "CLAIM", "claims: [{name: c}]", "{name: c, resourceClaimTemplateName: own}");
            assertThat(List.of(awaitLog("one"), awaitLog("two"))).containsOnly("shared");
            assertThat(awaitLog("three")).startsWith("three-c-");

            cluster().kubectl("delete pod one three");
            assertThat(driver.prepared).containsExactly("shared");

            driver.unprepareError = "busy";
            cluster().kubectl("delete pod two --wait=false");
            JsonNode stopped = cluster()
                    .await(
                            "pod two",
                            it -> it.at("/status/containerStatuses/0/state").has("terminated"));
            assertThat(stopped.at("/status/phase").asText())
                    .as("while its claim is prepared")
                    .isEqualTo("Running");
            driver.unprepareError = "";
            cluster().await("pods", it -> it.path("items").isEmpty());
            assertThat(driver.prepared).isEmpty();
        }
        cluster().await("resourceslices", it -> it.path("items").isEmpty());
    }
}
