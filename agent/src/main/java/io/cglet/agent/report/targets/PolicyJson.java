package io.cglet.agent.report.targets;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.Requirement;
import io.cglet.agent.model.api.ResourcePolicy;
import java.util.Optional;

/** A ResourcePolicy as {@code get -o json} prints it. It can be applied again as it is. */
public final class PolicyJson {
    private PolicyJson() {}

    public static ObjectNode of(PolicyView view) {
        ResourcePolicy policy = view.policy();
        ObjectNode json = JsonNodeFactory.instance
                .objectNode()
                .put("apiVersion", ResourcePolicy.API_VERSION)
                .put("kind", policy.kind());
        ObjectNode metadata = json.putObject("metadata")
                .put("name", policy.key().name())
                .put("namespace", policy.key().namespace())
                .put("uid", PolicyView.subjectOf(policy.key()).uid());
        policy.labels().forEach(metadata.putObject("labels")::put);
        policy.annotations().forEach(metadata.putObject("annotations")::put);
        ObjectNode spec = json.putObject("spec");
        spec.set("target", target(policy.target()));
        ObjectNode resources = spec.putObject("resources");
        policy.resources()
                .requests()
                .forEach((name, amount) ->
                        resources.withObjectProperty("requests").put(name, amount.toString()));
        policy.resources()
                .limits()
                .forEach(
                        (name, amount) -> resources.withObjectProperty("limits").put(name, amount.toString()));
        ObjectNode status = json.putObject("status");
        ArrayNode targets = status.putArray("targets");
        for (PolicyView.TargetView target : view.targets()) {
            ObjectNode item = targets.addObject()
                    .put("name", target.name())
                    .put("cgroup", target.cgroup().toString())
                    .put("state", target.state().toString());
            if (!target.message().isEmpty()) {
                item.put("message", target.message());
            }
            target.files().forEach(item.putObject("files")::put);
        }
        Optional<StatusReason> unready = view.unready();
        ObjectNode ready = status.putArray("conditions")
                .addObject()
                .put("type", "Ready")
                .put("status", unready.isEmpty() ? "True" : "False");
        unready.ifPresent(why -> ready.put("reason", why.reason()).put("message", why.message()));
        return json;
    }

    /** As a manifest has it. */
    public static ObjectNode target(ResourcePolicy.Selector selector) {
        ObjectNode json = JsonNodeFactory.instance.objectNode();
        if (selector.kind() != ResourcePolicy.TargetKind.POD) {
            return json.put(selector.kind().toString(), selector.name().text());
        }
        ObjectNode pods =
                json.putObject("pods").put("namespace", selector.name().text());
        for (Requirement it : selector.labels().requirements()) {
            if (it.operator() == Requirement.Operator.IN
                    && it.values().size() == 1
                    && !pods.path("matchLabels").has(it.key())) {
                pods.withObjectProperty("matchLabels").put(it.key(), it.values().get(0));
            } else {
                ObjectNode expression = pods.withArrayProperty("matchExpressions")
                        .addObject()
                        .put("key", it.key())
                        .put("operator", it.operator().toString());
                it.values()
                        .forEach(value -> expression.withArrayProperty("values").add(value));
            }
        }
        return json;
    }
}
