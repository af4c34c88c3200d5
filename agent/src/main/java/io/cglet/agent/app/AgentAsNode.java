package io.cglet.agent.app;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.inspect.PolicyRecord;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.policy.admission.NodePolicy;
import io.cglet.agent.report.metrics.Routes;
import io.cglet.agent.report.status.PodJson;
import io.cglet.agent.report.status.PodView;
import io.cglet.agent.runtime.Runtimes;
import io.cglet.agent.source.apiserver.LocalNode;
import io.cglet.cgroupfs.systemd.Slices;
import java.io.IOException;
import java.util.List;
import java.util.function.Predicate;

/** An agent's parts, as its link to a cluster uses them. */
record AgentAsNode(Assembly.Parts parts, Routes routes) implements LocalNode {
    @Override
    public PodJson.Node identity() {
        return parts.identity();
    }

    @Override
    public NodeConfig config() throws IOException {
        return parts.loop().ask(parts.reconciler()::policy).config();
    }

    @Override
    public ObjectNode describe() throws IOException {
        return parts.describeNode();
    }

    @Override
    public List<PodView> pods(Predicate<NamespacedName> which) throws IOException {
        return parts.loop().ask(() -> parts.reconciler().queries().views(which, false));
    }

    @Override
    public Runtimes runtimes() {
        return parts.deps().runtimes();
    }

    @Override
    public JsonNode settings() throws IOException {
        NodePolicy policy = parts.loop().ask(parts.reconciler()::policy);
        NodeConfig config = policy.config();
        ObjectNode fields =
                PolicyRecord.of(config, policy.capacity()).configuration().deepCopy();
        config.images().dns().clusterServers().forEach(fields.putArray("clusterDNS")::add);
        return fields.put("maxPods", config.maxPods())
                .put("port", config.cluster().port())
                .put("cgroupDriver", Slices.isSlice(parts.deps().subtree().root()) ? "systemd" : "cgroupfs")
                .put("clusterDomain", config.images().dns().clusterDomain())
                .put("cpuManagerPolicy", config.cpuManager().pins() ? "static" : "none")
                .put(
                        "containerLogMaxSize",
                        Quantity.ofBytes(config.containerLogs().maxBytes()).toString())
                .put("containerLogMaxFiles", config.containerLogs().maxFiles());
    }
}
