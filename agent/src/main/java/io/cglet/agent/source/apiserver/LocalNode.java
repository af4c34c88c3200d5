package io.cglet.agent.source.apiserver;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.report.metrics.Routes;
import io.cglet.agent.report.status.PodJson;
import io.cglet.agent.report.status.PodView;
import io.cglet.agent.runtime.Runtimes;
import java.io.IOException;
import java.util.List;
import java.util.function.Predicate;

/** The agent, as its cluster sees it. A method that fails has waited for the loop. */
public interface LocalNode {
    PodJson.Node identity();

    NodeConfig config() throws IOException;

    /** As a core/v1 Node. */
    ObjectNode describe() throws IOException;

    List<PodView> pods(Predicate<NamespacedName> which) throws IOException;

    Runtimes runtimes();

    Routes routes();

    /** The settings in force, as the fields of a KubeletConfiguration. */
    JsonNode settings() throws IOException;
}
