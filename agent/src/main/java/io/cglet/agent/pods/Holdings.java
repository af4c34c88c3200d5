package io.cglet.agent.pods;

import io.cglet.agent.model.api.Policies;
import io.cglet.agent.policy.admission.Quotas;
import io.cglet.agent.policy.admission.Room;
import io.cglet.agent.policy.admission.Tenant;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.policy.resources.QosClass;
import io.cglet.agent.policy.resources.Totals;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;

/** What the counted pods hold of the node, in running totals, so that one pod's change costs no count of the others. */
final class Holdings {
    private final PodTable table;
    private final PodIndex<Tenant> tenants;
    private final Totals<QosClass> cpuMillis = new Totals<>();
    private final Totals<QosClass> memoryBytes = new Totals<>();
    private final NavigableMap<Integer, Integer> podsByPriority = new TreeMap<>();
    private Rules rules;
    private Room room;
    private Quotas quotas;

    /** What the room and the quotas were counted under. */
    private record Rules(NodePolicy node, Policies namespaces) {}

    Holdings(PodTable table) {
        this.table = table;
        rules = new Rules(table.policy, table.desired.policies());
        room = table.emptyRoom();
        quotas = new Quotas(rules.namespaces());
        tenants = table.index(entry -> entry.counted ? Optional.of(entry.tenant()) : Optional.empty(), this::count);
    }

    private void count(Tenant tenant, int sign) {
        if (sign > 0) {
            room.count(tenant);
            quotas.count(tenant);
        } else {
            room.release(tenant);
            quotas.release(tenant);
        }
        cpuMillis.add(tenant.plan().qosClass(), sign * tenant.plan().requests().cpuMillis());
        memoryBytes.add(
                tenant.plan().qosClass(), sign * tenant.plan().requests().memoryBytes());
        podsByPriority.merge(tenant.priority(), sign, Integer::sum);
        podsByPriority.remove(tenant.priority(), 0);
    }

    private void refresh() {
        tenants.refresh();
        Rules inForce = new Rules(table.policy, table.desired.policies());
        if (!inForce.equals(rules)) {
            rules = inForce;
            room = table.emptyRoom().with(tenants.values());
            quotas = new Quotas(rules.namespaces());
            tenants.values().forEach(quotas::count);
        }
    }

    /** The caller's to change. */
    Room room() {
        refresh();
        return room.with(List.of());
    }

    /** The caller's to change. */
    Quotas quotas() {
        refresh();
        return quotas.copy();
    }

    Amounts requests(QosClass qos) {
        refresh();
        return new Amounts(cpuMillis.get(qos), memoryBytes.get(qos));
    }

    int lowestPriority() {
        refresh();
        return podsByPriority.isEmpty() ? Integer.MAX_VALUE : podsByPriority.firstKey();
    }
}
