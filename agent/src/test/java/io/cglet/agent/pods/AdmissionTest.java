package io.cglet.agent.pods;

import static io.cglet.agent.pods.TestNode.pod;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.cgroupfs.linux.KernelException;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class AdmissionTest {
    private static final String HIGH =
            "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000}";

    private final TestNode node = new TestNode();

    private static String asking(String name, String resources, String fields) {
        return pod(name, fields + "containers: [{name: app, command: [x], resources: {" + resources + "}}]");
    }

    private static String cpu(String name, String request, String fields) {
        return asking(name, "requests: {cpu: " + request + "}", fields);
    }

    private static String object(String kind, String spec) {
        return "{apiVersion: v1, kind: " + kind + ", metadata: {name: team}, spec: {" + spec + "}}";
    }

    private String why(String pod) {
        return node.status(pod, "/phase") + " " + node.status(pod, "/reason") + ": " + node.status(pod, "/message");
    }

    @Test
    void aPodThatDoesNotFitWaitsWithTheArithmeticAndStartsWhenRoomAppears() {
        node.want(cpu("first", "3", ""), cpu("second", "1500m", ""));
        assertThat(why("second"))
                .isEqualTo(
                        "Pending OutOfcpu: Pod waits for resources: it requests 1500m of cpu, but other pods hold 3 of the allocatable 4");

        node.want(cpu("second", "1500m", ""));
        assertThat(node.running()).containsExactly("second/app");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            limits: {example.com/gpu: 2}               | OutOfexample.com/gpu   | other pods hold 2 of the allocatable 3
            requests: {ephemeral-storage: 5000Mi}      | OutOfephemeral-storage | other pods hold 5000Mi of the allocatable 9
            limits: {hugepages-2Mi: 40Mi, memory: 8Mi} | OutOfhugepages-2Mi     | other pods hold 40Mi of the allocatable 64Mi
            """)
    void everyKindOfRequestIsCounted(String resources, String reason, String arithmetic) {
        node.configure("cglet: {extendedResources: {example.com/gpu: 3}}");
        node.withHugePages(64 * TestNode.MI);
        node.want(asking("first", resources, ""), asking("second", resources, ""));

        assertThat(node.running()).containsExactly("first/app");
        assertThat(why("second")).contains(reason, arithmetic);
    }

    @Test
    void aPodPastMaxPodsOrLargerThanTheNodeSaysSo() {
        node.configure("maxPods: 1");
        node.want(asking("first", "", ""), asking("second", "", ""), cpu("huge", "5", ""));

        assertThat(why("second")).contains("OutOfpods");
        assertThat(why("huge")).endsWith("it requests 5 of cpu, but only 4 is allocatable");
    }

    @Test
    void aHostPortHasOneOwner() {
        String spec = "containers: [{name: app, command: [x], ports: [{containerPort: 80, hostPort: 80, %s}]}]";
        node.want(
                pod("web", spec.formatted("hostIP: 127.0.0.1")),
                pod("other-address", spec.formatted("hostIP: 127.0.0.2")),
                pod("udp", spec.formatted("protocol: UDP")),
                pod("clash", spec.formatted("")));

        assertThat(node.running()).containsExactly("web/app", "other-address/app", "udp/app");
        assertThat(why("clash")).contains("NodePorts", "host port 80/TCP is held by pod default/");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {matchExpressions: [{key: rack, operator: Gt, values: ['6']}]}                       | true
            {matchExpressions: [{key: rack, operator: Lt, values: ['6']}]}                       | false
            {matchExpressions: [{key: zone, operator: NotIn, values: [a]}]}                      | true
            {matchExpressions: [{key: zone, operator: Exists}]}                                  | false
            {matchExpressions: [{key: zone, operator: Exists}]}, {matchExpressions: [{key: rack, operator: Exists}]} | true
            {matchExpressions: [{key: rack, operator: Exists}, {key: rack, operator: DoesNotExist}]} | false
            {matchFields: [{key: metadata.name, operator: In, values: [node]}]}                  | true
            {}                                                                                   | false
            """)
    void oneTermOfARequiredAffinityMustHold(String terms, boolean runs) {
        node.configure("cglet: {nodeLabels: {rack: '7'}}");
        node.want(asking(
                "web",
                "",
                "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: ["
                        + terms + "]}}},"));

        assertThat(node.status("web", "/reason")).isEqualTo(runs ? "" : "NodeAffinity");
    }

    @Test
    void labelsAndTaintsKeepPodsOffUntilTheConfigurationChanges() {
        node.configure(
                "registerWithTaints: [{key: team, value: db, effect: NoSchedule}, {key: old, effect: PreferNoSchedule}]");
        String tolerant = "tolerations: [{key: team, value: db}],";
        node.want(
                asking("plain", "", ""),
                asking("db", "", tolerant + "nodeSelector: {kubernetes.io/os: linux},"),
                asking("picky", "", tolerant + "nodeSelector: {disk: ssd},"));
        assertThat(node.running()).containsExactly("db/app");
        assertThat(why("plain")).contains("TaintToleration", "team=db:NoSchedule");
        assertThat(why("picky")).contains("NodeAffinity", "disk In [ssd]");

        node.configure("cglet: {nodeLabels: {disk: ssd}}");
        assertThat(node.running()).hasSize(3);
    }

    @Test
    void aHigherPriorityPushesOutNoMoreThanItNeedsAndTheVictimQueuesAgain() {
        String[] low = {cpu("old", "1", ""), cpu("dear", "1", "priority: 5,"), cpu("young", "2", "")};
        node.want(low);
        String uid = node.get("young").at("/metadata/uid").asText();

        node.want(low[0], low[1], low[2], HIGH, cpu("urgent", "2", "priorityClassName: high,"));
        node.advanceSeconds(1);
        assertThat(node.running()).containsExactlyInAnyOrder("old/app", "dear/app", "urgent/app");
        assertThat(node.messages("Preempting")).singleElement().asString().contains("default/urgent of priority 1000");
        assertThat(why("young")).startsWith("Pending OutOfcpu");

        node.want(low);
        assertThat(node.running()).contains("young/app");
        assertThat(node.get("young").at("/metadata/uid").asText()).isEqualTo(uid);
    }

    @ParameterizedTest
    @CsvSource({"100, Infeasible, BestEffort", "500m, '', Burstable"})
    void aPodReturnsAsItLastRanAndThenGetsWhatItCanOfAnEdit(String request, String pending, String qos) {
        String range =
                object("LimitRange", pending.isEmpty() ? "limits: []" : "limits: [{type: Pod, max: {memory: 64Mi}}]");
        String full = cpu("full", "4", "priority: 5,");
        String edited = cpu("web", request, "");
        node.configure("maxPods: 2");
        node.want(full, asking("web", "", ""));
        node.want(full, edited);
        node.want(full, edited, asking("urgent", "", "priority: 9,"));
        node.advanceSeconds(1);
        assertThat(why("web")).startsWith("Pending OutOfpods");

        node.want(edited, range);
        node.advanceSeconds(1);
        node.restartAgent();

        assertThat(node.running()).containsExactly("web/app");
        assertThat(node.condition("web", "PodResizePending")).isEqualTo(pending.isEmpty() ? "" : "True " + pending);
        assertThat(node.status("web", "/qosClass")).isEqualTo(qos);
        assertThat(node.run("web/app").launch.cgroup().toString()).contains(qos.toLowerCase(Locale.ROOT));
    }

    @Test
    void aPodThatHasJustFinishedIsNotPreemptedAndDoesNotRunAgain() {
        String job = cpu("job", "3", "restartPolicy: Never,");
        node.want(job);

        node.run("job/app").exit(0);
        node.want(job, cpu("urgent", "3", "priority: 9,"));
        node.advanceSeconds(1);
        assertThat(node.running()).containsExactly("urgent/app");
        node.want(job);
        node.advanceSeconds(60);

        assertThat(node.messages("Preempting")).isEmpty();
        assertThat(node.running()).isEmpty();
        assertThat(node.status("job", "/phase")).isEqualTo("Succeeded");
    }

    @Test
    void theRoomThatVictimsLeaveIsKeptForThePreemptor() {
        String slow = pod("slow", "containers: [{name: app, command: [stubborn], resources: {requests: {cpu: 2}}}]");
        node.want(slow, cpu("quick", "2", ""));

        node.want(slow, cpu("quick", "2", ""), cpu("urgent", "4", "priority: 9,"));
        node.advanceSeconds(10);
        assertThat(node.running()).containsExactly("slow/app");
        assertThat(node.condition("slow", "DisruptionTarget")).isEqualTo("True TerminationByKubelet");

        node.advanceSeconds(25);
        assertThat(node.running()).containsExactly("urgent/app");
        assertThat(node.messages("Preempting")).hasSize(2);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"priority: 9, preemptionPolicy: Never,", "priority: 3,", "priority: 9, nodeSelector: {a: b},"})
    void nobodyIsPushedOutInVain(String fields) {
        String[] running = {cpu("low", "1", ""), cpu("middle", "3", "priority: 3,")};
        node.want(running);

        node.want(running[0], running[1], cpu("new", "2", fields));
        assertThat(node.running()).containsExactlyInAnyOrder("low/app", "middle/app");
    }

    @Test
    void aLimitRangeGivesDefaultsToNewPodsAndLeavesRunningOnesAlone() throws KernelException {
        String range =
                object("LimitRange", "limits: [{type: Container, max: {memory: 64Mi}, defaultRequest: {cpu: 100m}}]");
        node.want(asking("old", "", ""));
        node.done();

        node.want(asking("old", "", ""), range, asking("new", "", ""));
        node.restartAgent();

        assertThat(node.done()).containsExactly("start new/app");
        assertThat(node.status("old", "/qosClass")).isEqualTo("BestEffort");
        assertThat(node.get("new").at("/spec/containers/0/resources"))
                .hasToString("{\"requests\":{\"cpu\":\"100m\",\"memory\":\"64Mi\"},\"limits\":{\"memory\":\"64Mi\"}}");
        assertThat(node.read(node.run("new/app").launch.cgroup(), "memory.max")).isEqualTo("67108864");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            type: Container, min: {cpu: 100m}               | requests: {cpu: 50m}                   | minimum cpu is 100m
            type: Container, max: {cpu: 1}                  | limits: {cpu: 2}                       | maximum cpu is 1
            type: Container, default: {cpu: 500m}           | requests: {cpu: 700m}                  | above its default limit of 500m
            type: Container, maxLimitRequestRatio: {cpu: 2} | requests: {cpu: 100m}, limits: {cpu: 201m} | may be 2 times
            type: Pod, max: {memory: 1Gi}                   | requests: {memory: 1Mi}                | the pod has a request of 1Mi and no limit
            """)
    void aPodOutsideALimitRangeWaitsUntilTheRangeGoes(String item, String resources, String message) {
        node.want(object("LimitRange", "limits: [{" + item + "}]"), asking("web", resources, ""));
        assertThat(why("web")).contains("Pending Forbidden", message, "LimitRange team");

        node.want(asking("web", resources, ""));
        assertThat(node.running()).containsExactly("web/app");
    }

    @Test
    void aQuotaHoldsBackPodsAndResizesButStopsNothing() {
        String quota = object("ResourceQuota", "hard: {requests.cpu: 1, pods: 5}");
        node.want(quota, cpu("a", "600m", ""), cpu("b", "600m", ""), asking("vague", "", ""));
        assertThat(why("b"))
                .endsWith(
                        "exceeded quota: team, requested: requests.cpu=600m, used: requests.cpu=600m, limited: requests.cpu=1");
        assertThat(why("vague")).contains("Forbidden", "container app must specify requests.cpu");

        node.want(quota, cpu("a", "400m", ""), cpu("b", "600m", ""));
        node.want(quota, cpu("a", "500m", ""), cpu("b", "600m", ""));
        assertThat(node.condition("a", "PodResizePending")).isEqualTo("True Deferred");
        assertThat(node.reconciler
                        .queries()
                        .quotas(List.of(), List.of())
                        .get(TestNode.key("team"))
                        .at("/status/used"))
                .hasToString("{\"pods\":\"2\",\"requests.cpu\":\"1\"}");

        node.want(object("ResourceQuota", "hard: {pods: 0}"), cpu("a", "500m", ""), cpu("b", "600m", ""));
        assertThat(node.running()).hasSize(2);
        assertThat(node.condition("a", "PodResizePending")).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            scopes: [BestEffort]     | plain
            scopes: [NotBestEffort]  | sized timed
            scopes: [Terminating]    | timed
            scopes: [NotTerminating, NotBestEffort] | sized
            scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}]} | sized
            """)
    void aQuotaCountsOnlyThePodsInItsScopes(String scopes, String held) {
        node.want(
                HIGH,
                object("ResourceQuota", "hard: {pods: 0}, " + scopes),
                asking("plain", "", ""),
                cpu("sized", "1", "priorityClassName: high,"),
                cpu("timed", "1", "activeDeadlineSeconds: 60,"));

        assertThat(Stream.of("plain", "sized", "timed").filter(pod -> why(pod).contains("ExceededQuota")))
                .containsExactly(held.split(" "));
    }

    @Test
    void theConfigurationCanInsistOnLimits() {
        node.configure("cglet: {requireResources: [limits.memory]}");
        node.want(cpu("vague", "1", ""), asking("clear", "limits: {memory: 8Mi}", ""));

        assertThat(node.running()).containsExactly("clear/app");
        assertThat(why("vague")).contains("Forbidden", "must specify limits.memory");
    }
}
