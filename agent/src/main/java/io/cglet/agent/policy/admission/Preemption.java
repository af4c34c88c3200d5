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
public record Preemption(PodInfo nominee, List<PodInfo> victims) {
    /**
     * Chooses as the scheduler does: takes away every pod of a lower priority, then puts back each that leaves room,
     * the most important first. Empty if even that would not make room.
     *
     * @param podInfos the oldest first, without those that are leaving anyway
     */
    public static Optional<Preemption> find(NodeInfo empty, List<PodInfo> podInfos, PodInfo newcomer) {
        Predicate<PodInfo> yields =
                it -> newcomer.pod().spec().scheduling().preempts() && it.priority() < newcomer.priority();
        NodeInfo node = empty.with(podInfos.stream().filter(yields.negate()).toList());
        if (!(node.fit(newcomer) instanceof Decision.Admitted withoutAny)) {
            return Optional.empty();
        }
        PodInfo nominee = withoutAny.pod();
        List<PodInfo> victims = new ArrayList<>();
        for (PodInfo podInfo : podInfos.stream()
                .filter(yields)
                .sorted(Comparator.comparingInt(PodInfo::priority).reversed())
                .toList()) {
            NodeInfo fuller = node.with(List.of(podInfo));
            if (fuller.fit(newcomer) instanceof Decision.Admitted fits) {
                node = fuller;
                nominee = fits.pod();
            } else {
                victims.add(podInfo);
            }
        }
        return Optional.of(new Preemption(nominee, List.copyOf(victims)));
    }
}
