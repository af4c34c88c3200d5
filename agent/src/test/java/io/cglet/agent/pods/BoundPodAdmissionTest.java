package io.cglet.agent.pods;

import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.ArgumentMatchers.any;
import static org.mockito.Mockito.doAnswer;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import io.cglet.agent.base.Io;
import io.cglet.agent.model.api.ClusterNode;
import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.DeclaredStorage;
import io.cglet.agent.model.api.Grants;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.model.config.ImageConfig;
import io.cglet.agent.policy.lifecycle.SourceKind;
import io.cglet.agent.runtime.cri.CriSupport;
import io.cglet.agent.source.SourceSnapshot;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The checks that a kubelet makes of a pod that names its node, with its reasons. */
class BoundPodAdmissionTest {
    private static final String NODE = """
            {metadata: {labels: {disk: ssd}}, status: {capacity: {example.com/widget: '2'}},
             spec: {taints: [{key: cordoned, effect: NoSchedule}%s]}}""";
    private static final String TAINTED = NODE.formatted(", {key: broken, effect: NoExecute}");

    private final TestNode node = new TestNode();

    @BeforeEach
    void refuseAsTheRealRuntimeDoes() {
        FakeImages images = node.stubbedImages();
        doAnswer(call -> CriSupport.of(call.getArgument(0), ImageConfig.DEFAULTS))
                .when(images)
                .support(any());
        node.restartAgent();
    }

    private static ObjectNode yaml(String text) {
        return (ObjectNode) Io.get(() -> new YAMLMapper().readTree(text));
    }

    private static Pod pod(String name, String labels, String spec, String requests) {
        return Pod.of(yaml(
                "{metadata: {name: %s, uid: %s, labels: {%s}}, spec: {containers: [{name: app, image: app, command: [a], resources: {requests: {%s}}}], %s}}"
                        .formatted(name, new UUID(1, name.hashCode()), labels, requests, spec)));
    }

    private void offer(String nodeObject, Pod... pods) {
        Map<String, Grants> grants =
                Stream.of(pods).collect(Collectors.toMap(it -> it.clusterUid().orElseThrow(), it -> Grants.NONE));
        node.publish(new SourceSnapshot(
                SourceKind.API_SERVER,
                Stream.of(pods)
                        .map(it -> Workload.of(it, SourceSnapshot.CLUSTER))
                        .toList(),
                new SourceSnapshot.Undecided(Set.of(), Set.of(), grants.keySet()),
                Map.of(),
                Set.of(),
                new ConfigObjects(Map.of(), Map.of(), grants),
                Policies.NONE,
                DeclaredStorage.NONE,
                ClusterNode.of(yaml(nodeObject))));
        node.settle();
    }

    private String outcome(String pod) {
        return (node.status(pod, "/phase") + " " + node.status(pod, "/reason")).strip();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            Running | nodeSelector: {disk: ssd, kubernetes.io/os: linux}, os: {name: linux}
            Failed NodeAffinity | nodeSelector: {disk: hdd}
            Failed NodeAffinity | affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [other]}]}]}}}
            Running | affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [node]}]}]}}}
            Running | affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {matchLabels: {a: b}}}]}}
            Failed PodOSNotSupported | os: {name: windows}
            Failed SysctlForbidden | securityContext: {sysctls: [{name: kernel.msgmax, value: "10000"}]}
            Running | securityContext: {sysctls: [{name: kernel/shm_rmid_forced, value: "1"}]}
            """)
    void aNewPodIsHeldToTheNodesLabelsAndSystemButNotToNoSchedule(String outcome, String spec) {
        offer(NODE.formatted(""), pod("web", "", spec, ""));

        assertThat(outcome("web")).isEqualTo(outcome);
    }

    @Test
    void itsOwnLabelMustNotNameAnotherSystem() {
        offer(NODE.formatted(""), pod("web", "kubernetes.io/os: windows", "", ""));

        assertThat(outcome("web")).isEqualTo("Failed PodOSSelectorNodeLabelDoesNotMatch");
    }

    @Test
    void itHasToTolerateNoExecute() {
        offer(
                TAINTED,
                pod("plain", "", "", ""),
                pod("tolerant", "", "tolerations: [{key: broken, operator: Exists}]", ""));

        assertThat(outcome("plain")).isEqualTo("Failed TaintToleration");
        assertThat(outcome("tolerant")).isEqualTo("Running");
    }

    @Test
    void aPodThatHasRunIsNotRejectedForWhatChangedSince() {
        Pod pod = pod("web", "", "nodeSelector: {disk: ssd}", "example.com/widget: 2");
        offer(NODE.formatted(""), pod);
        String changed = TAINTED.replace("ssd", "hdd");

        offer(changed, pod);
        node.restartAgent();
        offer(changed, pod);
        node.reboot();
        offer(changed, pod);

        assertThat(node.running()).containsExactly("web/app");
    }

    @Test
    void anExtendedResourceIsCountedIfTheNodeHasItAndIsOtherwiseTheClusters() {
        offer(
                NODE.formatted(""),
                pod("first", "", "", "example.com/widget: 2"),
                pod("second", "", "", "example.com/widget: 1"),
                pod("licensed", "", "", "example.com/licence: 1"));

        assertThat(Stream.of("first", "second", "licensed").map(this::outcome))
                .containsExactly("Running", "Failed OutOfexample.com/widget", "Running");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        external | 192.0.2.7,2001:db8::1
        ''       | 127.0.0.1
        """)
    void podsGiveTheHostAddressesThatACloudControllerChose(String provider, String addresses) {
        node.reload("cglet: {cloudProvider: '" + provider + "'}");
        offer(NODE.formatted(""), pod("web", "", "", ""));

        offer("""
            {status: {addresses: [{type: ExternalIP, address: 192.0.2.9}, {type: ExternalIP, address: '2001:db8::1'},
              {type: Hostname, address: node}, {type: InternalIP, address: 192.0.2.7}]}}""", pod("web", "", "", ""));

        assertThat(String.join(",", node.reconciler().policy().addresses())).isEqualTo(addresses);
        assertThat(outcome("web")).isEqualTo("Running");
    }

    @Test
    void aContainersStatusListsItsMounts() {
        offer(NODE.formatted(""), Pod.of(yaml("""
            {metadata: {name: web, uid: %s}, spec: {volumes: [{name: a, emptyDir: {}}], containers: [{name: app, image: app, command: [a],
              volumeMounts: [{name: a, mountPath: /rw}, {name: a, mountPath: /ro, readOnly: true}]}]}}""".formatted(new UUID(1, 1)))));

        assertThat(Stream.of("0/mountPath", "0/readOnly", "1/readOnly", "1/recursiveReadOnly"))
                .map(field -> node.status("web", "/containerStatuses/0/volumeMounts/" + field))
                .containsExactly("/rw", "", "true", "Disabled");
    }
}
