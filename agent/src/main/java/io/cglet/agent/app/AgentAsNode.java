package io.cglet.agent.app;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.config.ConfigDocument;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.report.metrics.Routes;
import io.cglet.agent.report.status.NodeJson;
import io.cglet.agent.report.status.PodJson;
import io.cglet.agent.report.status.PodView;
import io.cglet.agent.runtime.ImageService;
import io.cglet.agent.runtime.Runtimes;
import io.cglet.agent.source.apiserver.LocalNode;
import io.cglet.cgroupfs.systemd.Slices;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** An agent's parts, as its link to a cluster uses them. */
record AgentAsNode(AgentParts parts, Routes routes) implements LocalNode {
    @Override
    public PodJson.Node identity() {
        return parts.identity();
    }

    @Override
    public NodeConfig config() {
        return parts.reconciler().policy().config();
    }

    @Override
    public ObjectNode describe() throws IOException {
        ObjectNode node = parts.describeNode();
        Optional<ImageService> images = runtimes().images();
        if (images.isPresent()) {
            NodeJson.putImages(node, images.get().list(), config().cluster().mostReportedImages());
        }
        return node;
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
        // The runtime's driver beats the configured one.
        return ConfigDocument.of(config())
                .put("cgroupDriver", Slices.isSlice(parts.deps().subtree().root()) ? "systemd" : "cgroupfs");
    }
}
