package io.cglet.agent.pods;

import io.cglet.agent.model.api.Policies;
import io.cglet.agent.policy.admission.NodeInfo;
import io.cglet.agent.policy.admission.NodePolicy;
import io.cglet.agent.policy.admission.PodInfo;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.policy.resources.DeviceInventory;
import io.cglet.agent.policy.resources.PodPlan;
import io.cglet.agent.policy.resources.QosClass;
import io.cglet.agent.policy.resources.TierPlan;
import io.cglet.agent.policy.resources.Totals;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;

/** What the counted pods hold of the node, in running totals, so that one pod's change costs no count of the others. */
public final class RequestedTotals {
    private final PodStore store;
    private final PodIndex<PodInfo> podInfos;
    private final Totals<QosClass> cpuMillis = new Totals<>();
    private final Totals<QosClass> memoryBytes = new Totals<>();
    private final Totals<QosClass> memoryLowBytes = new Totals<>();
    private final NavigableMap<Integer, Integer> podsByPriority = new TreeMap<>();
    private Rules rules;
    private NodeInfo node;

    /** What the pods were counted under. */
    private record Rules(NodePolicy node, Policies namespaces, Map<String, Long> announced, DeviceInventory devices) {
        static Rules of(PodStore store) {
            return new Rules(
                    store.policy(),
                    store.sources.local().policies(),
                    store.sources.clusterNode().extendedResources(),
                    store.devices());
        }

        NodeInfo emptyNode() {
            return new NodeInfo(node.config(), node.capacity(), namespaces, announced, devices);
        }
    }

    RequestedTotals(PodStore store) {
        this.store = store;
        rules = Rules.of(store);
        node = rules.emptyNode();
        podInfos = store.index(
                entry -> entry.holdsResources() ? Optional.of(entry.podInfo()) : Optional.empty(), this::count);
    }

    private void count(PodInfo podInfo, int sign) {
        if (sign > 0) {
            node.count(podInfo);
        } else {
            node.release(podInfo);
        }
        PodPlan plan = podInfo.plan();
        cpuMillis.add(plan.qosClass(), sign * plan.requests().cpuMillis());
        memoryBytes.add(plan.qosClass(), sign * plan.requests().memoryBytes());
        memoryLowBytes.add(plan.qosClass(), sign * TierPlan.Demand.of(plan).memoryLowBytes());
        podsByPriority.merge(podInfo.priority(), sign, Integer::sum);
        podsByPriority.remove(podInfo.priority(), 0);
    }

    private void refresh() {
        podInfos.refresh();
        Rules inForce = Rules.of(store);
        if (!inForce.equals(rules)) {
            rules = inForce;
            node = rules.emptyNode().with(podInfos.values());
        }
    }

    /** The caller's to change. */
    public NodeInfo node() {
        refresh();
        return node.with(List.of());
    }

    public Amounts requests(QosClass qos) {
        refresh();
        return new Amounts(cpuMillis.get(qos), memoryBytes.get(qos));
    }

    public TierPlan.Demand demand(QosClass qos) {
        Amounts requests = requests(qos);
        return new TierPlan.Demand(requests, memoryLowBytes.get(qos));
    }

    int lowestPriority() {
        refresh();
        return podsByPriority.isEmpty() ? Integer.MAX_VALUE : podsByPriority.firstKey();
    }
}
