package io.cglet.agent.policy.eviction;

import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * The pods that are a cause of a shortage, in the kubelet's order: those that use more than they request, then
 * those of a lower priority, then those furthest above their request. The QoS class plays no part.
 */
public record Ranking(String resource, List<PodUse> candidates) {
    private static final int MOST_LISTED = 5;

    public Ranking {
        candidates = candidates.stream()
                .sorted(Comparator.comparing((PodUse it) -> !it.exceedsRequest())
                        .thenComparingInt(PodUse::priority)
                        .thenComparingLong(it -> it.requested() - it.held()))
                .toList();
    }

    public Optional<PodUse> victim() {
        return candidates.stream().findFirst();
    }

    /** Why the first goes, and who else was weighed. There must be one. */
    public String explain() {
        String listed = candidates.stream()
                .limit(MOST_LISTED)
                .map(it -> it.pod() + " (uses " + amount(resource, it.held())
                        + (it.requested() > 0 ? ", requests " + amount(resource, it.requested()) : "")
                        + ", priority " + it.priority() + ")")
                .collect(Collectors.joining(", "));
        int more = candidates.size() - MOST_LISTED;
        return "It was chosen because " + why() + ". Candidates in order: " + listed
                + (more > 0 ? " and " + more + " more." : ".");
    }

    private String why() {
        if (candidates.size() == 1) {
            return "no other pod was a cause";
        }
        PodUse first = candidates.get(0);
        PodUse second = candidates.get(1);
        if (first.exceedsRequest() != second.exceedsRequest()) {
            return "it alone used more than it requested";
        }
        if (first.priority() != second.priority()) {
            return "it had the lowest priority" + (first.exceedsRequest() ? " of those above their requests" : "");
        }
        if (first.requested() == 0 && second.requested() == 0) {
            return "it used the most";
        }
        return first.exceedsRequest() ? "it was furthest above its request" : "it was nearest to its request";
    }

    public static String amount(String resource, long amount) {
        if (resource.equals("pids") || resource.equals("inodes")) {
            return Long.toString(amount);
        }
        return amount < 10 << 20 ? (amount >> 10) + "Ki" : (amount >> 20) + "Mi";
    }
}
