package io.cglet.cli.cluster;

import static io.cglet.cli.cluster.ClusterManifests.IDLE;
import static io.cglet.cli.cluster.ClusterManifests.pod;
import static io.cglet.cli.cluster.ClusterManifests.spec;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Json;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;

/** Tests of versions, generations, restart rules and debugging. They share the control plane of {@link SimulatedClusterTest}. */
interface NewerKubernetesTests {
    ControlPlane cluster();

    @Test
    default void aNodeStatesItsServersReleaseAndServesWhatPrometheusScrapes() throws Exception {
        cluster()
                .apply(pod(
                        "probed",
                        "nodeName: 127.0.0.3, "
                                + spec(IDLE, "10m", "")
                                        .replace("image:", "readinessProbe: {exec: {command: ['true']}}, image:")));
        cluster().await("pod probed", it -> ControlPlane.condition(it, "Ready").equals("True"));
        String get = "--server https://127.0.0.3:10250 --insecure-skip-tls-verify get --raw ";
        String minor = Json.MAPPER
                .readTree(cluster().kubectl("get --raw /version"))
                .path("minor")
                .asText();

        assertThat(cluster()
                        .get("node 127.0.0.3")
                        .at("/status/nodeInfo/kubeletVersion")
                        .asText())
                .startsWith("v1." + minor + ".");
        assertThat(cluster().kubectl(get + "/metrics"))
                .contains(
                        "kubernetes_build_info{git_version=\"v1." + minor,
                        "rest_client_requests_total{code=\"200\",host=\"127.0.0.1:6443\",method=\"PATCH\"}",
                        "kubelet_certificate_manager_client_ttl_seconds ",
                        "kubelet_pod_start_duration_seconds_count ",
                        "kubelet_pod_worker_duration_seconds_count{operation_type=\"create\"}",
                        "kubelet_cgroup_manager_duration_seconds_count{operation_type=\"create\"}",
                        "volume_manager_total_volumes{plugin_name=\"kubernetes.io/projected\",state=\"actual_state_of_world\"} 1.0");
        assertThat(cluster().kubectl(get + "/metrics/probes")).containsPattern("pod=\"probed\".*result=\"successful\"");
    }

    @Test
    default void kubectlDebugRunsACommandInAPod() throws Exception {
        cluster().apply(pod("debugged", spec(IDLE, "10m", "")));
        cluster().awaitPhase("debugged", "Running");

        cluster()
                .succeed(
                        "",
                        "debug",
                        "debugged",
                        "--profile=baseline",
                        "--image=none",
                        "-c",
                        "look",
                        "--",
                        "sh",
                        "-c",
                        "echo seen; exit 3");

        JsonNode pod = cluster()
                .await(
                        "pod debugged",
                        it -> it.at("/status/ephemeralContainerStatuses/0/state/terminated/exitCode")
                                        .asInt()
                                == 3);
        assertThat(cluster().kubectl("logs debugged -c look")).isEqualTo("seen");
        assertThat(ControlPlane.condition(pod, "Ready")).isEqualTo("True");
        assertThat(pod.at("/status/containerStatuses/0/restartCount").asInt()).isZero();
    }

    @Test
    @EnabledIfEnvironmentVariable(named = "CONTROL_PLANE", matches = "newest")
    default void theStatusFollowsThePodsGeneration() throws Exception {
        cluster().apply(pod("counted", spec(IDLE, "10m", "")));
        assertThat(cluster()
                        .awaitPhase("counted", "Running")
                        .at("/status/observedGeneration")
                        .asInt())
                .isOne();

        cluster().kubectl("patch pod counted -p {\"spec\":{\"activeDeadlineSeconds\":9999}}");

        JsonNode pod = cluster()
                .await("pod counted", it -> it.at("/status/observedGeneration").asInt() == 2);
        assertThat(pod.at("/status/conditions").valueStream())
                .filteredOn(it -> it.path("type").asText().equals("Ready"))
                .map(it -> it.path("observedGeneration").asInt())
                .containsExactly(2);
    }

    @Test
    @EnabledIfEnvironmentVariable(named = "CONTROL_PLANE", matches = "newest")
    default void aRuleRestartsAContainerThatTakesItsExitCodeFromAFile() throws Exception {
        cluster().apply(pod("ruled", """
                restartPolicy: Never, volumes: [{name: v, emptyDir: {}}],
                initContainers: [{name: init, image: none, command: [sh, -c, "echo CODE=\\\\'42\\\\' >/mnt/env"], volumeMounts: [{name: v, mountPath: /mnt}]}],
                containers: [{name: app, image: none, command: [sh, -c, "echo CODE=\\\\'0\\\\' >/mnt/env; exit $CODE"], volumeMounts: [{name: v, mountPath: /mnt}],
                 env: [{name: CODE, valueFrom: {fileKeyRef: {volumeName: v, path: env, key: CODE}}}],
                 restartPolicy: Never, restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [42]}}]}]"""));

        JsonNode app = cluster().awaitPhase("ruled", "Succeeded").at("/status/containerStatuses/0");

        assertThat(app.path("restartCount").asInt()).isOne();
        assertThat(app.at("/lastState/terminated/exitCode").asInt()).isEqualTo(42);
    }
}
