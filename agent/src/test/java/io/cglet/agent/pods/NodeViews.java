package io.cglet.agent.pods;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.report.status.PodJson;
import io.cglet.agent.report.status.PodView;
import io.cglet.agent.report.status.WorkloadJson;
import io.cglet.agent.runtime.Run;
import java.util.List;

/** A test's node as the commands show it. */
interface NodeViews {
    Reconciler reconciler();

    /** As {@code get -o json} shows it. */
    default JsonNode workload(String kind, String name) {
        return reconciler().workloads().views(it -> it.toString().equals(kind)).stream()
                .filter(view -> view.workload().key().name().equals(name))
                .map(WorkloadJson::of)
                .findFirst()
                .orElseThrow();
    }

    default List<String> podNames() {
        return views().stream().map(view -> view.state().key().name()).toList();
    }

    default List<String> readyPods() {
        return views().stream()
                .map(PodView::state)
                .filter(PodPhases::isReady)
                .map(pod -> pod.key().name())
                .toList();
    }

    default List<PodView> views() {
        return reconciler().queries().views(key -> true, false);
    }

    /** The pod as {@code get pods -o json} shows it. */
    default JsonNode get(String pod) {
        PodView view =
                reconciler().queries().views(TestNode.key(pod)::equals, false).get(0);
        return PodJson.of(view, new PodJson.Node("node", Run.LOOPBACK, true));
    }

    default String status(String pod, String pointer) {
        return get(pod).path("status").at(pointer).asText();
    }

    /** Such as {@code True} or {@code True Deferred}; empty if the pod does not have it. */
    default String condition(String pod, String type) {
        for (JsonNode condition : get(pod).at("/status/conditions")) {
            if (condition.path("type").asText().equals(type)) {
                return (condition.path("status").asText() + " "
                                + condition.path("reason").asText())
                        .strip();
            }
        }
        return "";
    }
}
