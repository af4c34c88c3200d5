package io.cglet.agent.policy.targets;

import io.cglet.agent.model.api.Glob;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.ResourcePolicy;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * The policies that select one target. Only one applies, since halves of two would make limits that nobody wrote.
 *
 * @param winner one that names the target goes before one with a wildcard, and then the first by namespace and name
 * @param skipped with the reason, the policies that may not have it
 */
public record TargetMatch(
        Target target,
        Optional<ResourcePolicy> winner,
        List<ResourcePolicy> losers,
        Map<NamespacedName, String> skipped) {
    /** What keeps the machine reachable and its workloads running. A wildcard takes these only after the whole prefix. */
    private static final List<String> VITAL_UNITS = List.of(
            "ssh",
            "getty@",
            "serial-getty@",
            "session-",
            "user@",
            "user-",
            "systemd-",
            "dbus",
            "NetworkManager",
            "networking",
            "kubelet",
            "k3s",
            "rke2",
            "containerd",
            "crio",
            "docker",
            "system.slice",
            "system-",
            "user.slice",
            "machine.slice");

    private static final String VITAL_NAMESPACE = "kube-system";

    public static TargetMatch of(Target target, List<ResourcePolicy> policies) {
        Map<NamespacedName, String> skipped = new TreeMap<>();
        List<ResourcePolicy> claiming = new ArrayList<>();
        for (ResourcePolicy policy : policies) {
            if (selects(policy.target(), target)) {
                target.refusal()
                        .or(() -> whySpared(policy.target().name(), target))
                        .ifPresentOrElse(why -> skipped.put(policy.key(), why), () -> claiming.add(policy));
            }
        }
        claiming.sort(
                Comparator.comparing((ResourcePolicy it) -> !it.target().name().isLiteral())
                        .thenComparing(ResourcePolicy::key));
        return new TargetMatch(
                target, claiming.stream().findFirst(), claiming.stream().skip(1).toList(), skipped);
    }

    private static boolean selects(ResourcePolicy.Selector selector, Target target) {
        return selector.kind() == target.kind()
                && selector.name().matches(matchedName(target))
                && (target.pod().isEmpty()
                        || target.spec()
                                .filter(pod ->
                                        selector.labels().matches(pod.metadata().labels()))
                                .isPresent());
    }

    private static String matchedName(Target target) {
        return target.pod().map(pod -> pod.key().namespace()).orElse(target.name());
    }

    private static Optional<String> whySpared(Glob glob, Target target) {
        List<String> vital = switch (target.kind()) {
            case UNIT -> VITAL_UNITS;
            case POD -> List.of(VITAL_NAMESPACE);
            case CONTAINER -> List.of();
        };
        return vital.stream()
                .filter(prefix ->
                        matchedName(target).startsWith(prefix) && !glob.text().startsWith(prefix))
                .findFirst()
                .map(prefix ->
                        "the machine depends on it, so only a pattern that begins with \"" + prefix + "\" selects it");
    }
}
