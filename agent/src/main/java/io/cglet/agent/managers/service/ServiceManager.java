package io.cglet.agent.managers.service;

import io.cglet.agent.base.Futures;
import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Service;
import io.cglet.agent.pods.Dependencies;
import io.cglet.agent.pods.PodEntry;
import io.cglet.agent.pods.PodIndex;
import io.cglet.agent.pods.PodStore;
import io.cglet.agent.pods.Services;
import io.cglet.agent.policy.lifecycle.SourceKind;
import io.cglet.agent.policy.service.AllocatedService;
import io.cglet.agent.policy.service.ProxyPlan;
import io.cglet.agent.policy.service.ServiceAllocator;
import io.cglet.agent.policy.service.ServiceEndpoints;
import io.cglet.agent.policy.service.ServiceNames;
import io.cglet.agent.policy.service.ServicePod;
import io.cglet.agent.report.status.ServiceView;
import io.cglet.agent.source.SourceSnapshot;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Works out what the Services need from their manifests and the pods, and hands that to a {@link Proxy}. On a node without
 * Services it keeps no index and does no work.
 */
public final class ServiceManager implements Services {
    /** Lets the requests that reached a pod just before it left be read, or a server would drop them as it stops. */
    private static final Duration DRAIN = Duration.ofSeconds(1);

    private static final Duration RETRY = Duration.ofSeconds(10);

    /** For what no event tells of, such as a program that begins to listen on a Service's port. */
    private static final Duration SWEEP = Duration.ofMinutes(1);

    private final Dependencies deps;
    private final PodStore store;
    private final Proxy proxy;
    private final ServiceProblems problems;

    /** By UID, until when the pods that have just left are not stopped. */
    private final Map<String, Moment> draining = new HashMap<>();

    private final Set<PodEntry> waiting = new HashSet<>();

    /** An earlier agent's Services that no manifest has named yet. They stay while some manifests cannot be read. */
    private final Map<NamespacedName, Service> recovered = new HashMap<>();

    private Optional<PodIndex<ServicePod>> pods = Optional.empty();
    private Optional<List<Object>> inputs = Optional.empty();
    private List<Service> wanted = List.of();
    private ServiceAllocator.Result allocated;
    private boolean podsChanged;

    /** Whether there are Services, or the proxy may still have something of earlier ones. */
    private boolean active;

    private Optional<ProxyPlan> plan = Optional.empty();

    /** The plan of the last attempt that has ended, well or not. No pod waits for a proxy that fails. */
    private Optional<ProxyPlan> tried = Optional.empty();

    private Optional<ServiceNames> published = Optional.empty();

    /** The pods that get connections under the plan that was tried, or the one that is being tried. */
    private Set<String> serving = Set.of();

    private boolean busy;
    private boolean planChanged;
    private Moment checkAt;

    public ServiceManager(Dependencies deps, PodStore store, Proxy proxy) throws IOException {
        this.deps = deps;
        this.store = store;
        this.proxy = proxy;
        this.problems = new ServiceProblems(deps.events());
        this.checkAt = deps.now();
        Optional<List<AllocatedService>> stored = proxy.recover();
        active = stored.isPresent();
        allocated = new ServiceAllocator.Result(stored.orElse(List.of()), Map.of());
        allocated.services().forEach(it -> recovered.put(it.key(), it.service()));
    }

    @Override
    public Moment sync(Moment now) {
        boolean reallocated = allocate(now);
        if (!active) {
            publish(ServiceNames.NONE);
            return now.plus(SWEEP);
        }
        PodIndex<ServicePod> index =
                pods.orElseGet(() -> store.index(this::asServicePod, (pod, sign) -> podsChanged = true));
        pods = Optional.of(index);
        index.refresh();
        if (reallocated || podsChanged) {
            podsChanged = false;
            Optional<ProxyPlan> next = Optional.of(ProxyPlan.of(
                    allocated.services(),
                    index.values(),
                    store.config(),
                    store.policy().address()));
            planChanged |= !next.equals(plan);
            plan = next;
        }
        if (!busy && (planChanged || !now.isBefore(checkAt))) {
            apply(plan.orElseThrow(), now);
        }
        if (draining.values().removeIf(until -> !now.isBefore(until))) {
            wakeWaiting();
        }
        return draining.values().stream().reduce(busy ? now.plus(SWEEP) : checkAt, Moment::earlier);
    }

    private Optional<ServicePod> asServicePod(PodEntry entry) {
        return entry.addresses()
                .filter(any -> entry.state().source() == SourceKind.LOCAL)
                .flatMap(addresses ->
                        ServicePod.of(entry.state(), addresses, store.policy().address()));
    }

