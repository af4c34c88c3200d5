package io.cglet.agent.report.events;

import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.ObjectMeta;
import io.cglet.agent.policy.lifecycle.PodState;
import java.util.Locale;

/** What an event is about: the node, a workload, a pod, or one of a pod's containers. */
public record Subject(String kind, NamespacedName key, String uid, String container, boolean initContainer) {
    public static Subject node(String name) {
        return new Subject("Node", new NamespacedName(ObjectMeta.DEFAULT_NAMESPACE, name), "", "", false);
    }

    public static Subject pod(PodState pod) {
        return container(pod, "");
    }

    public static Subject container(PodState pod, String name) {
        boolean init = pod.pod().spec().initContainers().stream()
                .anyMatch(it -> it.name().equals(name));
        return new Subject("Pod", pod.key(), pod.uid(), name, init);
    }

    public boolean isNode() {
        return uid.isEmpty();
    }

    /** An empty namespace or name stands for all. The node is in every namespace, and has no pod's name. */
    public boolean matches(NamespacedName pattern) {
        if (isNode()) {
            return pattern.name().isEmpty();
        }
        return (pattern.namespace().isEmpty() || pattern.namespace().equals(key.namespace()))
                && (pattern.name().isEmpty() || pattern.name().equals(key.name()));
    }

    /** With the namespace in front unless it is the default one. */
    public static String shortName(NamespacedName key) {
        return key.namespace().equals(ObjectMeta.DEFAULT_NAMESPACE) ? key.name() : key.toString();
    }

    /** Such as {@code web/app}. */
    @Override
    public String toString() {
        if (isNode()) {
            return "node";
        }
        return (kind.equals("Pod") ? "" : kind.toLowerCase(Locale.ROOT) + "/")
                + shortName(key)
                + (container.isEmpty() ? "" : "/" + container);
    }
}
