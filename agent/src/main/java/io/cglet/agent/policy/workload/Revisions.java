package io.cglet.agent.policy.workload;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Json;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import io.cglet.agent.policy.resources.QosClass;
import java.util.List;

/** Names the versions of a pod template. Two versions have one revision if a pod can go from one to the other in place. */
public final class Revisions {
    /** Where {@code rollout restart} puts its time, as kubectl does. */
    static final String RESTARTED_AT = "kubectl.kubernetes.io/restartedAt";

    private static final int LENGTH = 10;

    private Revisions() {}

    /** A pod of the first release has no revision on record, and is its template under another name. */
    static String of(Workload.Kind kind, DesiredPod pod) {
        return pod.revision().orElseGet(() -> of(kind, pod.pod()));
    }

    /** Revisions are stored. A change of what goes into one would replace every pod at an upgrade. */
    public static String of(Workload.Kind kind, Pod template) {
        ObjectNode shape = template.document().withObjectProperty("spec");
        shape.remove(List.of("resources", "overhead"));
        for (String list : List.of("initContainers", "containers")) {
            shape.path(list)
                    .forEach(container -> ((ObjectNode) container).remove(List.of("resources", "resizePolicy")));
        }
        // A Job's work is in its spec. A new label, as each release of a chart brings, must not repeat that work.
        template.metadata().annotations().forEach((key, value) -> {
            if (kind.isBatch() ? key.equals(RESTARTED_AT) : !PodAnnotations.KEYS.contains(key)) {
                shape.put("annotation " + key, value);
            }
        });
        if (!kind.isBatch()) {
            template.metadata().labels().forEach((key, value) -> shape.put("label " + key, value));
            putResourcesThatNeedRestart(shape, template);
        }
        return Json.digest(shape).replace("-", "").substring(0, LENGTH);
    }

    /** Done in place, such a resize would take all replicas down at once. */
    private static void putResourcesThatNeedRestart(ObjectNode shape, Pod template) {
        shape.put("qosClass", QosClass.of(template).toString());
        for (Container container : template.spec().allContainers()) {
            container.resizePolicy().forEach((resource, policy) -> {
                if (policy == Container.ResizePolicy.RESTART_CONTAINER) {
                    shape.putArray("resize " + container.name() + " " + resource)
                            .add(container.resources().request(resource).millis())
                            .add(container.resources().limit(resource).millis());
                }
            });
        }
    }
}
