package io.cglet.agent.pods;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.policy.admission.PodInfo;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.policy.resources.PodPlan;
import io.cglet.agent.policy.resources.QosClass;
import java.util.List;
import org.junit.platform.commons.support.HierarchyTraversalMode;
import org.junit.platform.commons.support.ReflectionSupport;

/** Holds the totals that the loop keeps up pod by pod against a count of every pod. */
final class Recount {
    private Recount() {}

    static void check(Reconciler reconciler) {
        PodStore store = storeOf(reconciler);
        List<PodInfo> counted = store.podInfos(entry -> true);
        for (QosClass qos : QosClass.values()) {
            List<Amounts> requests = counted.stream()
                    .map(PodInfo::plan)
                    .filter(plan -> plan.qosClass() == qos)
                    .map(PodPlan::requests)
                    .toList();
            assertThat(store.totals().requests(qos))
                    .as("the requests of %s pods", qos)
                    .isEqualTo(new Amounts(
                            requests.stream().mapToLong(Amounts::cpuMillis).sum(),
                            requests.stream().mapToLong(Amounts::memoryBytes).sum()));
        }
        assertThat(store.totals().lowestPriority())
                .as("the lowest priority")
                .isEqualTo(counted.stream().mapToInt(PodInfo::priority).min().orElse(Integer.MAX_VALUE));
        assertThat(store.unsettled())
                .as("the unsettled pods")
                .containsExactlyInAnyOrderElementsOf(
                        store.all().stream().filter(entry -> !entry.isSettled()).toList());
    }

    /** No query shows these totals, and none is added for a test's sake. */
    private static PodStore storeOf(Reconciler reconciler) {
        return (PodStore) ReflectionSupport.tryToReadFieldValue(
                        ReflectionSupport.findFields(
                                        Reconciler.class,
                                        field -> field.getType() == PodStore.class,
                                        HierarchyTraversalMode.TOP_DOWN)
                                .get(0),
                        reconciler)
                .getOrThrow(IllegalStateException::new);
    }
}
