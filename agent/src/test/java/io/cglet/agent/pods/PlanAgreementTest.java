package io.cglet.agent.pods;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.StatusReason;
import io.cglet.agent.policy.admission.NodePlan;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.resources.DeviceInventory;
import io.cglet.cgroupfs.BlockDevice;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** {@code cglet plan} admits the pods that the agent does, and gives the same reason for the others. */
class PlanAgreementTest {
    private static final String QUOTA =
            "{apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {pods: 4}}}";
    private static final List<String> EXTRAS =
            List.of("", "", "hostUsers: false,", "nodeSelector: {disk: ssd},", "priority: 5,");

    static IntStream seeds() {
        return IntStream.range(0, 40);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void forAnyMixOfPods(int seed) {
        Random random = new Random(new Random(seed).nextLong());
        Stream<String> pods = IntStream.range(0, 8)
                .mapToObj(i -> TestNode.pod(
                        "p" + i,
                        "%s containers: [{name: app, command: [x], resources: {requests: {cpu: %dm}}}]"
                                .formatted(EXTRAS.get(random.nextInt(EXTRAS.size())), 100 << random.nextInt(7))));
        TestNode node = new TestNode();
        node.want(Stream.concat(Stream.of(QUOTA), pods).toArray(String[]::new));

        NodePlan plan = NodePlan.of(
                node.desired.snapshot().workloads(),
                node.reconciler.queries().admitHandlers(),
                TestNode.CAPACITY,
                TestNode.CAPACITY,
                DeviceInventory.NONE,
                node.version,
                path -> new BlockDevice(8, 0),
                pod -> node.runtime.support(pod).refusals());

        for (NodePlan.Entry entry : plan.entries()) {
            PodState pod =
                    node.reconciler.queries().state(entry.workload().key()).orElseThrow();
            assertThat(pod.allocation().isPresent()).as("%s", pod.key()).isEqualTo(entry.admittedReplicas() == 1);
            // A pod that waits is asked again once later ones are counted, when a quota may come first.
            if (pod.desired()
                    .statusReason()
                    .filter(it -> !it.reason().equals("ExceededQuota"))
                    .isPresent()) {
                assertThat(pod.desired().statusReason().map(StatusReason::reason))
                        .isEqualTo(entry.statusReason().map(StatusReason::reason));
            }
        }
        assertThat(plan.entries()).hasSize(8);
    }
}
