package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.node.ObjectNode;

/** What a kubelet makes of a Pod that it reads from a file. */
public final class StaticPod {
    public static final String SOURCE_ANNOTATION = "kubernetes.io/config.source";
    public static final String FILE = "file";

    private StaticPod() {}

    /** It is named after its node too, and no taint keeps it from that node. */
    public static Pod of(Pod manifest, String node) {
        ObjectNode document = manifest.document();
        ObjectNode metadata = document.withObjectProperty("metadata")
                .put("name", manifest.key().name() + "-" + node);
        metadata.withObjectProperty("annotations").put(SOURCE_ANNOTATION, FILE);
        ObjectNode spec = document.withObjectProperty("spec").without("nodeName");
        spec.withArrayProperty("tolerations").addObject().put("operator", "Exists");
        return Pod.of(document);
    }
}
