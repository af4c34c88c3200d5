package io.cglet.agent.source.apiserver;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.model.api.StaticPod;
import io.cglet.agent.policy.lifecycle.PodState;
import java.util.List;
import java.util.UUID;

/** A file's pod as the API server is told of it, so that the scheduler counts what it takes. */
public final class MirrorPods {
    private static final String MIRROR = "kubernetes.io/config.mirror";
    private static final String HASH = "kubernetes.io/config.hash";

    /** It holds the whole manifest, variables included. */
    private static final String LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";

    private MirrorPods() {}

    static boolean isMirror(JsonNode pod) {
        return pod.at("/metadata/annotations").has(MIRROR);
    }

    /** A static pod has its node's name in its own already. */
    public static NamespacedName mirrorOf(NamespacedName pod, String node) {
        return pod.name().endsWith("-" + node) ? pod : new NamespacedName(pod.namespace(), pod.name() + "-" + node);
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
        // kubeadm finds the control plane by its pods' annotations, and waits for the hash to follow an edit.
        boolean isStatic = pod.pod().metadata().annotations().containsKey(StaticPod.SOURCE_ANNOTATION);
        if (isStatic) {
            pod.pod().metadata().annotations().forEach(metadata.withObjectProperty("annotations")::put);
            metadata.withObjectProperty("annotations").remove(LAST_APPLIED);
        }
        // A mirror that has finished cannot run again, so each admission has its own.
        String admitted = pod.allocation()
                .map(it -> Long.toString(it.startedAt().epochMillis()))
                .orElse("");
        String hash = UUID.nameUUIDFromBytes(
                        (pod.uid() + admitted + nodeUid + mirror + (isStatic ? document : "")).getBytes(UTF_8))
                .toString();
        metadata.withObjectProperty("annotations")
                .put(MIRROR, hash)
                .put(HASH, hash)
                .put(StaticPod.SOURCE_ANNOTATION, StaticPod.FILE);
        metadata.putArray("ownerReferences")
                .add(Api.object("v1", "Node")
                        .put("name", node)
                        .put("uid", nodeUid)
                        .put("controller", true));
        return mirror;
    }
}
