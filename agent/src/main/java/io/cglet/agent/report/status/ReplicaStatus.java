package io.cglet.agent.report.status;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.ReplicaSpec;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.workload.PodTemplate;
import io.cglet.agent.policy.workload.Replica;
import io.cglet.agent.policy.workload.Revisions;
import io.cglet.agent.policy.workload.RolloutState;
import io.cglet.cgroupfs.time.Moment;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Predicate;

/** The status of a workload that keeps replicas, and how far its rollout is. */
public final class ReplicaStatus {
    /** What {@code rollout status} reports. */
    public record Rollout(Stage stage, String message) {}

    public enum Stage {
        PROGRESSING,
        COMPLETE,
        FAILED
    }

    private final WorkloadView view;
    private final ReplicaSpec spec;
    private final PodTemplate latest;
    private final List<Replica> all;
    private final Optional<RolloutState> rollout;

    public ReplicaStatus(WorkloadView view) {
        this.view = view;
        spec = view.workload().replicaSpec();
        latest = PodTemplate.of(view.workload(), view.state());
        all = Replica.all(latest, view.pods(), view.at());
        rollout = view.state().progress().rollout();
    }

    private int count(Predicate<Replica> which) {
        return (int) all.stream().filter(Replica::isLive).filter(which).count();
    }

    ObjectNode toJson() {
        Workload.Kind kind = view.workload().kind();
        int pods = count(any -> true);
        int ready = count(Replica::isReady);
        int available = count(Replica::isAvailable);
        int updated = count(Replica::updated);
        int missing = Math.max(0, spec.replicas() - available);
        ObjectNode status = JsonNodeFactory.instance
                .objectNode()
                .put("observedGeneration", view.state().generation());
        if (kind == Workload.Kind.DAEMON_SET) {
            return status.put("desiredNumberScheduled", 1)
                    .put("currentNumberScheduled", Math.min(1, pods))
                    .put("numberMisscheduled", 0)
                    .put("numberReady", Math.min(1, ready))
                    .put("updatedNumberScheduled", Math.min(1, updated))
                    .put("numberAvailable", 1 - missing)
                    .put("numberUnavailable", missing);
        }
        status.put("replicas", pods).put("readyReplicas", ready).put("availableReplicas", available);
        if (kind == Workload.Kind.DEPLOYMENT) {
            status.put("updatedReplicas", updated).put("unavailableReplicas", missing);
            rollout.ifPresent(state -> putConditions(status, state));
        } else if (kind == Workload.Kind.STATEFUL_SET) {
            String name = view.workload().key().name();
            String current = rollout.flatMap(RolloutState::settled)
                    .map(pod -> Revisions.of(kind, pod))
                    .orElse(latest.revision());
            status.put("updatedReplicas", updated)
                    .put("currentReplicas", current.equals(latest.revision()) ? updated : pods - updated)
                    .put("currentRevision", name + "-" + current)
                    .put("updateRevision", name + "-" + latest.revision());
        }
        return status;
    }

    private void putConditions(ObjectNode status, RolloutState state) {
        Moment since = state.available().at();
        if (state.available().status()) {
            WorkloadJson.addCondition(
                    status,
                    "Available",
                    "True",
                    "MinimumReplicasAvailable",
                    "Deployment has minimum availability.",
                    since);
        } else {
            WorkloadJson.addCondition(
                    status,
                    "Available",
                    "False",
                    "MinimumReplicasUnavailable",
                    "Deployment does not have minimum availability.",
                    since);
        }
        String revision = "Revision " + latest.revision();
        Moment at = state.underWay().map(RolloutState.Rollout::progressedAt).orElse(since);
        if (spec.paused()) {
            WorkloadJson.addCondition(status, "Progressing", "Unknown", "DeploymentPaused", "Deployment is paused", at);
        } else if (hasTimedOut()) {
            WorkloadJson.addCondition(
                    status,
                    "Progressing",
                    "False",
                    "ProgressDeadlineExceeded",
                    revision + " has timed out progressing.",
                    at);
        } else if (state.underWay().isPresent()) {
            WorkloadJson.addCondition(
                    status, "Progressing", "True", "ReplicaSetUpdated", revision + " is progressing.", at);
        } else {
            WorkloadJson.addCondition(
                    status,
                    "Progressing",
                    "True",
                    "NewReplicaSetAvailable",
                    revision + " has successfully progressed.",
                    at);
        }
    }

    private boolean hasTimedOut() {
        return rollout.flatMap(RolloutState::underWay)
                .filter(RolloutState.Rollout::timedOut)
                .isPresent();
    }

    public Rollout rollout() {
        String name = view.workload().kind().toString().toLowerCase(Locale.ROOT) + " \""
                + view.workload().key().name() + "\"";
        String why = view.waitsFor().map(it -> " (" + it + ")").orElse("");
        if (view.state().stopped()) {
            return new Rollout(Stage.FAILED, name + " is stopped; let it go with cglet start");
        }
        if (hasTimedOut()) {
            return new Rollout(Stage.FAILED, name + " exceeded its progress deadline" + why);
        }
        if (spec.strategy() == ReplicaSpec.Strategy.ON_DELETE) {
            return new Rollout(
                    Stage.FAILED, name + " has no rollouts; its pods follow their template when you delete them");
        }
        return remaining()
                .map(rest -> new Rollout(
                        Stage.PROGRESSING, "Waiting for " + name + " rollout to finish: " + rest + "..." + why))
                .orElse(new Rollout(Stage.COMPLETE, name + " successfully rolled out"));
    }

    private Optional<String> remaining() {
        int replicas = spec.replicas();
        Predicate<Replica> inRange = it -> it.ordinal() < (long) spec.firstOrdinal() + replicas;
        int toUpdate = Math.max(0, replicas - spec.partition());
        int updated = count(inRange.and(Replica::updated));
        int available = count(inRange.and(Replica::isAvailable));
        if (updated < toUpdate) {
            return Optional.of(updated + " out of " + toUpdate + " new replicas have been updated");
        }
        if (available < replicas) {
            return Optional.of(available + " of " + replicas + " updated replicas are available");
        }
        return Optional.of((all.size() - replicas) + " replicas are pending termination")
                .filter(any -> all.size() > replicas);
    }
}
