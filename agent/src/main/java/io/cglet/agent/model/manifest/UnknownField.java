package io.cglet.agent.model.manifest;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Volume;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * A field of a cluster's pod that a later Kubernetes has added, or a later value of a field that cglet knows.
 *
 * @param path such as {@code spec.containers[0].ulimits}
 * @param value present if only the value is unknown
 */
public record UnknownField(String path, Optional<String> value) {
    /** Whatever is added to these is about where a pod goes, which is settled before a node hears of it. */
    private static final Pattern SCHEDULERS = Pattern.compile(
            "spec\\.(affinity|tolerations|topologySpreadConstraints|schedulingGates|schedulingGroup|workloadRef|preemptionPolicy)\\b.*");

    /** Leaves out its ephemeral containers, each of which is judged by itself, and the volumes that are not set up. */
    public static List<UnknownField> in(Pod pod) {
        List<UnknownField> found = new ArrayList<>();
        ObjectNode spec = pod.document().withObjectProperty("spec").without("ephemeralContainers");
        List<Volume> mounted = pod.mountedVolumes();
        for (int i = 0; i < pod.spec().volumes().size(); i++) {
            if (!mounted.contains(pod.spec().volumes().get(i))) {
                ((ObjectNode) spec.path("volumes").path(i)).removeAll();
            }
        }
        ObjectReader.SCHEMA.findUnknown(
                spec, "PodSpec", "spec", (path, value) -> found.add(new UnknownField(path, value)));
        return found;
    }

    /** The path without indexes, as {@code cglet.ignoredPodFields} has it. */
    public String name() {
        return path.replaceAll("\\[\\d+]", "");
    }

    public boolean isForScheduler() {
        return SCHEDULERS.matcher(path).matches();
    }

    public String cause() {
        return "cglet does not know " + value.map(it -> "the value " + it).orElse("this field");
    }
}
