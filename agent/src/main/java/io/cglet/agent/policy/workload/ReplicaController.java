package io.cglet.agent.policy.workload;

import io.cglet.agent.model.api.Action;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.model.api.ReplicaSpec;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.admission.NodeLabels;
import io.cglet.agent.policy.lifecycle.PodPhases;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Keeps the replicas of a Deployment, StatefulSet, DaemonSet, ReplicaSet or ReplicationController.
 *
 * <p>Each replica has a fixed name, so a new pod takes it only once the old one has gone. Surge pods have the ordinals
 * that follow, and go when the rollout no longer needs them.
 */
final class ReplicaController {
    private static final Duration FINISHED_STAYS = Duration.ofSeconds(10);

    private final PodTemplate latest;
    private final WorkloadState state;
    private final WorkloadPlan.Draft plan;
    private final ReplicaSpec spec;
    private final boolean stateful;
    private final long end;
    private final int replicas;
    private final int maxSurge;
    private final int maxUnavailable;
    private final List<Replica> all;
    private final Optional<PodTemplate> settled;

    /** The live pods that have not been chosen to go, by ordinal. */
    private final NavigableMap<Long, Replica> staying = new TreeMap<>();

    ReplicaController(PodTemplate latest, WorkloadState state, WorkloadPlan.Draft plan) {
        this.latest = latest;
        this.state = state;
        this.plan = plan;
        spec = latest.workload().replicaSpec();
        stateful = latest.workload().kind() == Workload.Kind.STATEFUL_SET;
        replicas = state.stopped() ? 0 : spec.replicas();
        end = (long) spec.firstOrdinal() + replicas;
        Pod template = latest.workload().template();
        all = Replica.all(latest, plan.seen.pods(), plan.seen.at());
        // A surge pod could never start beside the others, so Kubernetes' default bounds would stall every rollout.
        boolean cannotSurge = state.stopped()
                || (!spec.statesBounds()
                        && (usesPortsOfNode(template.spec())
                                || all.stream()
                                        .anyMatch(it -> !it.updated()
                                                && isKeptApart(it.pod().desiredPod()))));
        maxSurge = cannotSurge ? 0 : spec.maxSurge();
        maxUnavailable = Math.max(cannotSurge ? 1 : 0, spec.maxUnavailable());
        all.stream().filter(Replica::isLive).forEach(replica -> staying.put(replica.ordinal(), replica));
        settled = state.progress().rollout().flatMap(RolloutState::settled).map(latest::asOf);
    }

    private boolean usesPortsOfNode(PodSpec pod) {
        boolean listens = pod.allContainers().stream()
                .anyMatch(it -> !it.ports().isEmpty()
                        || Stream.of(it.startupProbe(), it.livenessProbe(), it.readinessProbe())
                                .flatMap(Optional::stream)
                                .anyMatch(probe -> !(probe.action() instanceof Action.Exec)));
        return !pod.scheduling().hostPorts().isEmpty() || (listens && (plan.seen.hostPods() || pod.hostNetwork()));
    }

    /** Whether anti-affinity allows no surge pod beside this replica, or beside its successor. */
    private boolean isKeptApart(Pod replica) {
        Pod template = latest.workload().template();
        if (Stream.of(replica, template)
                .allMatch(it -> it.spec().scheduling().podAntiAffinity().isEmpty())) {
            return false;
        }
        Pod surge = latest.newReplica(end).pod();
        return repels(surge, surge) || repels(replica, surge) || repels(surge, replica);
    }

    private static boolean repels(Pod pod, Pod other) {
        return pod.spec().scheduling().podAntiAffinity().stream()
                .anyMatch(term -> term.topologyKey().equals(NodeLabels.HOSTNAME)
                        && term.pods().selects(pod.metadata(), other.metadata()));
    }

    WorkloadState.Progress sync() {
        all.stream()
                .filter(it -> !it.isAvailable())
                .flatMap(it -> it.untilAvailable().stream())
                .forEach(left -> plan.wakeAt(plan.seen.at().wall().plus(left)));
        replaceFinished();
        scaleDown();
        if (!spec.paused() && spec.strategy() != ReplicaSpec.Strategy.ON_DELETE) {
            if (spec.strategy() == ReplicaSpec.Strategy.RECREATE) {
                recreate();
            } else if (stateful) {
                rollInOrder();
            } else {
                roll();
            }
        }
        for (Replica replica : staying.values()) {
            plan.want(
                    replica.updated() && !isHeldBack(replica.ordinal())
                            ? latest.updated(replica.pod())
                            : replica.pod().desired().given());
        }
        createMissing();
        return WorkloadState.Progress.of(RolloutProgress.next(latest, state, all, replicas - maxUnavailable, plan));
    }

    /** A replica can finish if its containers have restart policies of their own. The wait keeps one that ends at once from spinning. */
    private void replaceFinished() {
        for (Replica replica : staying(it -> it.pod().termination().isEmpty() && PodPhases.isFinished(it.pod()))) {
            Instant due = replica.pod().containers().values().stream()
                    .flatMap(it -> it.lastExit().stream())
                    .map(exit -> exit.finishedAt().wall())
                    .max(Comparator.naturalOrder())
                    .orElseThrow()
                    .plus(FINISHED_STAYS);
            if (due.isAfter(plan.seen.at().wall())) {
                plan.wakeAt(due);
            } else {
                staying.remove(replica.ordinal());
                plan.normal(
                        "SuccessfulDelete",
                        "Replacing pod " + replica.pod().key().name() + ", which has finished");
            }
        }
    }

