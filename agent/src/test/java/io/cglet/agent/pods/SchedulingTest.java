package io.cglet.agent.pods;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.policy.admission.NodePlan;
import io.cglet.agent.policy.resources.DeviceInventory;
import io.cglet.cgroupfs.BlockDevice;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The fields that a scheduler acts on, in a cluster of one node. */
class SchedulingTest {
    private static final String REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution";
    private static final String HERE = "topologyKey: kubernetes.io/hostname";

    private final TestNode node = new TestNode();

    private static String pod(String name, String metadata, String fields) {
        return "{apiVersion: v1, kind: Pod, metadata: {name: %s, %s}, spec: {%s containers: [{name: app, command: [x]}]}}"
                .formatted(name, metadata, fields);
    }

    private static String affinity(String kind, String app, String term) {
        return "affinity: {%s: {%s: [{labelSelector: {matchLabels: {app: %s}}, %s}]}},"
                .formatted(kind, REQUIRED, app, term);
    }

    private static String deployment(String fields, String version, String podFields) {
        return Workloads.replicas("Deployment", fields, version)
                .replace("{containers:", "{" + podFields + " containers:");
    }

    private String why(String pod) {
        return node.status(pod, "/reason") + ": " + node.status(pod, "/message");
    }

    @Test
    void aGatedPodStartsWhenItsGatesAreRemovedAndCannotGetThemBack() {
        String gated = pod("web", "", "schedulingGates: [{name: example.com/licence}],");
        node.want(gated);
        assertThat(why("web")).contains("SchedulingGated", "example.com/licence");
        assertThat(node.condition("web", "PodScheduled")).isEqualTo("False SchedulingGated");

        node.want(pod("web", "", ""));
        assertThat(node.condition("web", "PodScheduled")).isEqualTo("True");

        node.want(gated);
        assertThat(node.done()).containsExactly("start web/app");
        assertThat(node.messages("InvalidManifest")).singleElement().asString().contains("schedulingGates");
    }

