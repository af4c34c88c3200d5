package io.cglet.agent.source.apiserver;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.sun.net.httpserver.HttpServer;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.StaticPod;
import io.cglet.agent.model.config.ConfigReader;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.model.config.NodeRestrictions;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.source.JoinOptions;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a node asks of its cluster, and leaves to it, in a kubelet's place. */
class JoiningTest {
    private static final String LIST = "{kind: List, metadata: {resourceVersion: '1'}, items: [%s]}";
    private static final String NODE = "{metadata: {name: node}, status: {addresses: [%s]}}";
    private static final String NAMED = "{type: Hostname, address: node}, {type: InternalIP, address: '192.0.2.1'}";
    private static final String REQUEST = "POST /apis/certificates.k8s.io/v1/certificatesigningrequests";

    private final FakeApi api = new FakeApi();
    private final EventLog events = new EventLog(api.clock, "node", api.events::add);
    private final Reflector known = new Reflector(api.context, "/api/v1/nodes", "", key -> {});

    @TempDir
    Path folder;

    private void list(String items) {
        api.answers.add(LIST.formatted(items));
        known.start();
        api.advanceSeconds(0);
    }

    private static NodeConfig config(String yaml) {
        return ConfigReader.read("config.yaml", yaml.getBytes(UTF_8)).config().orElseThrow();
    }

    private ServingCertificate serving() {
        return new ServingCertificate(
                new SigningRequests(SigningRequests.Kind.SERVING, api, "node", events),
                known,
                new StateDir(folder),
                api.clock);
    }

    /** Has a certificate that lasts 100 hours issued. */
    private void issue(ServingCertificate serving) throws IOException {
        api.answers.add("{metadata: {name: csr-1}}");
        assertThat(serving.keepValid()).isFalse();
        api.answers.add("{status: {}}");
        assertThat(serving.keepValid()).isFalse();
        Instant now = api.clock.now().wall();
        String pem = Certificates.blocks(
                Pem.selfSigned("node", "192.0.2.1", now, now.plus(Duration.ofHours(100))), "CERTIFICATE");
        api.answers.add("{status: {certificate: '" + Base64.getEncoder().encodeToString(pem.getBytes(UTF_8)) + "'}}");
        assertThat(serving.keepValid()).isTrue();
    }

    @Test
    void aServingCertificateOutlastsARestartAndIsRenewedLateInItsLife() throws IOException {
        list(NODE.formatted(NAMED));
        issue(serving());
        assertThat(api.bodies.get(0).at("/spec/signerName").asText()).isEqualTo("kubernetes.io/kubelet-serving");

        ServingCertificate next = serving();
        api.clock.advance(Duration.ofHours(69));
        next.keepValid();
        assertThat(api.requests).containsOnlyOnce(REQUEST);
        api.clock.advance(Duration.ofHours(22));
        next.keepValid();
        assertThat(api.requests).filteredOn(REQUEST::equals).hasSize(2);
    }

    @Test
    void aNewAddressOfTheNodeNeedsANewServingCertificate() throws IOException {
        list(NODE.formatted(NAMED));
        ServingCertificate serving = serving();
        issue(serving);

        api.lastWatch()
                .events()
                .accept(FakeApi.json("{type: MODIFIED, object: "
                        + NODE.formatted(NAMED + ", {type: ExternalIP, address: '192.0.2.9'}") + "}"));
        api.advanceSeconds(0);
        serving.keepValid();

        assertThat(api.requests).filteredOn(REQUEST::equals).hasSize(2);
    }

    @Test
    void anExternalCloudProviderGetsItsTaintAndHintAndKeepsItsAddresses() {
        NodeConfig config = config("cglet: {cloudProvider: external, nodeIP: 192.0.2.1}");
        ObjectNode wanted = (ObjectNode) FakeApi.json(NODE.formatted(NAMED));
        CloudProvider.prepareRegistration(config, wanted);
        assertThat(wanted.at("/spec/taints/0/key").asText()).endsWith("/uninitialized");
        assertThat(wanted.at("/metadata/annotations").valueStream().map(JsonNode::asText))
                .containsExactly("192.0.2.1");
        assertThat(CloudProvider.annotationPatch(config, wanted)).isEmpty();
        assertThat(CloudProvider.annotationPatch(NodeConfig.DEFAULTS, wanted)
                        .orElseThrow()
                        .toString())
                .contains("provided-node-ip\":null");

        ObjectNode there = (ObjectNode) FakeApi.json(NODE.formatted("{type: ExternalIP, address: '192.0.2.9'}"));
        CloudProvider.leaveAddresses(config, wanted, List.of(there));
        assertThat(wanted.path("status")).isEqualTo(there.path("status"));
    }

    @Test
    void withoutANodeIpTheCloudProviderIsWaitedFor() {
        ObjectNode wanted = (ObjectNode) FakeApi.json(NODE.formatted(NAMED));
        CloudProvider.leaveAddresses(config("cglet: {cloudProvider: external}"), wanted, List.of());
        assertThat(wanted.findValuesAsText("type")).containsExactly("Hostname");
    }

