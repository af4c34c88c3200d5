package io.cglet.agent.policy.admission;

import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.ResourceQuota;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.policy.lifecycle.SourceKind;
import io.cglet.agent.policy.resources.QosClass;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** What the pods on a node use of their namespaces' ResourceQuotas. A pod counts from its admission until it finishes. */
public final class Quotas {
    private static final String REASON = "ExceededQuota";
    private static final Quantity ONE = Quantity.ofMillis(1000);
    /** A quota on one of these makes every container state it. */
    private static final Pattern MUST_BE_STATED = Pattern.compile("((requests|limits)\\.)?(cpu|memory)");

    private static final class Ledger {
        final ResourceQuota quota;
        final Map<String, Quantity> used = new HashMap<>();
        final Map<Workload.Owner, Integer> podsByOwner = new HashMap<>();

        Ledger(ResourceQuota quota) {
            this.quota = quota;
        }

        Ledger copy() {
            Ledger copy = new Ledger(quota);
            copy.used.putAll(used);
            copy.podsByOwner.putAll(podsByOwner);
            return copy;
        }

        /** A workload is counted with the first of its pods. */
        Map<String, Quantity> charge(PodInfo podInfo) {
            Map<String, Quantity> charge = usage(podInfo.pod().spec());
            charge.computeIfPresent(
                    "limits.cpu",
                    (name, own) ->
                            own.plus(Quantity.ofMillis(podInfo.raisedLimits().cpuMillis())));
            charge.computeIfPresent(
                    "limits.memory",
                    (name, own) -> podInfo.raisedLimits().memoryBytes() == 0
                            ? own
                            : own.plus(Quantity.ofBytes(podInfo.raisedLimits().memoryBytes())));
            podInfo.owner().filter(owner -> !podsByOwner.containsKey(owner)).ifPresent(owner -> {
                Workload.Kind.named(owner.kind()).orElseThrow().quotaNames().forEach(name -> charge.put(name, ONE));
            });
            return charge;
        }

        Quantity used(String name) {
            return used.getOrDefault(name, Quantity.ZERO);
        }
    }

    private final List<Ledger> ledgers;

    /** With no pod counted. */
    Quotas(Policies policies) {
        ledgers = policies.quotas().stream().map(Ledger::new).toList();
    }

    private Quotas(List<Ledger> ledgers) {
        this.ledgers = ledgers;
    }

    Quotas copy() {
        return new Quotas(ledgers.stream().map(Ledger::copy).toList());
    }

    void count(PodInfo podInfo) {
        covering(podInfo.pod()).forEach(ledger -> {
            ledger.charge(podInfo).forEach((name, amount) -> ledger.used.merge(name, amount, Quantity::plus));
            podInfo.owner().ifPresent(owner -> ledger.podsByOwner.merge(owner, 1, Integer::sum));
        });
    }

    /** Undoes {@link #count}. */
    void release(PodInfo podInfo) {
        covering(podInfo.pod()).forEach(ledger -> {
            podInfo.owner()
                    .ifPresent(owner ->
                            ledger.podsByOwner.computeIfPresent(owner, (same, pods) -> pods > 1 ? pods - 1 : null));
            ledger.charge(podInfo).forEach((name, amount) -> ledger.used.merge(name, amount, Quantity::minus));
        });
    }

