package io.cglet.agent.policy.admission;

import io.cglet.agent.model.config.NodeConfig;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The labels of this node. */
public final class NodeLabels {
    public static final String HOSTNAME = "kubernetes.io/hostname";
    private static final String OS = "kubernetes.io/os";
    private static final String ARCH = "kubernetes.io/arch";

    private NodeLabels() {}

    static Map<String, String> of(NodeConfig config, String nodeName, String architecture) {
        Map<String, String> labels = new TreeMap<>(Map.of(HOSTNAME, nodeName, OS, "linux", ARCH, architecture));
        labels.putAll(config.admission().labels());
        return labels;
    }

    static boolean has(NodeConfig config, String key) {
        return List.of(HOSTNAME, OS, ARCH).contains(key)
                || config.admission().labels().containsKey(key);
    }
}
