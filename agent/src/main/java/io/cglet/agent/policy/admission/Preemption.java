package io.cglet.agent.policy.admission;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * The pods that must go so that one of a higher priority fits.
 *
 * @param nominee the newcomer, with the CPUs that it would get
 */
public record Preemption(Tenant nominee, List<Tenant> victims) {
    /**
     * Chooses as the scheduler does: takes away every pod of a lower priority, then puts back each that leaves room,
     * the most important first. Empty if even that would not make room.
     *
     * @param tenants the oldest first, without those that are leaving anyway
     */
    public static Optional<Preemption> find(Room empty, List<Tenant> tenants, Tenant newcomer) {
        Predicate<Tenant> yields =
                it -> newcomer.pod().spec().scheduling().preempts() && it.priority() < newcomer.priority();
        Room room = empty.with(tenants.stream().filter(yields.negate()).toList());
        if (!(room.judge(newcomer) instanceof Verdict.Fits withoutAny)) {
            return Optional.empty();
        }
        Tenant nominee = withoutAny.tenant();
        List<Tenant> victims = new ArrayList<>();
        for (Tenant tenant : tenants.stream()
                .filter(yields)
                .sorted(Comparator.comparingInt(Tenant::priority).reversed())
                .toList()) {
            Room fuller = room.with(List.of(tenant));
            if (fuller.judge(newcomer) instanceof Verdict.Fits fits) {
                room = fuller;
                nominee = fits.tenant();
            } else {
                victims.add(tenant);
            }
        }
        return Optional.of(new Preemption(nominee, List.copyOf(victims)));
    }
}