    @Test
    void aStaticPodsMirrorHasItsNameAndAnnotationsAndAHashOfAllItsSpec() {
        Function<String, ObjectNode> mirror = command -> {
            Pod pod = StaticPod.of(
                    Pod.of((ObjectNode) FakeApi.json(
                            "{metadata: {name: etcd, annotations: {url: here, kubectl.kubernetes.io/last-applied-configuration: hunter2}}, spec: {containers: [{name: a, command: [%s]}]}}"
                                    .formatted(command))),
                    "node");
            assertThat(pod.isCritical()).isTrue();
            DesiredPod desired = new DesiredPod(pod, "etcd.yaml", Optional.empty(), Optional.empty());
            return MirrorPods.of(PodState.create("u", desired, pod, api.clock.now()), "node", "n");
        };

        assertThat(mirror.apply("a").at("/metadata/name").asText()).isEqualTo("etcd-node");
        assertThat(mirror.apply("hunter2").toString())
                .contains("\"url\":\"here\"")
                .doesNotContain("hunter2");
        assertThat(MirrorPods.isCurrent(mirror.apply("a"), mirror.apply("a"))).isTrue();
        assertThat(MirrorPods.isCurrent(mirror.apply("a"), mirror.apply("b"))).isFalse();
    }

    @Test
    void aKubeconfigThatChangesIsReadAgainAndABadOneChangesNothing() throws IOException {
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/", exchange -> {
            exchange.sendResponseHeaders(200, 0);
            exchange.getResponseBody()
                    .write(("\"" + exchange.getRequestHeaders().getFirst("Authorization") + "\"").getBytes(UTF_8));
            exchange.close();
        });
        server.start();
        try {
            String text = """
                    current-context: c
                    contexts: [{name: c, context: {cluster: c, user: u}}]
                    clusters: [{name: c, cluster: {server: 'http://127.0.0.1:%d'}}]
                    users: [{name: u, user: {token: first}}]
                    """.formatted(server.getAddress().getPort());
            Path file = Files.writeString(folder.resolve("kubeconfig"), text);
            Credentials credentials = new Credentials(
                    new JoinOptions(file, Optional.empty(), "1"),
                    "node",
                    new StateDir(folder),
                    false,
                    api.clock,
                    events);

            Files.writeString(file, "");
            assertThatThrownBy(credentials::keepValid).hasMessageContaining("is empty");
            assertThat(credentials.api().get("/").asText()).isEqualTo("Bearer first");

            Files.writeString(file, text.replace("first", "second"));
            credentials.keepValid();
            assertThat(credentials.api().get("/").asText()).isEqualTo("Bearer second");
        } finally {
            server.stop(0);
        }
    }

    @ParameterizedTest
    @CsvSource({"100, false", "-1, true", "0, true"})
    void aKubeletsKubeconfigGivesWayToBootstrappingIfItHasExpiredOrLostItsCertificate(int hoursLeft, boolean bootstraps)
            throws IOException {
        String text =
                "{current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}], clusters: [{name: c, cluster: {server: '127.0.0.1:1'}}], users: [{name: u, user: {%s}}]}";
        Path kubeconfig = Files.writeString(
                folder.resolve("kubelet.conf"),
                text.formatted("client-certificate: old.pem, client-key: old.pem, as-user-extra: {}"));
        Path bootstrap = Files.writeString(folder.resolve("bootstrap.conf"), text.formatted("token: abc"));
        if (hoursLeft != 0) {
            Files.writeString(
                    folder.resolve("old.pem"),
                    Pem.selfSigned(
                            "node",
                            "192.0.2.1",
                            Instant.EPOCH,
                            api.clock.now().wall().plus(Duration.ofHours(hoursLeft))));
        }

        Credentials credentials = new Credentials(
                new JoinOptions(kubeconfig, Optional.of(bootstrap), "1"),
                "node",
                new StateDir(folder),
                false,
                api.clock,
                events);

        assertThat(credentials.isBootstrapping()).isEqualTo(bootstraps);
        assertThat(credentials.rotated().isEmpty()).isEqualTo(bootstraps);
    }

    @Test
    void fieldsThatANodeCannotHonourAreNamedAndTheirDefaultsAreNot() {
        assertThat(config("{cgroupRoot: /, podsPerCore: 0, staticPodURL: '', cgroupsPerQOS: true}")
                        .cluster()
                        .restrictions())
                .isEqualTo(NodeRestrictions.NONE);
        assertThat(config("{cgroupRoot: /kubelet, podsPerCore: 2, staticPodURL: 'http://a', enableServer: false}")
                        .cluster()
                        .restrictions()
                        .unsupported())
                .map(it -> it.split(" ", 2)[0])
                .containsExactlyInAnyOrder("cgroupRoot", "podsPerCore", "staticPodURL", "enableServer");
    }
}