    @Test
    void aPodRunsOnlyOnTheNodeThatItNamesUnlessAClusterPutItThere() {
        node.want(
                pod("here", "", "nodeName: node,"),
                pod("there", "", "nodeName: other,"),
                pod("saved", "uid: 0b7e5c1a", "nodeName: other,"));

        assertThat(node.running()).containsExactly("here/app", "saved/app");
        assertThat(why("there")).isEqualTo("NodeName: Pod waits: its nodeName is other, but this node is node");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            default | topologyKey: kubernetes.io/hostname                             | false
            default | topologyKey: rack                                               | false
            default | topologyKey: zone                                               | true
            default | topologyKey: rack, matchLabelKeys: [tier]                       | true
            default | topologyKey: rack, matchLabelKeys: [absent]                     | false
            default | topologyKey: rack, mismatchLabelKeys: [tier]                    | false
            default | topologyKey: rack, namespaces: [team]                           | true
            team    | topologyKey: rack                                               | true
            team    | topologyKey: rack, namespaces: [team]                           | false
            team    | topologyKey: rack, namespaceSelector: {}                        | false
            team    | topologyKey: rack, namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}} | true
            """)
    void antiAffinityKeepsOutWhicheverPodComesSecond(String namespace, String term, boolean together) {
        String db = pod("db", "labels: {app: db, tier: back}, namespace: " + namespace, "");
        String web = pod("web", "labels: {tier: front}", affinity("podAntiAffinity", "db", term));
        node.configure("cglet: {nodeLabels: {rack: '7'}}");

        node.want(db, web);
        assertThat(node.running().contains("web/app")).isEqualTo(together);
        node.want(web);
        node.advanceSeconds(1);
        assertThat(node.running()).containsExactly("web/app");
        node.want(web, db);
        assertThat(node.running().contains("db/app")).isEqualTo(together);
    }

    @Test
    void aHigherPriorityPreemptsThePodThatItCannotStandBeside() {
        String[] low = {pod("db", "labels: {app: db}", ""), pod("other", "", "")};
        node.want(low);
        node.want(low[0], low[1], pod("web", "", "priority: 9," + affinity("podAntiAffinity", "db", HERE)));
        node.advanceSeconds(1);

        assertThat(node.running()).containsExactly("other/app", "web/app");
        assertThat(why("db")).contains("InterPodAffinity", "podAntiAffinity of pod default/web");
    }

    @Test
    void aPodWaitsForTheOneThatItsAffinityAsksForInTheAgentAndInAPlan() {
        node.want(
                pod("web", "", affinity("podAffinity", "cache", HERE)),
                pod("cache", "labels: {app: cache}", affinity("podAffinity", "db", HERE)),
                pod("db", "labels: {app: db}", affinity("podAffinity", "db", HERE)),
                pod("lonely", "", affinity("podAffinity", "absent", HERE)),
                pod("zonal", "", affinity("podAffinity", "db", "topologyKey: zone")));

        NodePlan plan = NodePlan.of(
                node.desired.snapshot().workloads(),
                node.reconciler.queries().admitHandlers(),
                TestNode.CAPACITY,
                TestNode.CAPACITY,
                DeviceInventory.NONE,
                node.version,
                path -> new BlockDevice(8, 0),
                pod -> List.of());

        assertThat(node.running()).containsExactlyInAnyOrder("web/app", "cache/app", "db/app");
        assertThat(plan.entries()).map(NodePlan.Entry::admittedReplicas).containsExactly(1, 1, 1, 0, 0);
        assertThat(why("lonely")).contains("InterPodAffinity", "no pod on the node");
        assertThat(why("zonal")).contains("topologyKey zone", "cglet.nodeLabels");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule                | 3
            topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, minDomains: 2 | 2
            topologyKey: zone, whenUnsatisfiable: DoNotSchedule                                  | 0
            topologyKey: zone, whenUnsatisfiable: ScheduleAnyway                                 | 3
            """)
    void oneNodeIsOneDomain(String constraint, int running) {
        node.want(deployment(
                "replicas: 3,",
                "v1",
                "topologySpreadConstraints: [{maxSkew: 2, labelSelector: {matchLabels: {app: web}}, " + constraint
                        + "}],"));

        assertThat(node.running()).hasSize(running);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            kubernetes.io/hostname                                      | false | web-0
            kubernetes.io/hostname                                      | true  | web-0
            kubernetes.io/hostname, matchLabelKeys: [pod-template-hash] | false | web-0
            zone                                                        | false | web-0 web-1
            """)
    void aRolloutSurgesOnlyIfAntiAffinityAllowsIt(String key, boolean dropsTheRule, String pods) {
        String rule = affinity("podAntiAffinity", "web", "topologyKey: " + key);
        node.want(deployment("", "v1", rule));
        node.advanceSeconds(60);

        node.want(deployment("", "v2", dropsTheRule ? "" : rule));
        assertThat(node.podNames()).containsExactly(pods.split(" "));
        node.advanceSeconds(60);
        assertThat(node.run("web-0/app").launch.invocation().argv()).containsExactly("v2");
    }

    @Test
    void aPodWhoseNodeSelectorContradictsItsRuntimeClassWaits() {
        node.want(
                "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: safe}, handler: runsc, scheduling: {nodeSelector: {kubernetes.io/os: linux}}}",
                pod("web", "", "runtimeClassName: safe, nodeSelector: {kubernetes.io/os: windows},"));

        assertThat(why("web")).contains("Forbidden", "kubernetes.io/os=linux of the RuntimeClass");
    }

    @Test
    void theEphemeralContainersOfASavedPodAreLeftOut() {
        node.want(pod("web", "uid: 0b7e5c1a", "ephemeralContainers: [{name: debugger, image: busybox}],"));

        assertThat(node.running()).containsExactly("web/app");
        assertThat(node.get("web").toString()).doesNotContain("debugger");
    }

    @Test
    void aQuotaCountsACronJobUnderItsOwnGroup() {
        node.want(
                "{apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {count/cronjobs.batch: 0}}}",
                Workloads.cronJob("schedule: '* * * * *',", ""));
        node.advanceSeconds(61);

        assertThat(node.messages("ExceededQuota")).first().asString().contains("count/cronjobs.batch=0");
    }
}
