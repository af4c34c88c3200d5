package io.cglet.agent.policy.service;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.base.Refusal;
import io.cglet.agent.model.api.Cidr;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.model.api.ResourceQuota;
import io.cglet.agent.model.api.Service;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Gives Services their addresses and node ports, as an API server would. A Service keeps what it has, and an edit that
 * cannot be granted leaves the version before it in force.
 */
public final class ServiceAllocator {
    /** As in a cluster, the DNS server is the tenth address. */
    private static final int DNS_OFFSET = 10;

    /** As in Kubernetes, the lowest addresses and ports go only to manifests that name them. */
    private static final int STATIC_ADDRESSES = 17;

    private static final int STATIC_PORTS = 86;

    /**
     * What is to be served, the oldest first.
     *
     * @param refusals why the latest version of a Service is not among them
     */
    public record Result(List<AllocatedService> services, Map<NamespacedName, String> refusals) {
        public static final Result NONE = new Result(List.of(), Map.of());
    }

    private final Cidr range;
    private final List<ResourceQuota> quotas;
    private final Map<NamespacedName, AllocatedService> held = new HashMap<>();
    private final Map<String, NamespacedName> addressHolders = new HashMap<>();
    private final Map<Integer, NamespacedName> portHolders = new HashMap<>();

    private ServiceAllocator(Cidr range, List<ResourceQuota> quotas) {
        this.quotas = quotas;
        this.range = range;
    }

    /** The one address of the range that is the machine's own, where DNS is served. */
    public static String machineAddress(Cidr range) {
        return range.address(DNS_OFFSET);
    }

    public static Result allocate(
            List<Service> wanted,
            List<AllocatedService> before,
            Cidr range,
            List<ResourceQuota> quotas,
            Supplier<String> newUid,
            long nowEpochMillis) {
        ServiceAllocator allocator = new ServiceAllocator(range, quotas);
        Set<NamespacedName> keys = wanted.stream().map(Service::key).collect(Collectors.toSet());
        before.stream().filter(it -> keys.contains(it.key())).forEach(allocator::hold);
        // Those that name an address or a port go first, so that no other is given it by chance.
        List<Service> waiting = wanted.stream()
                .sorted(Comparator.comparing(ServiceAllocator::namesNothing))
                .toList();
        Map<NamespacedName, String> refusals = new TreeMap<>();
        // One edit can free what another needs, whatever their order.
        for (int last = -1; waiting.size() != last; ) {
            last = waiting.size();
            refusals.clear();
            for (Service service : waiting) {
                try {
                    allocator.hold(allocator.grant(service, newUid, nowEpochMillis));
                } catch (Refusal e) {
                    refusals.put(service.key(), String.valueOf(e.getMessage()));
                }
            }
            waiting = waiting.stream()
                    .filter(it -> refusals.containsKey(it.key()))
                    .toList();
        }
        return new Result(
                allocator.held.values().stream()
                        .filter(it -> it.clusterIp().stream().allMatch(allocator::isUsable))
                        .sorted(Comparator.comparingLong(AllocatedService::createdEpochMillis)
                                .thenComparing(AllocatedService::key))
                        .toList(),
                refusals);
    }

    /** Why a node that has no Services yet would not serve some of these. */
    public static Map<NamespacedName, String> refusals(Policies policies, Cidr range) {
        List<Service> wanted = policies.services().stream()
                .sorted(Comparator.comparing(Service::key))
                .toList();
        return allocate(wanted, List.of(), range, policies.quotas(), () -> "", 0)
                .refusals();
    }

    private static boolean namesNothing(Service service) {
        return service.clusterIp().isEmpty()
                && service.ports().stream().allMatch(it -> it.nodePort().isEmpty());
    }

    private void hold(AllocatedService next) {
        AllocatedService last = held.put(next.key(), next);
        if (last != null) {
            last.clusterIp().ifPresent(addressHolders::remove);
            last.nodePorts().values().forEach(portHolders::remove);
        }
        next.clusterIp().ifPresent(address -> addressHolders.put(address, next.key()));
        next.nodePorts().values().forEach(port -> portHolders.put(port, next.key()));
    }

