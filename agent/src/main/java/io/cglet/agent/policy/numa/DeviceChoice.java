package io.cglet.agent.policy.numa;

import io.cglet.agent.policy.resources.DeviceInventory.Device;
import io.cglet.agent.policy.resources.NumaBlock;
import io.cglet.cgroupfs.IdSet;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The devices among which one container's are chosen.
 *
 * @param required those that it is to have in any case
 * @param candidates the others, in the order in which they are taken unless the plugin prefers some
 * @param shares how many are to be on each set of NUMA nodes; empty if that does not matter
 */
public record DeviceChoice(int count, List<Device> required, List<Device> candidates, Map<IdSet, Long> shares) {
    /**
     * Empty if too few are free.
     *
     * @param own the ids of free ones that come first: those of the pod's init containers, or of its last run
     * @param avoided the ids of those that come last, because another pod would like them again
     */
    public static Optional<DeviceChoice> among(
            List<Device> free, int count, List<String> own, Set<String> avoided, List<NumaBlock> blocks) {
        Map<IdSet, Long> shares =
                blocks.stream().collect(Collectors.toMap(NumaBlock::nodes, NumaBlock::amount, Long::sum));
        List<Device> suitable = free.stream()
                .filter(it -> shares.isEmpty() || shares.containsKey(it.numaNodes()))
                .toList();
        List<Device> required = pick(inOrderOf(own, suitable), count, shares);
        Set<Device> taken = Set.copyOf(required);
        List<Device> rest = suitable.stream()
                .filter(it -> !taken.contains(it))
                .sorted(Comparator.comparing(it -> avoided.contains(it.id())))
                .toList();
        return Stream.of(rest.stream().filter(it -> !avoided.contains(it.id())).toList(), rest)
                .map(candidates -> new DeviceChoice(count, required, candidates, shares))
                .filter(choice -> choice.chosen(List.of()).size() == count)
                .findFirst();
    }

    /** Whether a preference could make a difference. */
    public boolean isOpen() {
        return required.size() < count && required.size() + candidates.size() > count;
    }

    /** A preferred id that is no candidate is passed over. */
    public List<Device> chosen(List<String> preferred) {
        return pick(
                Stream.of(required.stream(), inOrderOf(preferred, candidates), candidates.stream())
                        .flatMap(it -> it),
                count,
                shares);
    }

    private static Stream<Device> inOrderOf(List<String> ids, List<Device> devices) {
        Map<String, Device> byId = devices.stream().collect(Collectors.toMap(Device::id, it -> it));
        return ids.stream().flatMap(id -> Stream.ofNullable(byId.get(id)));
    }

    private static List<Device> pick(Stream<Device> inOrder, int count, Map<IdSet, Long> shares) {
        Map<IdSet, Long> left = new HashMap<>(shares);
        List<Device> picked = new ArrayList<>();
        for (Device device : inOrder.distinct().toList()) {
            if (picked.size() < count && (shares.isEmpty() || left.merge(device.numaNodes(), -1L, Long::sum) >= 0)) {
                picked.add(device);
            }
        }
        return picked;
    }
}