    private boolean isInRange(long ordinal) {
        return ordinal >= spec.firstOrdinal() && ordinal < end;
    }

    private boolean isHeldBack(long ordinal) {
        return spec.paused() || (stateful && ordinal - spec.firstOrdinal() < spec.partition());
    }

    /** The highest ordinal first. */
    private List<Replica> staying(Predicate<Replica> which) {
        return staying.descendingMap().values().stream().filter(which).toList();
    }

    private int available() {
        return staying(Replica::isAvailable).size();
    }

    private void scaleDown() {
        List<Replica> beyond = staying(it -> !isInRange(it.ordinal()));
        if (spec.ordered()) {
            boolean othersAreUp =
                    staying(it -> isInRange(it.ordinal()) && it.isAvailable()).size() == replicas;
            beyond.stream()
                    .limit(othersAreUp && all.stream().allMatch(Replica::isLive) ? 1 : 0)
                    .forEach(it -> staying.remove(it.ordinal()));
            return;
        }
        boolean rolling =
                !staying(it -> isInRange(it.ordinal()) && !it.updated()).isEmpty();
        beyond.stream()
                .filter(it -> it.ordinal() >= end + maxSurge || stateful)
                .forEach(it -> staying.remove(it.ordinal()));
        int available = available();
        for (Replica surge : staying(it -> !isInRange(it.ordinal()))) {
            boolean needed =
                    (surge.updated() && rolling) || (surge.isAvailable() && available <= replicas - maxUnavailable);
            if (!needed) {
                staying.remove(surge.ordinal());
                available -= surge.isAvailable() ? 1 : 0;
            }
        }
    }

    /** As Kubernetes does, it counts a new pod that is not available yet against the bound, so a bad version stalls. */
    private void roll() {
        int leastAvailable = replicas - maxUnavailable;
        int allowed = staying(it -> !it.updated() || it.isAvailable()).size() - leastAvailable;
        int available = available();
        for (Replica old : staying(it -> !it.updated()).stream()
                .sorted(Comparator.comparing(Replica::isAvailable))
                .toList()) {
            if (allowed > 0 && (!old.isAvailable() || available > leastAvailable) && replace(old)) {
                allowed--;
                available -= old.isAvailable() ? 1 : 0;
            }
        }
    }

    /** Unlike Kubernetes, it replaces an old pod that is not available, so that a corrected template always recovers. */
    private void rollInOrder() {
        List<Replica> old = staying(it -> isInRange(it.ordinal()) && !it.updated() && !isHeldBack(it.ordinal()));
        int down = replicas
                - staying(it -> isInRange(it.ordinal()) && it.isAvailable()).size();

        Optional<Replica> broken = old.stream().filter(it -> !it.isAvailable()).reduce((higher, lower) -> lower);
        if (broken.isPresent() && all.stream().noneMatch(other -> isAheadOf(other, broken.get()))) {
            replace(broken.get());
        } else {
            old.stream().limit(Math.max(0, maxUnavailable - down)).forEach(this::replace);
        }
    }

    /** An updated pod that is older than the broken one is no step of this rollout. It may be down only for want of that one. */
    private static boolean isAheadOf(Replica other, Replica broken) {
        return !other.isLive()
                || (other.updated()
                        && !other.isAvailable()
                        && !other.pod()
                                .createdAt()
                                .wall()
                                .isBefore(broken.pod().createdAt().wall()));
    }

    private void recreate() {
        List<Replica> old = staying(it -> !it.updated());
        if (old.stream().allMatch(it -> plan.mayReplace(it.pod()))) {
            old.forEach(this::replace);
        }
    }

    private boolean replace(Replica old) {
        boolean may = plan.mayReplace(old.pod());
        if (may) {
            staying.remove(old.ordinal());
            plan.normal(
                    "SuccessfulDelete",
                    "Stopping pod " + old.pod().key().name() + " for revision " + latest.revision());
        }
        return may;
    }

    private void createMissing() {
        if (spec.strategy() == ReplicaSpec.Strategy.RECREATE
                && !spec.paused()
                && !all.stream().allMatch(Replica::updated)) {
            return;
        }
        Set<Long> taken = all.stream().map(Replica::ordinal).collect(Collectors.toSet());
        int old = spec.paused() || stateful
                ? 0
                : staying(it -> isInRange(it.ordinal()) && !it.updated()).size();
        for (long ordinal = spec.firstOrdinal(); ordinal < end + Math.min(maxSurge, old); ordinal++) {
            Optional<PodTemplate> template =
                    isHeldBack(ordinal) && (spec.paused() || settled.isPresent()) ? settled : Optional.of(latest);
            if (!taken.contains(ordinal) && template.isPresent()) {
                plan.want(template.get().newReplica(ordinal));
            }
            if (spec.ordered()
                    && Optional.ofNullable(staying.get(ordinal))
                            .filter(Replica::isAvailable)
                            .isEmpty()) {
                return;
            }
        }
    }
}