    /** Says whether the manifests or the configuration have changed. */
    private boolean allocate(Moment now) {
        SourceSnapshot source = store.localSource();
        boolean complete = source.undecided().isComplete();
        Optional<List<Object>> latest = Optional.of(List.of(source.policies(), complete));
        if (latest.equals(inputs)) {
            return false;
        }
        inputs = latest;
        List<Service> declared = source.policies().services();
        declared.forEach(service -> recovered.remove(service.key()));
        recovered.keySet().removeIf(any -> complete);
        wanted = Stream.concat(declared.stream(), recovered.values().stream())
                .sorted(Comparator.comparing(Service::key))
                .toList();
        active |= !wanted.isEmpty();
        if (active) {
            allocated = ServiceAllocator.allocate(
                    wanted,
                    allocated.services(),
                    store.config().serviceCidr(),
                    source.policies().quotas(),
                    deps.newUid(),
                    now.epochMillis());
            problems.allocated(allocated);
        }
        return true;
    }

    private void apply(ProxyPlan next, Moment now) {
        busy = true;
        planChanged = false;
        checkAt = now.plus(SWEEP);
        serving = Stream.concat(serving.stream(), next.servingUids().stream()).collect(Collectors.toSet());
        Runnable disturbed = () -> deps.loop().execute(() -> checkAt = deps.now());
        deps.onLoop(
                Futures.orFailed(() -> proxy.apply(next, disturbed)),
                result -> {
                    ended(next);
                    problems.applied(result);
                    publish(next.names(result.nameserver()));
                    active = !wanted.isEmpty() || !next.services().isEmpty() || !draining.isEmpty();
                },
                failure -> {
                    ended(next);
                    problems.failed(failure);
                    checkAt = deps.now().plus(RETRY);
                });
    }

    private void ended(ProxyPlan attempt) {
        Set<String> remaining = attempt.servingUids();
        // Which pods an earlier agent's rules led to is not known.
        Stream<String> before = tried.isEmpty()
                ? store.all().stream().filter(PodEntry::hasSandbox).map(PodEntry::uid)
                : serving.stream();
        before.filter(uid -> !remaining.contains(uid))
                .forEach(uid -> draining.put(uid, deps.now().plus(DRAIN)));
        serving = remaining;
        tried = Optional.of(attempt);
        busy = false;
        wakeWaiting();
    }

    /** The first time also corrects what an earlier agent gave the pods. */
    private void publish(ServiceNames names) {
        if (!published.equals(Optional.of(names))) {
            published = Optional.of(names);
            store.setServiceNames(names);
        }
    }

    private void wakeWaiting() {
        waiting.forEach(store::wake);
        waiting.clear();
    }

    @Override
    public void reconfigure() {
        inputs = Optional.empty();
    }

    @Override
    public boolean holdsBackStart(PodEntry entry) {
        return holdsBack(
                entry,
                attempt -> !attempt.allocations().equals(allocated.services())
                        || (!attempt.services().isEmpty()
                                && asServicePod(entry)
                                        .filter(pod -> !pod.onMachine()
                                                && !attempt.podAddresses().contains(pod.address()))
                                        .isPresent()));
    }

    @Override
    public boolean holdsBackStop(PodEntry entry) {
        return holdsBack(entry, any -> serving.contains(entry.uid()) || draining.containsKey(entry.uid()));
    }

    private boolean holdsBack(PodEntry entry, Predicate<ProxyPlan> isBehind) {
        boolean waits = active
                && entry.state().source() == SourceKind.LOCAL
                && tried.stream().allMatch(isBehind);
        if (waits) {
            waiting.add(entry);
        }
        return waits;
    }

    @Override
    public List<ServiceView> views() {
        Map<NamespacedName, ServiceEndpoints> served = new HashMap<>();
        tried.ifPresent(attempt ->
                attempt.services().forEach(it -> served.put(it.service().key(), it)));
        return wanted.stream()
                .map(service -> {
                    Optional<ServiceEndpoints> endpoints = Optional.ofNullable(served.get(service.key()));
                    Optional<StatusReason> pending = Optional.of(
                                    new StatusReason("Pending", "its rules are being written"))
                            .filter(any -> endpoints.isEmpty());
                    return new ServiceView(
                            service, endpoints, problems.of(service.key()).or(() -> pending));
                })
                .toList();
    }

    @Override
    public void release() throws IOException {
        if (active) {
            proxy.release();
        }
    }
}
