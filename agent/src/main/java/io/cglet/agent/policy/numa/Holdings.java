package io.cglet.agent.policy.numa;

import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.resources.Assignment;
import io.cglet.agent.policy.resources.NumaBlock;
import io.cglet.cgroupfs.IdSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** What pods hold of each resource on each set of NUMA nodes. */
final class Holdings {
    private record Place(String resource, IdSet nodes) {}

    /** Of containers that go on running beside those that start later. */
    private final Map<Place, Long> lasting = new HashMap<>();

    private final Map<Place, Long> peak = new HashMap<>();

    /** Takes in a whole pod, which keeps the most that its containers need at once for as long as it runs. */
    void addPod(PodSpec spec, Assignment assignment) {
        Holdings own = new Holdings();
        spec.allContainers().forEach(it -> own.addContainer(spec, it.name(), assignment.blocksOf(it.name())));
        own.peak.forEach((place, amount) -> {
            lasting.merge(place, amount, Long::sum);
            peak.merge(place, amount, Long::sum);
        });
    }

    /** Takes in the next container of the pod that is being placed. */
    void addContainer(PodSpec spec, String container, List<NumaBlock> blocks) {
        for (NumaBlock block : blocks) {
            Place place = new Place(block.resource(), block.nodes());
            long together = lasting.getOrDefault(place, 0L) + block.amount();
            peak.merge(place, together, Math::max);
            if (!PodPhases.isPlainInit(spec, container)) {
                lasting.put(place, together);
            }
        }
    }

    Holdings copy() {
        Holdings copy = new Holdings();
        copy.lasting.putAll(lasting);
        copy.peak.putAll(peak);
        return copy;
    }

    /** What the next container cannot have. */
    long taken(String resource, IdSet nodes) {
        return lasting.getOrDefault(new Place(resource, nodes), 0L);
    }

    /** What init containers of its own pod leave to it. */
    long reusable(String resource, IdSet nodes) {
        return peak.getOrDefault(new Place(resource, nodes), 0L) - taken(resource, nodes);
    }

    Stream<IdSet> memoryGroups() {
        return peak.keySet().stream()
                .filter(it -> it.resource().equals(ResourceRequirements.MEMORY))
                .map(Place::nodes);
    }
}