    /**
     * Why a pod that is not counted would pass a quota.
     *
     * @param before the version that runs, if this is an edit; only what the edit raises is checked
     */
    Optional<StatusReason> excess(PodInfo podInfo, Optional<PodInfo> before) {
        for (Ledger ledger : covering(podInfo.pod()).toList()) {
            Map<String, Quantity> asked = ledger.charge(podInfo);
            Map<String, Quantity> held = before.filter(it -> covers(ledger.quota, it.pod()))
                    .map(ledger::charge)
                    .orElse(Map.of());
            for (Map.Entry<String, Quantity> hard : ledger.quota.hard().entrySet()) {
                String name = hard.getKey();
                Quantity amount = asked.getOrDefault(name, Quantity.ZERO);
                if (amount.compareTo(held.getOrDefault(name, Quantity.ZERO)) > 0
                        && ledger.used(name).plus(amount).compareTo(hard.getValue()) > 0) {
                    String message = "exceeded quota: " + ledger.quota.key().name() + ", requested: " + name + "="
                            + amount + ", used: " + name + "=" + ledger.used(name) + ", limited: " + name + "="
                            + hard.getValue();
                    return Optional.of(new StatusReason(REASON, message));
                }
            }
        }
        return Optional.empty();
    }

    /** How much more of a resource the limits of a pod that is counted may have, in millicores or bytes. */
    public long leftForLimits(Pod pod, String resource) {
        String name = "limits." + resource;
        return covering(pod)
                .flatMap(ledger ->
                        Stream.ofNullable(ledger.quota.hard().get(name)).map(hard -> hard.minus(ledger.used(name))))
                .mapToLong(left -> resource.equals(ResourceRequirements.CPU) ? left.millis() : left.value())
                .min()
                .orElse(Long.MAX_VALUE);
    }

    /** By quota, what pods use of each thing that it limits. */
    public Map<ResourceQuota, Map<String, Quantity>> used() {
        Map<ResourceQuota, Map<String, Quantity>> all = new LinkedHashMap<>();
        for (Ledger ledger : ledgers) {
            Map<String, Quantity> used = new TreeMap<>();
            ledger.quota.hard().keySet().forEach(name -> used.put(name, ledger.used(name)));
            all.put(ledger.quota, used);
        }
        return all;
    }

    static Optional<String> unstated(Pod pod, Policies policies) {
        return policies.quotas().stream()
                .filter(quota -> covers(quota, pod))
                .flatMap(quota -> RequiredResources.among(
                        quota.hard().keySet().stream()
                                .filter(MUST_BE_STATED.asMatchPredicate())
                                .map(name -> name.contains(".") ? name : "requests." + name)
                                .toList(),
                        pod.spec())
                        .map(missing -> missing + ", as quota " + quota.key().name() + " asks")
                        .stream())
                .findFirst();
    }

    private Stream<Ledger> covering(Pod pod) {
        return ledgers.stream().filter(ledger -> !SourceKind.of(pod).isScheduled() && covers(ledger.quota, pod));
    }

    private static boolean covers(ResourceQuota quota, Pod pod) {
        return quota.key().namespace().equals(pod.key().namespace())
                && quota.scopes().stream().allMatch(scope -> switch (scope.key()) {
                    case "BestEffort" -> QosClass.of(pod) == QosClass.BEST_EFFORT;
                    case "NotBestEffort" -> QosClass.of(pod) != QosClass.BEST_EFFORT;
                    case "Terminating" -> pod.spec().activeDeadline().isPresent();
                    case "NotTerminating" -> pod.spec().activeDeadline().isEmpty();
                    case "PriorityClass" -> scope.isMetBy(pod.spec().priorityClassName());
                    case "CrossNamespacePodAffinity" -> pod.spec().scheduling().crossesNamespaces();
                    default -> false;
                });
    }

    /** Under each name by which a quota may limit it. */
    private static Map<String, Quantity> usage(PodSpec spec) {
        Map<String, Quantity> usage = new HashMap<>(Map.of("pods", ONE, "count/pods", ONE));
        spec.totalRequests().forEach((resource, amount) -> {
            usage.put("requests." + resource, amount);
            if (!resource.contains("/")) {
                usage.put(resource, amount);
            }
        });
        Map<String, Quantity> limits = new HashMap<>(spec.containerLimits());
        limits.putAll(spec.resources().limits());
        limits.forEach((resource, amount) ->
                usage.put("limits." + resource, amount.plus(spec.overhead().getOrDefault(resource, Quantity.ZERO))));
        return usage;
    }
}
