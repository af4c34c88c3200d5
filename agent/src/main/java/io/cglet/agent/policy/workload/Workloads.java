package io.cglet.agent.policy.workload;

import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** The step from workloads to pods, and back for a workload of which only the pods are on record. */
public final class Workloads {
    private Workloads() {}

    public static List<DesiredPod> podsOf(Workload workload) {
        Pod template = workload.template();
        return workload.podKeys().stream()
                .map(key -> key.equals(workload.key()) ? template : template.withName(key.name()))
                .map(pod -> new DesiredPod(pod, workload.origin(), workload.job(), workload.owner()))
                .toList();
    }

    /** The fewest workloads that give these pods. */
    public static List<Workload> behind(List<DesiredPod> pods) {
        List<Workload> workloads = new ArrayList<>();
        for (Workload next : pods.stream()
                .map(Workloads::ofOneReplica)
                .sorted(Comparator.comparing(Workload::key).thenComparing(Workload::firstOrdinal))
                .toList()) {
            Workload last = workloads.isEmpty() ? next : workloads.get(workloads.size() - 1);
            if (next.equals(withReplicas(last, last.firstOrdinal() + last.replicas(), 1))) {
                workloads.set(workloads.size() - 1, withReplicas(last, last.firstOrdinal(), last.replicas() + 1));
            } else {
                workloads.add(next);
            }
        }
        return workloads;
    }

    private static Workload ofOneReplica(DesiredPod pod) {
        Workload.Owner owner =
                pod.owner().orElse(new Workload.Owner("Pod", pod.pod().key().name()));
        Workload.Kind kind = Stream.of(Workload.Kind.values())
                .filter(it -> it.toString().equals(owner.kind()))
                .findFirst()
                .orElseThrow();
        String suffix = pod.pod().key().name().substring(owner.name().length());
        int ordinal = suffix.isEmpty() ? 0 : Integer.parseUnsignedInt(suffix.substring(1));
        return new Workload(kind, 1, ordinal, pod.pod().withName(owner.name()), pod.job(), pod.origin(), 0);
    }

    private static Workload withReplicas(Workload like, int firstOrdinal, int replicas) {
        return new Workload(like.kind(), replicas, firstOrdinal, like.template(), like.job(), like.origin(), 0);
    }
}
