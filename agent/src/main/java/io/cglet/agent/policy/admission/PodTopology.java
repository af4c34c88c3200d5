package io.cglet.agent.policy.admission;

import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Scheduling;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.policy.lifecycle.SourceKind;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The scheduler's filters InterPodAffinity and PodTopologySpread, for a cluster of this one node. The node is the only
 * domain of each label that it has, and is in no domain of any other.
 */
final class PodTopology {
    static final String AFFINITY = "InterPodAffinity";
    private static final String SPREAD = "PodTopologySpread";

    private final NodeConfig config;
    private final List<Pod> pods = new ArrayList<>();
    private final List<Pod> withAntiAffinity = new ArrayList<>();

    PodTopology(NodeConfig config) {
        this.config = config;
    }

    PodTopology copy() {
        PodTopology copy = new PodTopology(config);
        copy.pods.addAll(pods);
        copy.withAntiAffinity.addAll(withAntiAffinity);
        return copy;
    }

    void count(Pod pod) {
        pods.add(pod);
        // A cluster's rules do not bind the pods from files, as they do not bind a kubelet's static pods.
        if (!pod.spec().scheduling().podAntiAffinity().isEmpty()
                && !SourceKind.of(pod).isScheduled()) {
            withAntiAffinity.add(pod);
        }
    }

    void release(Pod pod) {
        remove(pods, pod);
        remove(withAntiAffinity, pod);
    }

    /** By name, which is far cheaper to compare than a document. */
    private static void remove(List<Pod> list, Pod pod) {
        IntStream.range(0, list.size())
                .filter(i -> list.get(i).key().equals(pod.key()))
                .findFirst()
                .ifPresent(list::remove);
    }

    /** Why a pod that is not counted cannot join those that are. */
    Optional<Decision> refusal(Pod pod) {
        // A pod that names its node passes no scheduler.
        if (SourceKind.of(pod).isScheduled()
                || pod.spec().scheduling().nodeName().isPresent()) {
            return Optional.empty();
        }
        return missingLabel(pod)
                .map(why -> refused(why, true))
                .or(() -> affinity(pod)
                        .or(() -> antiAffinity(pod))
                        .or(() -> skew(pod))
                        .map(why -> refused(why, false)));
    }

    private static Decision refused(StatusReason why, boolean permanent) {
        return new Decision.Refused(Decision.Check.TOPOLOGY, why, permanent);
    }

    private Optional<StatusReason> missingLabel(Pod pod) {
        Scheduling asked = pod.spec().scheduling();
        return firstMissing(asked.podAffinity().stream().map(Scheduling.PodAffinityTerm::topologyKey))
                .map(why -> new StatusReason(AFFINITY, "its podAffinity " + why))
                .or(() -> firstMissing(asked.spread().stream().map(Scheduling.SpreadConstraint::topologyKey))
                        .map(why -> new StatusReason(SPREAD, "one of its topologySpreadConstraints " + why)));
    }

    private Optional<String> firstMissing(Stream<String> keys) {
        return keys.filter(key -> !NodeLabels.has(config, key))
                .findFirst()
                .map(key -> "has the topologyKey " + key + ", but the node has no such label; see cglet.nodeLabels");
    }

    /** One pod has to meet all the terms. The pod itself may be that one, or the first of a group could never start. */
    private Optional<StatusReason> affinity(Pod pod) {
        List<Scheduling.PodAffinityTerm> terms = pod.spec().scheduling().podAffinity();
        Predicate<Pod> wanted =
                other -> terms.stream().allMatch(term -> term.pods().selects(pod.metadata(), other.metadata()));
        return wanted.test(pod) || pods.stream().anyMatch(wanted)
                ? Optional.empty()
                : Optional.of(new StatusReason(AFFINITY, "no pod on the node meets its podAffinity"));
    }

    private Optional<StatusReason> antiAffinity(Pod pod) {
        List<Pod> others = pod.spec().scheduling().podAntiAffinity().isEmpty() ? withAntiAffinity : pods;
        for (Pod other : others) {
            if (repels(pod, other)) {
                return Optional.of(
                        new StatusReason(AFFINITY, "its podAntiAffinity keeps it off the node of pod " + other.key()));
            }
            if (!SourceKind.of(other).isScheduled() && repels(other, pod)) {
                return Optional.of(new StatusReason(
                        AFFINITY, "the podAntiAffinity of pod " + other.key() + " keeps it off the node"));
            }
        }
        return Optional.empty();
    }

    private boolean repels(Pod pod, Pod other) {
        return pod.spec().scheduling().podAntiAffinity().stream()
                .anyMatch(term -> NodeLabels.has(config, term.topologyKey())
                        && term.pods().selects(pod.metadata(), other.metadata()));
    }

    /** One domain has no skew, unless {@code minDomains} asks for more: the missing ones then count as empty. */
    private Optional<StatusReason> skew(Pod pod) {
        for (Scheduling.SpreadConstraint constraint : pod.spec().scheduling().spread()) {
            Stream<Pod> selected = Stream.concat(pods.stream(), Stream.of(pod))
                    .filter(other -> constraint.pods().selects(pod.metadata(), other.metadata()));
            if (constraint.minDomains() > 1 && selected.count() > constraint.maxSkew()) {
                return Optional.of(new StatusReason(
                        SPREAD,
                        "one of its topologySpreadConstraints has minDomains: " + constraint.minDomains()
                                + ", so a single node takes no more of its pods than the maxSkew of "
                                + constraint.maxSkew()));
            }
        }
        return Optional.empty();
    }
}
