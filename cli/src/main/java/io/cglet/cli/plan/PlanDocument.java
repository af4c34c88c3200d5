package io.cglet.cli.plan;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.ResourcePolicy;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.admission.NodePlan;
import io.cglet.agent.policy.resources.ContainerPlan;
import io.cglet.agent.report.targets.PolicyJson;
import io.cglet.cgroupfs.ControlValue;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/** A plan as the document that {@code -o json} and {@code -o yaml} print. Scripts rely on its names. */
final class PlanDocument {
    private PlanDocument() {}

    static ObjectNode of(NodePlan plan, List<NodePlan.Entry> shown, List<PolicyPlans.Entry> policies) {
        ObjectNode document = JsonNodeFactory.instance.objectNode();
        document.put("cgroup", plan.version().name().toLowerCase(Locale.ROOT));
        ObjectNode tiers = document.putObject("tiers");
        files(tiers.putObject("root"), plan.files(plan.tiers().root()));
        files(tiers.putObject("burstable"), plan.files(plan.tiers().burstable()));
        files(tiers.putObject("besteffort"), plan.files(plan.tiers().bestEffort()));
        ArrayNode pods = document.putArray("pods");
        for (NodePlan.Entry entry : shown) {
            pod(pods.addObject(), entry, plan);
        }
        policies.forEach(entry -> policy(document.withArrayProperty("policies").addObject(), entry, plan));
        return document;
    }

    private static void policy(ObjectNode json, PolicyPlans.Entry entry, NodePlan plan) {
        json.put("namespace", entry.policy().key().namespace())
                .put("name", entry.policy().key().name())
                .set("target", PolicyJson.target(entry.policy().target()));
        files(json, PolicyPlans.files(entry, plan));
        if (entry.policy().target().kind() != ResourcePolicy.TargetKind.POD) {
            entry.matches().forEach(json.putArray("matches")::add);
            entry.skipped().forEach(json.putObject("skipped")::put);
        }
    }

    private static void pod(ObjectNode json, NodePlan.Entry entry, NodePlan plan) {
        Workload workload = entry.workload();
        json.put("namespace", workload.key().namespace())
                .put("name", workload.key().name())
                .put("kind", workload.kind().toString())
                .put("replicas", workload.replicas())
                .put("admitted", entry.statusReason().isEmpty());
        entry.statusReason()
                .ifPresent(statusReason -> json.put("admittedReplicas", entry.admittedReplicas())
                        .put("reason", statusReason.reason())
                        .put("message", statusReason.message()));
        json.put("qosClass", entry.plan().qosClass().toString())
                .put("priority", entry.pod().spec().priority());
        files(json, plan.files(entry.plan().cgroup()));
        Map<String, ResourceRequirements> resources = new HashMap<>();
        entry.pod().spec().allContainers().forEach(container -> resources.put(container.name(), container.resources()));
        ArrayNode containers = json.putArray("containers");
        for (ContainerPlan container : entry.plan().containers()) {
            ObjectNode item =
                    containers.addObject().put("name", container.name()).put("oomScoreAdj", container.oomScoreAdj());
            entry.exclusiveCpus(container.name())
                    .forEach(cpus -> item.withArrayProperty("exclusiveCpus").add(cpus.toString()));
            ResourceRequirements stated = Objects.requireNonNull(resources.get(container.name()));
            amounts(item.putObject("requests"), stated.requests());
            amounts(item.putObject("limits"), stated.limits());
            files(item, plan.files(container.cgroup()));
        }
    }

    private static void amounts(ObjectNode json, Map<String, Quantity> amounts) {
        new TreeMap<>(amounts)
                .forEach((name, amount) ->
                        json.put(name, name.equals(ResourceRequirements.CPU) ? amount.millis() : amount.value()));
    }

    private static void files(ObjectNode owner, List<ControlValue> values) {
        ObjectNode files = owner.putObject("files");
        for (ControlValue value : values) {
            files.put(value.file(), value.text());
        }
    }
}
