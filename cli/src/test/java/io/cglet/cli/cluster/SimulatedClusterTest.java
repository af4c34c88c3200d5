package io.cglet.cli.cluster;

import static io.cglet.cli.cluster.ClusterManifests.IDLE;
import static io.cglet.cli.cluster.ClusterManifests.deployment;
import static io.cglet.cli.cluster.ClusterManifests.pod;
import static io.cglet.cli.cluster.ClusterManifests.spec;
import static io.cglet.cli.cluster.SimulatedNodes.NAMES;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Json;
import io.cglet.agent.base.Programs;
import io.cglet.agent.base.StateDir;
import io.cglet.cli.SimulatedNode;
import io.cglet.testing.Await;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;

/** Simulated nodes under the real scheduler and controllers. */
@Tag("cluster")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class SimulatedClusterTest implements DeviceTests, NewerKubernetesTests, NodeAdmissionTests {

    private SimulatedNodes nodes;
    private ControlPlane cluster;
    private Path folder;

    @BeforeAll
    void start(@TempDir Path temporary) throws Exception {
        folder = temporary;
        cluster = new ControlPlane(folder.resolve("control-plane"));
        cluster.kubectl(
                "create clusterrolebinding ask --clusterrole=system:node-bootstrapper --group=system:bootstrappers");
        cluster.kubectl(
                "create clusterrolebinding first --clusterrole=system:certificates.k8s.io:certificatesigningrequests:nodeclient --group=system:bootstrappers");
        cluster.kubectl(
                "create clusterrolebinding again --clusterrole=system:certificates.k8s.io:certificatesigningrequests:selfnodeclient --group=system:nodes");
        Files.writeString(cluster.folder.resolve("token"), cluster.token("system:node:127.0.0.2") + "\n");
        Files.writeString(
                cluster.kubeconfig("127.0.0.2"),
                Files.readString(cluster.kubeconfig("127.0.0.2")).replaceFirst("token: \"\\w+\"", "tokenFile: token"));
        nodes = new SimulatedNodes(cluster, folder);
        nodes.start();
        for (String name : NAMES) {
            cluster.awaitNode(name);
        }
    }

    /** The scheduler's watches back off in an outage too, and until they resume it places pods on old knowledge. */
    private void awaitRecovery() throws Exception {
        for (String name : NAMES) {
            cluster.awaitNode(name);
        }
        cluster.apply(pod("unplaceable", spec(IDLE, "10m", "nodeSelector: {absent: label},")));
        cluster.await(
                "pod unplaceable",
                it -> ControlPlane.condition(it, "PodScheduled").equals("False"));
    }

    @Override
    public ControlPlane cluster() {
        return cluster;
    }

    @Override
    public SimulatedNodes nodes() {
        return nodes;
    }

    @AfterEach
    void clear() throws Exception {
        cluster.kubectl("delete deployments,jobs,pods --all --wait=false");
        cluster.await("pods", it -> it.path("items").isEmpty());
    }

    @AfterAll
    void stop() throws IOException {
        StringBuilder output = new StringBuilder();
        try {
            for (SimulatedNode node : nodes.all()) {
                output.append(node.output());
                node.close();
            }
        } finally {
            cluster.close();
        }
        Files.writeString(ControlPlane.CHECKOUT.resolve("target/simulated-nodes.log"), output);
        assertThat(output).doesNotContain("Exception", "internal error", "answered 422", "answered 400");
    }

    private List<String> awaitPlaces(String app, int running) throws Exception {
        Function<JsonNode, List<String>> places = list -> list.path("items")
                .valueStream()
                .filter(pod -> ControlPlane.condition(pod, "Ready").equals("True")
                        && !pod.path("metadata").has("deletionTimestamp"))
                .map(pod -> pod.at("/spec/nodeName").asText())
                .toList();
        return places.apply(
                cluster.await("pods -l app=" + app, list -> places.apply(list).size() == running));
    }

    private String awaitLog(String pod, int lines) throws Exception {
        return ControlPlane.await(
                "the log of " + pod,
                () -> cluster.attempt("", "logs", pod).out().strip(),
                log -> log.lines().count() >= lines);
    }

    @Test
    void aNodeSaysWhatItHas() throws Exception {
        JsonNode node = cluster.get("node 127.0.0.2");

        assertThat(node.at("/status/allocatable/cpu").asText()).isEqualTo("1");
        assertThat(node.at("/status/allocatable").path("example.com/widget").asText())
                .isEqualTo("2");
        assertThat(node.at("/status/addresses").findValuesAsText("address")).containsOnly("127.0.0.2");
        assertThat(node.at("/spec/taints/0/key").asText()).isEqualTo("test");
        assertThat(cluster.get("lease 127.0.0.2 -n kube-node-lease")
                        .at("/spec/holderIdentity")
                        .asText())
                .isEqualTo("127.0.0.2");
        assertThat(Json.MAPPER
                        // The API server is no proxy for a loopback address.
                        .readTree(cluster.kubectl(
                                "--server https://127.0.0.2:10250 --insecure-skip-tls-verify get --raw /configz"))
                        .at("/kubeletconfig/maxPods")
                        .asInt())
                .isEqualTo(110);
    }

    @Test
    void aDeploymentSpreadsAPodTooLargeWaitsAndADrainMovesPods() throws Exception {
        cluster.apply(deployment("big", 3, spec(IDLE, "600m", "")));
        assertThat(awaitPlaces("big", 3)).containsExactlyInAnyOrderElementsOf(NAMES);
        cluster.apply(
                deployment(
                        "small",
                        6,
                        spec(
                                IDLE,
                                "10m",
                                "topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, nodeTaintsPolicy: Honor, labelSelector: {matchLabels: {app: small}}}],")));
        assertThat(awaitPlaces("small", 6).stream()
                        .collect(Collectors.groupingBy(it -> it, Collectors.counting()))
                        .values())
                .containsExactly(2L, 2L, 2L);
        cluster.apply(pod("huge", spec(IDLE, "2", "")));
        assertThat(cluster.await(
                                "pod huge",
                                it -> ControlPlane.condition(it, "PodScheduled").equals("False"))
                        .toString())
                .contains("Insufficient cpu");

        try {
            cluster.kubectl("drain 127.0.0.2 --force");
            assertThat(awaitPlaces("small", 6)).doesNotContain("127.0.0.2");
            Await.until(
                    () -> assertThat(nodes.get("127.0.0.2").cglet("get", "pods").out())
                            .doesNotContain("small", "big"));
        } finally {
            cluster.kubectl("uncordon 127.0.0.2");
        }
    }

    @Test
    void aJobCompletesAndSeesItsSecretsServicesZoneAndServiceAccount() throws Exception {
        cluster.kubectl("create secret generic db --from-literal=password=hunter2");
        cluster.kubectl("create service clusterip my-db --tcp=5432");
        cluster.apply("""
                {apiVersion: batch/v1, kind: Job, metadata: {name: work}, spec: {completions: 2, template: {spec: {
                  restartPolicy: Never, nodeSelector: {kubernetes.io/hostname: 127.0.0.3},
                  containers: [{name: app, image: none, command: [sh, -c, 'echo $password $MY_DB_SERVICE_PORT $KUBERNETES_SERVICE_HOST $ZONE `cat /var/run/secrets/kubernetes.io/serviceaccount/namespace`'],
                    envFrom: [{secretRef: {name: db}}],
                    env: [{name: ZONE, valueFrom: {fieldRef: {fieldPath: "metadata.labels['topology.kubernetes.io/zone']"}}}]}]}}}}
                """);

        cluster.await("job work", it -> ControlPlane.condition(it, "Complete").equals("True"));
        assertThat(cluster.kubectl("logs job/work")).isEqualTo("hunter2 5432 10.96.0.1 zone-2 default");
    }

    @Test
    void theSchedulerPreemptsAndAResizeKeepsTheProcess() throws Exception {
        String here = "nodeSelector: {kubernetes.io/hostname: localhost},";
        cluster.kubectl("create priorityclass high --value=1000");
        cluster.apply(pod("low", spec(IDLE, "800m", here)));
        cluster.awaitPhase("low", "Running");
        cluster.apply(pod("high", spec(IDLE, "800m", here + "priorityClassName: high,")));
        cluster.awaitPhase("high", "Running");
        assertThat(cluster.get("pod low").isMissingNode()).isTrue();

        String pid = awaitLog("high", 1);
        String resize =
                "patch pod high --subresource resize -p {\"spec\":{\"containers\":[{\"name\":\"app\",\"resources\":{\"requests\":{\"cpu\":\"%s\"}}}]}}";
        cluster.kubectl(resize.formatted("3"));
        assertThat(cluster.await(
                                "pod high",
                                it -> ControlPlane.condition(it, "PodResizePending")
                                        .equals("True"))
                        .toString())
                .contains("Infeasible");
        cluster.kubectl(resize.formatted("300m"));
        JsonNode resized = cluster.await(
                "pod high",
                it -> it.at("/status/containerStatuses/0/resources/requests/cpu")
                        .asText()
                        .equals("300m"));
        assertThat(ControlPlane.condition(resized, "PodResizePending")).isEmpty();
        assertThat(awaitLog("high", 1)).isEqualTo(pid);
    }

    @Test
    void theClustersQuotaAndLimitRangeHoldAndAFilesDoNotReachItsPods() throws Exception {
        nodes.get("localhost")
                .write(
                        "quota",
                        "{apiVersion: v1, kind: ResourceQuota, metadata: {name: none, namespace: team}, spec: {hard: {pods: 0}}}");
        cluster.kubectl("create namespace team");
        cluster.apply("""
                {apiVersion: v1, kind: List, items: [
                 {apiVersion: v1, kind: LimitRange, metadata: {name: l, namespace: team}, spec: {limits: [{type: Container, default: {memory: 64Mi}}]}},
                 {apiVersion: v1, kind: ResourceQuota, metadata: {name: q, namespace: team}, spec: {hard: {pods: 1}}}]}
                """);
        cluster.await("-n team serviceaccount default", JsonNode::isObject);
        cluster.await("-n team quota q", it -> it.path("status").has("used"));
        cluster.succeed(
                "---\n" + pod("one", spec(IDLE, "10m", "nodeName: localhost,")), "-n", "team", "apply", "-f", "-");

        assertThat(cluster.awaitPhase("one -n team", "Running")
                        .at("/status/containerStatuses/0/resources/limits/memory")
                        .asText())
                .isEqualTo("64Mi");
        assertThat(cluster.attempt("---\n" + pod("two", spec(IDLE, "10m", "")), "-n", "team", "apply", "-f", "-")
                        .err())
                .contains("exceeded quota");
        cluster.kubectl("-n team delete pod one");
    }

    @Test
    void aNodeUnderPressureGetsNoNewPod() throws Exception {
        nodes.reconfigure("127.0.0.2", "evictionHard: {pid.available: '99999999'}");
        try {
            cluster.await(
                    "node 127.0.0.2", it -> it.at("/spec/taints").toString().contains("pid-pressure"));
            cluster.apply(deployment("many", 6, spec(IDLE, "10m", "")));
            assertThat(awaitPlaces("many", 6)).doesNotContain("127.0.0.2");
        } finally {
            nodes.reconfigure("127.0.0.2", "");
            cluster.awaitNode("127.0.0.2");
        }
    }

    @Test
    void aFilesPodIsMirroredWithoutItsSecretsAndCounted() throws Exception {
        Path file = nodes.get("localhost")
                .write(
                        "own",
                        SimulatedNode.pod(
                                "own",
                                "echo mine; exec sleep 9999",
                                "",
                                "env: [{name: KEY, value: hunter3}]\n    resources: {requests: {cpu: 900m}}"));
        try {
            JsonNode mirror = cluster.awaitPhase("own-localhost", "Running");
            assertThat(mirror.toString()).doesNotContain("hunter3");
            assertThat(awaitLog("own-localhost", 1)).isEqualTo("mine");
            assertThat(cluster.attempt("", "exec", "own-localhost", "--", "true")
                            .err())
                    .contains("a host pod");

            cluster.kubectl("delete pod own-localhost --wait=false");
            cluster.await(
                    "pod own-localhost",
                    it -> it.isObject() && !it.at("/metadata/uid").equals(mirror.at("/metadata/uid")));
            cluster.awaitPhase("own-localhost", "Running");

            cluster.apply(pod("late", spec(IDLE, "500m", "nodeSelector: {kubernetes.io/hostname: localhost},")));
            cluster.await(
                    "pod late", it -> ControlPlane.condition(it, "PodScheduled").equals("False"));
        } finally {
            Files.delete(file);
        }
        cluster.awaitPhase("late", "Running");
    }

    @Test
    void podsRunAndRestartWhileTheApiServerAndTheAgentAreAway() throws Exception {
        cluster.kubectl("create configmap words --from-literal=WORD=kept");
        cluster.apply(pod("stays", spec(IDLE, "10m", "nodeName: localhost,")));
        cluster.apply(pod("again", spec("echo $$$$ $WORD; exec sleep 9999", "10m", "nodeName: localhost,"))
                .replace("image: none,", "image: none, envFrom: [{configMapRef: {name: words}}],"));
        String stays = awaitLog("stays", 1);
        long first = Long.parseLong(awaitLog("again", 1).split(" ", -1)[0]);
        SimulatedNode node = nodes.get("localhost");

        cluster.tell("stop-api");
        try {
            nodes.agent("localhost").destroyForcibly().waitFor();
            nodes.launch("localhost");
            ProcessHandle.of(first).orElseThrow().destroyForcibly();
            node.await("again", "/status/containerStatuses/0/restartCount", "1");
            Await.until(() -> assertThat(node.cglet("logs", "again").out())
                    .endsWith(" kept\n")
                    .doesNotStartWith(first + " "));
            node.awaitEvent("ApiServerAway");
        } finally {
            cluster.tell("start-api");
        }

        cluster.await(
                "pod again",
                it -> it.at("/status/containerStatuses/0/restartCount").asInt() == 1);
        assertThat(awaitLog("stays", 1)).isEqualTo(stays);
        assertThat(cluster.get("pod stays")
                        .at("/status/containerStatuses/0/restartCount")
                        .asInt(-1))
                .isZero();
        awaitRecovery();
    }

    @Test
    void secretsReachNoDiskAndAfterARebootPodsWaitForTheApiServer() throws Exception {
        cluster.kubectl("create secret generic hidden --from-literal=WORD=open-sesame");
        cluster.apply(pod("needy", spec("echo $$$$ ${#WORD}; exec sleep 9999", "10m", "nodeName: localhost,"))
                .replace("image: none,", "image: none, envFrom: [{secretRef: {name: hidden}}],"));
        long first = Long.parseLong(awaitLog("needy", 1).split(" ", -1)[0]);
        SimulatedNode node = nodes.get("localhost");
        assertThat(Programs.run(
                                List.of(
                                        "grep",
                                        "-rlE",
                                        "open-sesame|b3Blbi1zZXNhbWU|eyJhbGci",
                                        folder.resolve("localhost/state").toString()),
                                Map.of(),
                                "",
                                Duration.ofMinutes(1))
                        .out())
                .isEmpty();

        cluster.tell("stop-api");
        try {
            nodes.agent("localhost").destroyForcibly().waitFor();
            ProcessHandle.of(first).orElseThrow().destroyForcibly();
            new StateDir(folder.resolve("localhost/state")).runtimeDir().remove();
            nodes.launch("localhost");
            node.awaitEvent("FailedMount", "Waiting for the API server");
        } finally {
            cluster.tell("start-api");
        }

        cluster.await(
                "pod needy",
                it -> it.at("/status/containerStatuses/0/restartCount").asInt() == 1);
        assertThat(awaitLog("needy", 1)).endsWith(" 11");
        awaitRecovery();
    }

    @Test
    void aRefusedEditTakesNothingFromARunningPod() throws Exception {
        cluster.kubectl("create secret generic still --from-literal=WORD=kept");
        cluster.apply(pod("edited", spec("echo $$$$ $WORD; exec sleep 9999", "10m", "nodeName: localhost,"))
                .replace("image: none,", "image: none, envFrom: [{secretRef: {name: still}}],"));
        long first = Long.parseLong(awaitLog("edited", 1).split(" ", -1)[0]);
        cluster.kubectl("annotate pod edited cglet/pids=lots");
        nodes.get("localhost").awaitEvent("apply the edit", "lots");

        ProcessHandle.of(first).orElseThrow().destroyForcibly();
        cluster.await(
                "pod edited",
                it -> it.at("/status/containerStatuses/0/restartCount").asInt() == 1);
        assertThat(awaitLog("edited", 1)).endsWith(" kept");
    }

    @Test
    void aBootstrappedCertificateIsRenewed() throws Exception {
        cluster.await(
                "csr",
                it -> it.path("items")
                        .valueStream()
                        .anyMatch(csr -> csr.at("/spec/username").asText().equals("system:node:127.0.0.3")
                                && csr.path("status").has("certificate")));
        cluster.apply(pod("after", spec(IDLE, "10m", "nodeName: 127.0.0.3,")));

        cluster.awaitPhase("after", "Running");
        assertThat(Files.getPosixFilePermissions(folder.resolve("issued.kubeconfig")))
                .hasSize(2);
    }

    @Test
    void aNodeWithRunningPodsOnlyRenewsItsLease() throws Exception {
        int before = cluster.requestsOf("127.0.0.2").size();
        cluster.apply(deployment("ten", 10, spec(IDLE, "10m", "nodeName: 127.0.0.2,")));
        awaitPlaces("ten", 10);
        Thread.sleep(2000); // for the last events
        List<String> started = cluster.requestsOf("127.0.0.2");
        List<String> later = ControlPlane.await(
                "three renewals", () -> cluster.requestsOf("127.0.0.2"), all -> all.size() >= started.size() + 3);

        System.out.println("starting 10 pods took "
                + started.stream()
                        .skip(before)
                        .collect(Collectors.groupingBy(it -> it, TreeMap::new, Collectors.counting())));
        assertThat(later.stream().skip(started.size()))
                .contains("update leases")
                .noneMatch(it -> it.contains("pods status") || it.contains("events"));
    }
}
