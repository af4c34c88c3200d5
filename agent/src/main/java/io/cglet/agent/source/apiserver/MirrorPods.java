package io.cglet.agent.source.apiserver;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.policy.lifecycle.PodState;
import java.util.List;
import java.util.Optional;
import java.util.UUID;

/** A file's pod as the API server is told of it, so that the scheduler counts what it takes. */
public final class MirrorPods {
    private static final String MIRROR = "kubernetes.io/config.mirror";
    private static final String HASH = "kubernetes.io/config.hash";

    private MirrorPods() {}

    static boolean isMirror(JsonNode pod) {
        return pod.at("/metadata/annotations").has(MIRROR);
    }

    static NamespacedName mirrorOf(NamespacedName pod, String node) {
        return new NamespacedName(pod.namespace(), pod.name() + "-" + node);
    }

    /** The file's pod that a mirror of this name would stand for. */
    public static Optional<NamespacedName> original(NamespacedName mirror, String node) {
        String suffix = "-" + node;
        return Optional.of(mirror.name())
                .filter(name -> name.endsWith(suffix))
                .map(name ->
                        new NamespacedName(mirror.namespace(), name.substring(0, name.length() - suffix.length())));
    }

    static boolean isCurrent(JsonNode mirror, JsonNode wanted) {
        return mirror.at("/metadata/annotations")
                        .path(MIRROR)
                        .equals(wanted.at("/metadata/annotations").path(MIRROR))
                && !mirror.path("metadata").has("deletionTimestamp");
    }

    /** It has only what scheduling reads: a node may not create a pod that names a Secret, and variables can hold passwords. */
    static ObjectNode of(PodState pod, String node, String nodeUid) {
        ObjectNode document = pod.pod().document();
        ObjectNode mirror = Api.object("v1", "Pod");
        ObjectNode spec = mirror.putObject("spec").put("nodeName", node);
        JsonNode own = document.path("spec");
        spec.setAll(own.<ObjectNode>deepCopy().retain("restartPolicy", "hostNetwork", "resources"));
        spec.putArray("tolerations").addObject().put("operator", "Exists").put("effect", "NoExecute");
        if (pod.pod().spec().isCritical()) {
            spec.put(
                    "priorityClassName",
                    pod.pod().spec().isNodeCritical() ? "system-node-critical" : "system-cluster-critical");
        }
        for (String list : List.of("initContainers", "containers")) {
            for (JsonNode container : own.path(list)) {
                ObjectNode copy =
                        container.<ObjectNode>deepCopy().retain("name", "image", "resources", "ports", "restartPolicy");
                // Older API servers take a policy only from a sidecar, and none lets a container of a Never pod run
                // twice.
                boolean isSidecar = list.equals("initContainers")
                        && copy.path("restartPolicy").asText().equals("Always");
                if ((!isSidecar && copy.remove("restartPolicy") != null) || container.has("restartPolicyRules")) {
                    spec.put("restartPolicy", "Always");
                }
                copy.putIfAbsent("image", TextNode.valueOf(PodSpec.HOST_RUNTIME_CLASS));
                spec.withArrayProperty(list).add(copy);
            }
        }
        ObjectNode metadata = mirror.putObject("metadata")
                .put("namespace", pod.key().namespace())
                .put("name", mirrorOf(pod.key(), node).name());
        pod.pod().metadata().labels().forEach(metadata.withObjectProperty("labels")::put);
        // A mirror that has finished cannot run again, so each admission has its own.
        String admitted = pod.allocation()
                .map(it -> Long.toString(it.startedAt().epochMillis()))
                .orElse("");
        String hash = UUID.nameUUIDFromBytes((pod.uid() + admitted + nodeUid + mirror).getBytes(UTF_8))
                .toString();
        metadata.putObject("annotations").put(MIRROR, hash).put(HASH, hash).put("kubernetes.io/config.source", "file");
        metadata.putArray("ownerReferences")
                .add(Api.object("v1", "Node")
                        .put("name", node)
                        .put("uid", nodeUid)
                        .put("controller", true));
        return mirror;
    }
}