    private AllocatedService grant(Service service, Supplier<String> newUid, long nowEpochMillis) throws Refusal {
        if (service.refusal().isPresent()) {
            throw Refusal.of(service.refusal().get());
        }
        requireQuota(service);
        Optional<AllocatedService> last = Optional.ofNullable(held.get(service.key()));
        Optional<String> address = service.isHeadless() ? Optional.empty() : Optional.of(address(service, last));
        Map<String, Integer> nodePorts =
                nodePorts(service, last.map(AllocatedService::nodePorts).orElse(Map.of()));
        return new AllocatedService(
                service,
                last.map(AllocatedService::uid).orElseGet(newUid),
                last.map(AllocatedService::createdEpochMillis).orElse(nowEpochMillis),
                address,
                nodePorts);
    }

    private void requireQuota(Service service) throws Refusal {
        for (ResourceQuota quota : quotas) {
            Optional<String> excess = ServiceUsage.excess(service, held, quota);
            if (excess.isPresent()) {
                throw Refusal.of(excess.get());
            }
        }
    }

    private boolean isUsable(String address) {
        return range.contains(address)
                && !List.of(range.address(0), range.address(range.size() - 1), machineAddress(range))
                        .contains(address);
    }

    private String address(Service service, Optional<AllocatedService> last) throws Refusal {
        if (service.clusterIp().isPresent()) {
            String asked = service.clusterIp().get();
            if (!isUsable(asked)) {
                throw Refusal.of("spec.clusterIP: " + asked + " is not among the addresses for Services in " + range
                        + "; remove it, or set cglet.serviceCIDR");
            }
            requireFree("spec.clusterIP", asked, addressHolders, service);
            return asked;
        }
        return last.flatMap(AllocatedService::clusterIp)
                .filter(this::isUsable)
                .or(() -> from(service.key().toString(), STATIC_ADDRESSES, range.size() - 1)
                        .mapToObj(range::address)
                        .filter(it -> !addressHolders.containsKey(it))
                        .findFirst())
                .orElseThrow(
                        () -> Refusal.of("no address is left in " + range + "; give cglet.serviceCIDR a larger range"));
    }

    private Map<String, Integer> nodePorts(Service service, Map<String, Integer> last) throws Refusal {
        Map<String, Integer> ports = new TreeMap<>();
        for (Service.Port port : service.ports()) {
            if (port.nodePort().isPresent()) {
                requireFree("spec.ports[].nodePort", port.nodePort().getAsInt(), portHolders, service);
                ports.put(port.name(), port.nodePort().getAsInt());
            }
        }
        for (Service.Port port : service.ports()) {
            if (service.needsNodePort(port) && !ports.containsKey(port.name())) {
                Stream<Integer> free = from(
                                service.key() + ":" + port.name(),
                                Service.FIRST_NODE_PORT + STATIC_PORTS,
                                Service.LAST_NODE_PORT + 1)
                        .mapToObj(Math::toIntExact)
                        .filter(it -> !portHolders.containsKey(it));
                ports.put(
                        port.name(),
                        Stream.concat(Stream.ofNullable(last.get(port.name())), free)
                                .filter(it -> !ports.containsValue(it))
                                .findFirst()
                                .orElseThrow(() -> Refusal.of("no node port is left")));
            }
        }
        return ports;
    }

    private static <T> void requireFree(String field, T value, Map<T, NamespacedName> holders, Service service)
            throws Refusal {
        NamespacedName holder = holders.getOrDefault(value, service.key());
        if (!holder.equals(service.key())) {
            throw Refusal.of(field + ": " + value + " is already allocated to the Service " + holder);
        }
    }

    /** Every number of a span, beginning at one that the name decides. So the same files give the same numbers anywhere. */
    private static LongStream from(String name, long first, long end) {
        long start = UUID.nameUUIDFromBytes(name.getBytes(UTF_8)).getLeastSignificantBits() >>> 2;
        return LongStream.range(0, end - first).map(step -> first + (start + step) % (end - first));
    }
}
