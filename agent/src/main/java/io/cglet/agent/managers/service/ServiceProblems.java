package io.cglet.agent.managers.service;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.policy.service.AllocatedService;
import io.cglet.agent.policy.service.ServiceAllocator;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.events.Subject;
import io.cglet.agent.report.status.ServiceView;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** What keeps Services from being as their manifests ask. Each problem is an event when it arises. */
final class ServiceProblems {
    private final EventLog events;
    private ServiceAllocator.Result allocated = ServiceAllocator.Result.NONE;
    private Proxy.Result applied = Proxy.Result.PLAIN;
    private Optional<String> failure = Optional.empty();
    private Map<NamespacedName, StatusReason> current = Map.of();

    ServiceProblems(EventLog events) {
        this.events = events;
    }

    Optional<StatusReason> of(NamespacedName service) {
        return Optional.ofNullable(current.get(service));
    }

    void allocated(ServiceAllocator.Result result) {
        allocated = result;
        report();
    }

    void applied(Proxy.Result result) {
        result.warnings().stream()
                .filter(it -> !applied.warnings().contains(it))
                .forEach(it -> events.warning(events.node(), "ServicesDegraded", it));
        if (result.repaired()) {
            events.warning(
                    events.node(),
                    "DriftRepaired",
                    "Something else changed the nftables table of the Services; restored it");
        }
        applied = result;
        failure = Optional.empty();
        report();
    }

    void failed(Throwable cause) {
        if (Failures.isBug(cause) || allocated.services().isEmpty()) {
            events.failure(events.node(), "Cannot update the rules of the Services: ", cause);
        }
        failure = Optional.of(Failures.describeAny(cause));
        report();
    }

    private void report() {
        Map<NamespacedName, StatusReason> next = new TreeMap<>();
        Map<NamespacedName, String> uids = new HashMap<>();
        for (AllocatedService service : allocated.services()) {
            uids.put(service.key(), service.uid());
            failure.map(why -> new StatusReason(ServiceView.NOT_SERVED, why))
                    .or(() -> Optional.ofNullable(applied.problems().get(service.key())))
                    .ifPresent(problem -> next.put(service.key(), problem));
        }
        allocated
                .refusals()
                .forEach((key, why) -> next.put(
                        key,
                        uids.containsKey(key)
                                ? new StatusReason("EditRefused", why + "; the version before stays in force")
                                : new StatusReason(ServiceView.NOT_SERVED, why)));
        next.forEach((key, problem) -> {
            if (!problem.equals(current.get(key))) {
                // One that was never granted has no UID, and a subject without one is the node.
                events.warning(
                        new Subject("Service", key, uids.getOrDefault(key, key.toString()), "", false),
                        problem.reason(),
                        problem.message());
            }
        });
        current = next;
    }
}
