package io.cglet.agent.report.history;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.report.events.Subject;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.time.Moment;
import java.util.Optional;
import java.util.Set;

/**
 * A container whose usage is recorded, running or not.
 *
 * @param pod its pod's cgroup
 * @param restarts 0 if not known; a new run counts as a restart all the same
 * @param spec gives the command, and the owner if that is not known otherwise
 */
public record Watched(
        Subject subject,
        CgroupPath pod,
        Optional<Running> running,
        int restarts,
        Amounts requests,
        Amounts limits,
        Optional<Pod> spec,
        Optional<Workload.Owner> owner) {

    /** One run. With its start known, even its first seconds are measured. */
    public record Running(CgroupPath cgroup, Optional<Moment> startedAt) {}

    /** The object whose template the pod was made from. */
    Optional<Workload.Owner> workload() {
        return owner.or(() -> spec.flatMap(Watched::controllerOf));
    }

    /** A Deployment names its ReplicaSets after itself and the hash of the template. */
    static Optional<Workload.Owner> controllerOf(Pod pod) {
        JsonNode metadata = pod.document().path("metadata");
        String hash = "-" + metadata.path("labels").path("pod-template-hash").asText();
        for (JsonNode reference : metadata.path("ownerReferences")) {
            String kind = reference.path("kind").asText();
            String name = reference.path("name").asText();
            if (kind.equals("ReplicaSet") && name.endsWith(hash)) {
                return Optional.of(new Workload.Owner("Deployment", name.substring(0, name.length() - hash.length())));
            }
            if (Set.of("ReplicaSet", "StatefulSet", "DaemonSet", "Job").contains(kind)) {
                return Optional.of(new Workload.Owner(kind, name));
            }
        }
        return Optional.empty();
    }
}
