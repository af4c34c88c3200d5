package io.cglet.agent.policy.numa;

import io.cglet.cgroupfs.IdSet;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * The sets of NUMA nodes that could meet one demand.
 *
 * @param what the demand, for messages
 * @param fitting the best first
 * @param leastWidth how many nodes it would take on the empty machine
 */
record Hints(String what, List<IdSet> fitting, int leastWidth) {
    /** All sets of up to 10 nodes. A larger machine has only its narrowest sets tried, and that of all nodes. */
    private static final int MOST_MASKS = 1023;

    static Hints of(String what, List<IdSet> masks, Predicate<IdSet> fitsNow, Predicate<IdSet> fitsWhenEmpty) {
        return new Hints(
                what,
                masks.stream().filter(fitsNow).toList(),
                masks.stream()
                        .filter(fitsWhenEmpty)
                        .findFirst()
                        .map(IdSet::size)
                        .orElse(0));
    }

    /** In the kubelet's order: the narrowest first, and among those the one whose highest node is the lowest. */
    static List<IdSet> masks(IdSet nodes) {
        List<IdSet> masks = new ArrayList<>();
        List<IdSet> narrower = List.of(IdSet.EMPTY);
        while (!narrower.isEmpty() && masks.size() < MOST_MASKS) {
            List<IdSet> from = narrower;
            narrower = nodes.stream()
                    .boxed()
                    .flatMap(highest -> from.stream()
                            .filter(mask -> mask.stream().allMatch(node -> node < highest))
                            .map(mask -> mask.plus(highest)))
                    .limit(MOST_MASKS - masks.size())
                    .toList();
            masks.addAll(narrower);
        }
        if (!masks.contains(nodes)) {
            masks.add(nodes);
        }
        return masks;
    }

    boolean prefers(IdSet mask) {
        return mask.size() == leastWidth && fitting.contains(mask);
    }

    Optional<IdSet> bestWithin(IdSet mask) {
        return fitting.stream().filter(mask::containsAll).findFirst();
    }

    @Override
    public String toString() {
        int width = fitting.isEmpty() ? 0 : fitting.get(0).size();
        return what
                + (fitting.isEmpty()
                        ? " fit on none"
                        : fitting.stream()
                                .filter(mask -> mask.size() == width)
                                .limit(8)
                                .map(IdSet::toString)
                                .collect(Collectors.joining(" or ", " fit on ", "")));
    }
}
