package io.cglet.agent.policy.admission;

import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.ClusterNode;
import io.cglet.agent.model.api.LimitRanges;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.model.api.Scheduling;
import io.cglet.agent.model.api.Taint;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.policy.eviction.NodeCondition;
import io.cglet.agent.policy.lifecycle.SourceKind;
import io.cglet.agent.policy.resources.QosClass;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Whether a node takes a pod at all, whatever resources it has left.
 *
 * @param conditions the pressure that the node is under
 */
public record AdmitHandlers(
        NodeConfig config,
        String nodeName,
        String architecture,
        Policies policies,
        Set<NodeCondition> conditions,
        ClusterNode inCluster) {
    private static final Taint MEMORY_PRESSURE = new Taint("node.kubernetes.io/memory-pressure", "", Taint.NO_SCHEDULE);

    /** For a node that is in no cluster. */
    public AdmitHandlers(
            NodeConfig config, String nodeName, String architecture, Policies policies, Set<NodeCondition> conditions) {
        this(config, nodeName, architecture, policies, conditions, ClusterNode.NONE);
    }

    public Map<String, String> labels() {
        return NodeLabels.of(config, nodeName, architecture);
    }

    /** Those of the configuration, and those that stand for contention. */
    public List<Taint> taints() {
        return Stream.concat(
                        config.admission().taints().stream(),
                        conditions.stream().sorted().flatMap(condition -> condition.taint().stream()))
                .toList();
    }

    /** For a pod that is not running yet. */
    Optional<StatusReason> againstNewPod(PodInfo podInfo) {
        if (SourceKind.of(podInfo.pod()).isScheduled()) {
            return pressure(podInfo).or(() -> inCluster.withOwnLabels(labels()).rejection(podInfo.pod(), nodeName));
        }
        return violation(podInfo.pod()).or(() -> againstReturn(podInfo)).or(() -> pressure(podInfo));
    }

    /**
     * For a pod that has run as it is. As in a cluster, rules for new pods that came since do not bind it. Nor does a
     * shortage, which evicts it if it is a cause, and for which it has already waited if it was.
     */
    Optional<StatusReason> againstReturn(PodInfo podInfo) {
        if (SourceKind.of(podInfo.pod()).isScheduled()) {
            return pressure(podInfo); // labels and taints that have changed since are its cluster's to act on
        }
        Scheduling scheduling = podInfo.pod().spec().scheduling();
        return withheld(podInfo.pod())
                .or(() -> scheduling.mismatch(nodeName, labels()))
                .or(() -> scheduling.untolerated(taints()));
    }

    /** What the namespace or the configuration forbids in this version of a pod. */
    public Optional<StatusReason> violation(Pod pod) {
        if (SourceKind.of(pod).isScheduled()) {
            return Optional.empty();
        }
        return LimitRanges.violation(pod, policies.limitRanges(pod.key().namespace()))
                .or(() -> RequiredResources.among(config.admission().required(), pod.spec())
                        .map(missing -> missing + ", as cglet.requireResources asks"))
                .or(() -> Quotas.unstated(pod, policies))
                .or(() -> pod.spec()
                        .runtimeClassName()
                        .filter(name -> !pod.spec().asksForHostRuntime()
                                && policies.runtimeClassOf(pod).isEmpty())
                        .map(name ->
                                "there is no RuntimeClass \"" + name + "\"; add one that names the runtime's handler"))
                .or(() -> policies.runtimeClassOf(pod).flatMap(it -> it.conflictWith(pod)))
                .map(message -> new StatusReason("Forbidden", message));
    }

    /** Whether the pod is not to run yet, or not here. */
    Optional<StatusReason> withheld(Pod pod) {
        Scheduling scheduling = pod.spec().scheduling();
        if (SourceKind.of(pod).isScheduled()) {
            return Optional.empty();
        }
        if (!scheduling.gates().isEmpty()) {
            return Optional.of(new StatusReason(
                    Scheduling.GATED,
                    "it has the schedulingGates " + scheduling.gates() + "; remove them to start it"));
        }
        return scheduling
                .nodeName()
                .filter(name -> !name.equals(nodeName))
                .map(name ->
                        new StatusReason("NodeName", "its nodeName is " + name + ", but this node is " + nodeName));
    }

    /** As in the kubelet, a shortage of memory alone keeps off only the pods that request none. */
    private Optional<StatusReason> pressure(PodInfo podInfo) {
        PodSpec spec = podInfo.pod().spec();
        List<NodeCondition> shortages =
                conditions.stream().filter(NodeCondition::isShortage).sorted().toList();
        boolean passes = shortages.isEmpty()
                || podInfo.pod().isCritical()
                || (shortages.equals(List.of(NodeCondition.MEMORY_PRESSURE))
                        && (podInfo.plan().qosClass() != QosClass.BEST_EFFORT
                                || spec.scheduling().tolerates(MEMORY_PRESSURE)));
        return passes
                ? Optional.empty()
                : Optional.of(new StatusReason("Evicted", "the node has condition " + shortages));
    }
}
