package io.cglet.agent.pods;

import static io.cglet.agent.pods.TestNode.pod;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.policy.lifecycle.CgroupLayout;
import io.cglet.agent.policy.resources.QosClass;
import io.cglet.agent.report.status.PodSummary;
import io.cglet.agent.report.status.PodView;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.subtree.Subtrees;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What the loop keeps up pod by pod is what a new agent gets by counting everything. */
class RunningTotalsTest {
    private static final List<String> CONFIGS = List.of(
            "{qosReserved: {memory: 50%}}", "{maxPods: 3}", "{cpuManagerPolicy: static, reservedSystemCPUs: '0'}");

    private final TestNode node = new TestNode();

    static IntStream seeds() {
        return IntStream.range(0, 40);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void aNewAgentFindsNothingToChange(int seed) throws KernelException {
        Random random = new Random(new Random(seed).nextLong());
        Map<String, String> documents = new TreeMap<>();
        for (int round = 0; round < 4; round++) {
            Supplier<SortedMap<String, Integer>> tally =
                    node.reconciler.queries().tally(PodSummary::statusOf);
            for (int step = 0; step < 12; step++) {
                disturb(documents, random);
                node.advanceSeconds(random.nextInt(3));
                assertThat(tally.get())
                        .isEqualTo(node.views().stream()
                                .collect(Collectors.toMap(PodSummary::statusOf, pod -> 1, Integer::sum)));
            }
            node.advanceSeconds(2);
            // A waiting pod's message has the figures from when it was last judged. Any edit has it judged again.
            documents.put(
                    "huge",
                    pod(
                            "huge",
                            "containers: [{name: app, command: [v%d], resources: {requests: {cpu: 99}}}]"
                                    .formatted(round)));
            node.want(documents.values().toArray(String[]::new));
            List<Object> kept = decisions();
            node.restartAgent();
            assertThat(decisions()).as("with %s", documents.values()).isEqualTo(kept);
        }
    }

    private void disturb(Map<String, String> documents, Random random) {
        String name = "p" + random.nextInt(6);
        switch (random.nextInt(12)) {
            case 0 -> node.configure(CONFIGS.get(random.nextInt(CONFIGS.size())));
            case 1 ->
                documents.put(
                        "quota",
                        "{apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {requests.cpu: %d, count/deployments.apps: 1}}}"
                                .formatted(2 + random.nextInt(4)));
            case 2, 3 -> documents.remove(name);
            case 4 -> node.runtime.running().stream().findFirst().ifPresent(run -> run.exit(0));
            default -> documents.put(name, workload(name, random));
        }
        node.want(documents.values().toArray(String[]::new));
    }

    private static String workload(String name, Random random) {
        String amounts = "{cpu: %dm, memory: %dMi}".formatted(500 * (1 + random.nextInt(4)), 256 << random.nextInt(4));
        int number = name.charAt(1) - '0';
        String spec =
                "terminationGracePeriodSeconds: 0, hostNetwork: true, containers: [{name: app, command: [x], resources: {%s: %s}, ports: [%s]}]"
                        .formatted(
                                number % 2 == 0 ? "limits" : "requests",
                                amounts,
                                random.nextInt(3) == 0 ? "{containerPort: 80}" : "");
        return number < 4
                ? pod(name, "restartPolicy: OnFailure, priority: " + number / 3 + ", " + spec)
                : "{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {replicas: %d, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {%s}}}}"
                        .formatted(name, 1 + random.nextInt(2), spec);
    }

    private List<Object> decisions() throws KernelException {
        List<Object> all = new ArrayList<>();
        for (PodView pod : node.views()) {
            all.add(List.of(
                    pod.state().key(),
                    pod.state().allocation().isPresent(),
                    pod.state().desired().statusReason(),
                    pod.state().pins()));
        }
        all.add(node.reconciler.queries().quotas(List.of(), List.of()));
        CgroupLayout layout = new CgroupLayout(Subtrees.simulated(node.kernel).root());
        for (QosClass qos : QosClass.values()) {
            CgroupPath tier = layout.tier(qos);
            all.add(node.read(tier, "cpu.weight") + " " + node.read(tier, "memory.max"));
        }
        return all;
    }

    @Test
    void anEditGivesNoOtherPodATurn() {
        String other = pod("other", "containers: [{name: app, command: [x]}]");
        String web = "containers: [{name: app, command: [x], resources: {requests: {cpu: %s}}}]";
        node.want(other, pod("web", web.formatted("100m")));
        List<String> looked = new ArrayList<>();
        Supplier<List<String>> names = node.reconciler.queries().digest(pod -> {
            looked.add(pod.state().key().name());
            return List.of(pod.state().key().name());
        });
        assertThat(names.get()).containsExactly("other", "web");

        looked.clear();
        node.want(other, pod("web", web.formatted("200m")));
        assertThat(names.get()).containsExactly("other", "web");
        assertThat(looked).containsOnly("web");

        node.want(other);
        node.advanceSeconds(60);
        assertThat(names.get()).containsExactly("other");
    }
}
