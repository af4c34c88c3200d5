package io.cglet.agent.managers.device;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Futures;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.model.config.CpuManagerConfig.Alignment;
import io.cglet.agent.pods.Dependencies;
import io.cglet.agent.pods.PodEntry;
import io.cglet.agent.pods.PodStore;
import io.cglet.agent.pods.ResourceManager;
import io.cglet.agent.pods.StopKind;
import io.cglet.agent.pods.devices.DeviceCheckpoints;
import io.cglet.agent.pods.devices.PodDevices;
import io.cglet.agent.pods.devices.PodDevices.Grant;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.numa.DeviceChoice;
import io.cglet.agent.policy.resources.DeviceHealth;
import io.cglet.agent.policy.resources.DeviceInventory;
import io.cglet.agent.policy.resources.DeviceInventory.Device;
import io.cglet.agent.policy.resources.NumaBlock;
import io.cglet.agent.report.measure.Measure;
import io.cglet.agent.report.status.HeldDevice;
import io.cglet.agent.runtime.ContainerEdits;
import io.cglet.agent.runtime.NotReady;
import io.cglet.agent.runtime.PodContext;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Has device plugins allocate devices to the pods that admission has counted. Each resource serves one container at a time, so a
 * slow plugin holds up only the pods that ask for its devices.
 */
public final class DeviceManager implements ResourceManager {
    private static final String FAILED = "FailedAllocateDevices";

    /** So many devices that a container has yet to be granted. */
    private record Need(PodEntry entry, String container, String resource, int count) {}

    private final Dependencies deps;
    private final PodStore store;
    private final DeviceRegistry registry;
    private final DeviceLedger ledger;

    /** The pods that wait for their devices, in order of arrival. */
    private final Map<PodEntry, CompletableFuture<Void>> waiting = new LinkedHashMap<>();

    /** By UID, what a waiting pod had in its last run. Its first new grant replaces that record. */
    private final Map<String, PodDevices> lastRuns = new HashMap<>();

    /** By resource, what its plugin is being asked for. */
    private final Map<String, Need> asking = new HashMap<>();

    public DeviceManager(Dependencies deps, PodStore store, DeviceRegistry registry, DeviceCheckpoints checkpoints)
            throws IOException {
        this.deps = deps;
        this.store = store;
        this.registry = registry;
        this.ledger = new DeviceLedger(checkpoints, deps.clock().bootId());
        registry.onChange(this::changed);
    }

    private Optional<PodEntry> entryOf(PodDevices pod) {
        return store.find(pod.pod()).filter(entry -> entry.uid().equals(pod.uid()));
    }

    private void changed(String resource, DeviceInventory before) {
        Function<String, DeviceHealth> was = before.healthIn(resource);
        Function<String, DeviceHealth> is = store.devices().healthIn(resource);
        for (PodEntry entry : store.all()) {
            if (entry.plan().requested().containsKey(resource)) {
                ledger.heldBy(entry.uid()).stream()
                        .flatMap(it -> DeviceLedger.idsOf(it, resource))
                        .distinct()
                        .filter(id -> is.apply(id) == DeviceHealth.UNHEALTHY && was.apply(id) != DeviceHealth.UNHEALTHY)
                        .forEach(id -> entry.warning(
                                "DeviceUnhealthy", "Its device " + id + " of " + resource + " is unhealthy"));
                store.retryStarts(entry);
            }
        }
        advance();
    }

    /** Tells admission on which NUMA nodes the devices really are. */
    @Override
    public void allocate() {
        if (giveUpNeedlessCalls()) {
            deps.loop().execute(this::advance);
        }
        ledger.holders()
                .forEach(pod ->
                        entryOf(pod).filter(PodEntry::holdsResources).ifPresent(entry -> recount(entry, pod.grants())));
    }

    private void recount(PodEntry entry, List<Grant> grants) {
        for (Grant grant : grants) {
            List<NumaBlock> blocks = grant.devices().stream()
                    .collect(Collectors.groupingBy(Device::numaNodes, Collectors.counting()))
                    .entrySet()
                    .stream()
                    .map(it -> new NumaBlock(grant.resource(), it.getKey(), it.getValue()))
                    .toList();
            if (isAskedFor(entry, grant)) {
                store.update(
                        entry,
                        state -> state.withAssignment(
                                state.assignment().with(grant.container(), grant.resource(), blocks)));
            }
        }
    }

    private static boolean isAskedFor(PodEntry entry, Grant grant) {
        return entry.pod()
                .spec()
                .container(grant.container())
                .filter(it -> it.resources().limit(grant.resource()).value()
                        == grant.devices().size())
                .isPresent();
    }

    /** As with a kubelet, all containers of the pod get their devices before the first one starts. */
    @Override
    public CompletableFuture<Void> prepare(PodEntry entry, PodContext pod, String container) {
        try {
            dropOutdatedGrants(entry);
        } catch (IOException e) {
            return CompletableFuture.failedFuture(unsaved(e));
        }
        if (nextNeed(entry).isEmpty()) {
            return preStart(entry, container);
        }
        ledger.former().stream().filter(it -> it.uid().equals(entry.uid())).forEach(it -> lastRuns.put(it.uid(), it));
        CompletableFuture<Void> allocated = waiting.computeIfAbsent(entry, any -> new CompletableFuture<>());
        advance();
        return allocated.thenCompose(done -> preStart(entry, container));
    }

    /** A pod's state may have been lost before an edit of its devices. */
    private void dropOutdatedGrants(PodEntry entry) throws IOException {
        Optional<PodDevices> held = ledger.heldBy(entry.uid());
        if (held.isPresent()) {
            List<Grant> valid = held.get().grants().stream()
                    .filter(it -> isAskedFor(entry, it)
                            || entry.instance(it.container()).isPresent())
                    .toList();
            if (valid.size() < held.get().grants().size()) {
                ledger.save(held.get().with(valid));
            }
        }
    }

    private Optional<Need> nextNeed(PodEntry entry) {
        return store.devices().requestsOf(entry.pod()).entrySet().stream()
                .filter(container -> entry.instance(container.getKey()).isEmpty())
                .flatMap(container -> container.getValue().entrySet().stream()
                        .map(it -> new Need(entry, container.getKey(), it.getKey(), (int)
                                Math.min(it.getValue(), Integer.MAX_VALUE))))
                .filter(need -> ledger.grant(entry.uid(), need.container(), need.resource())
                        .isEmpty())
                .findFirst();
    }

    private CompletableFuture<Void> preStart(PodEntry entry, String container) {
        return CompletableFuture.allOf(ledger.grantsOf(entry.uid(), container).stream()
                .filter(Grant::preStart)
                .map(grant -> registry.pluginOf(grant.resource())
                        .map(plugin -> plugin.preStart(grant.ids()).exceptionally(failure -> {
                            throw failureOf(grant.resource(), failure);
                        }))
                        .orElseGet(() -> CompletableFuture.failedFuture(absent(grant.resource()))))
                .toArray(CompletableFuture<?>[]::new));
    }

    private void advance() {
        giveUpNeedlessCalls();
        for (PodEntry entry : List.copyOf(waiting.keySet())) {
            try {
                Optional<Need> need = nextNeed(entry).filter(any -> isToRun(entry));
                if (need.isEmpty()) {
                    endWait(entry).complete(null);
                } else if (asking.containsKey(need.get().resource())) {
                    store.noteWaiting(
                            entry,
                            "Waiting for the device plugin for " + need.get().resource());
                } else {
                    meet(need.get());
                }
            } catch (NotReady e) {
                endWait(entry).completeExceptionally(e);
            } catch (IOException e) {
                endWait(entry).completeExceptionally(unsaved(e));
            }
        }
    }

    private boolean isToRun(PodEntry entry) {
        return store.contains(entry) && entry.holdsResources() && !PodPhases.isWindingDown(entry.state());
    }

    private CompletableFuture<Void> endWait(PodEntry entry) {
        lastRuns.remove(entry.uid());
        store.noteWaiting(entry, "");
        return Objects.requireNonNullElseGet(waiting.remove(entry), CompletableFuture::new);
    }

    private void meet(Need need) throws IOException {
        String resource = need.resource();
        DevicePlugin plugin = registry.pluginOf(resource).orElseThrow(() -> absent(resource));
        requireHoldersKnown(resource);
        reclaimFromUnadmitted();
        Optional<DeviceChoice> choice = choose(need);
        if (choice.isEmpty()) {
            awaitHolders(need);
            return;
        }
        asking.put(resource, need);
        store.noteWaiting(need.entry(), "Waiting for the device plugin for " + resource);
        CompletableFuture<Void> wait = Objects.requireNonNull(waiting.get(need.entry()));
        deps.onLoop(
                Futures.orFailed(() -> ask(plugin, need, choice.get())),
                grant -> {
                    // The pod may have stopped, and given back its other devices, while the plugin was at work.
                    if (endAsking(need) && !wait.isDone() && isToRun(need.entry()) && isAskedFor(need.entry(), grant)) {
                        take(need.entry(), grant);
                    }
                    advance();
                },
                failure -> {
                    if (endAsking(need)) {
                        endWait(need.entry()).completeExceptionally(failureOf(resource, failure));
                    }
                    advance();
                });
    }

    /** False if the call has been given up, after which its devices may have gone to another pod. */
    @SuppressWarnings("ReferenceEquality") // the same pod may have an equal need again
    private boolean endAsking(Need need) {
        return asking.values().removeIf(it -> it == need);
    }

    /** A call that hangs must not hold up others once its pod has stopped. Says whether there was one. */
    private boolean giveUpNeedlessCalls() {
        return asking.values().removeIf(need -> !isToRun(need.entry()));
    }

    private CompletableFuture<Grant> ask(DevicePlugin plugin, Need need, DeviceChoice choice) {
        List<String> required = choice.required().stream().map(Device::id).toList();
        List<String> available = Stream.concat(
                        required.stream(), choice.candidates().stream().map(Device::id))
                .toList();
        CompletableFuture<List<String>> preferred = choice.isOpen()
                ? plugin.preferred(available, required, need.count())
                : CompletableFuture.completedFuture(List.of());
        return preferred.thenApply(choice::chosen).thenCompose(devices -> {
            long startNanos = System.nanoTime();
            return plugin.allocate(devices.stream().map(Device::id).toList())
                    .whenComplete((edits, failure) -> deps.measurements()
                            .observeSince(Measure.DEVICE_PLUGIN_ALLOCATION, startNanos, need.resource()))
                    .thenApply(edits ->
                            new Grant(need.container(), need.resource(), devices, plugin.wantsPreStart(), edits));
        });
    }

    private void take(PodEntry entry, Grant grant) {
        try {
            ledger.add(entry, grant);
            recount(entry, List.of(grant));
            store.wake(entry);
        } catch (IOException e) {
            endWait(entry).completeExceptionally(unsaved(e));
        }
    }

    /** A pod's state still says that it has devices when the record of which ones is damaged or gone. */
    private void requireHoldersKnown(String resource) {
        for (PodEntry other : store.all()) {
            for (String container : other.runs().keySet()) {
                if (!other.state().assignment().blocksOf(container, resource).isEmpty()
                        && ledger.grant(other.uid(), container, resource).isEmpty()) {
                    throw NotReady.creating(
                            FAILED,
                            "there is no record of which devices of " + resource + " pod "
                                    + other.state().key()
                                    + " has, so none is given out until that pod has been restarted");
                }
            }
        }
    }

    /** A pod that is asked to run again just as it ends goes back to admission without a release. */
    private void reclaimFromUnadmitted() throws IOException {
        for (PodDevices holder : ledger.holders()) {
            if (entryOf(holder)
                    .filter(entry -> entry.state().allocation().isEmpty()
                            && holder.grants().stream()
                                    .noneMatch(it -> deps.cgroups().exists(entry.cgroupOf(it.container()))))
                    .isPresent()) {
                ledger.giveBack(holder.uid());
            }
        }
    }

    private Optional<DeviceChoice> choose(Need need) {
        PodEntry entry = need.entry();
        String resource = need.resource();
        Set<String> taken = ledger.holders().stream()
                .filter(it -> !it.uid().equals(entry.uid()))
                .flatMap(it -> DeviceLedger.idsOf(it, resource))
                .collect(Collectors.toCollection(HashSet::new));
        List<String> own = new ArrayList<>();
        ledger.heldBy(entry.uid()).stream()
                .flatMap(it -> it.grants().stream())
                .filter(it -> it.resource().equals(resource))
                .forEach(it -> (runTogether(entry.pod().spec(), it.container(), need.container()) ? taken : own)
                        .addAll(it.ids()));
        Optional.ofNullable(lastRuns.get(entry.uid()))
                .flatMap(it -> it.grant(need.container(), resource))
                .ifPresent(it -> own.addAll(it.ids()));
        Set<String> avoided = ledger.former().stream()
                .flatMap(it -> DeviceLedger.idsOf(it, resource))
                .collect(Collectors.toSet());
        List<Device> free = store.devices().listing(resource).allocatable().stream()
                .filter(it -> !taken.contains(it.id()))
                .toList();
        Alignment policy = store.config().cpuManager().alignment();
        List<NumaBlock> blocks = policy == Alignment.NONE
                ? List.of()
                : entry.state().assignment().blocksOf(need.container(), resource);
        return DeviceChoice.among(free, need.count(), own, avoided, blocks)
                .or(() -> policy == Alignment.BEST_EFFORT
                        ? DeviceChoice.among(free, need.count(), own, avoided, List.of())
                        : Optional.empty());
    }

    /** A plain init container ends before any later one starts. */
    private static boolean runTogether(PodSpec spec, String one, String other) {
        List<String> both = spec.allContainers().stream()
                .map(Container::name)
                .filter(name -> name.equals(one) || name.equals(other))
                .toList();
        return both.size() < 2 || !PodPhases.isPlainInit(spec, both.get(0));
    }

    /** Admission counts a pod's devices as free a moment before they are released, which is no fault. */
    private void awaitHolders(Need need) {
        List<PodDevices> holders = ledger.holders().stream()
                .filter(it -> !it.uid().equals(need.entry().uid())
                        && DeviceLedger.idsOf(it, need.resource()).findAny().isPresent())
                .toList();
        PodDevices leaving = holders.stream()
                .filter(it -> entryOf(it)
                        .filter(entry -> PodPhases.isFinished(entry.state()))
                        .isPresent())
                .findFirst()
                .orElseThrow(() -> NotReady.creating(
                        FAILED,
                        "container " + need.container() + " requests " + need.count() + " of " + need.resource()
                                + ", but too few that it may use are healthy and free; see cglet get node"));
        store.noteWaiting(need.entry(), "Waiting for pod " + leaving.pod() + " to give back " + need.resource());
    }

    private static NotReady absent(String resource) {
        return NotReady.creating(FAILED, "the device plugin for " + resource + " is not registered");
    }

    private static NotReady failureOf(String resource, Throwable failure) {
        return NotReady.creating(FAILED, "the device plugin for " + resource + ": " + Failures.describeAny(failure));
    }

    private static NotReady unsaved(IOException failure) {
        return NotReady.creating(FAILED, "cannot save which pod has which device: " + Failures.describe(failure));
    }

    /** The pod may have stopped and come back since it was prepared. */
    @Override
    public ContainerEdits editsOf(PodEntry entry, String container) {
        nextNeed(entry).filter(need -> need.container().equals(container)).ifPresent(need -> {
            throw NotReady.creating(FAILED, "its devices of " + need.resource() + " are not allocated yet");
        });
        return ledger.grantsOf(entry.uid(), container).stream()
                .map(Grant::edits)
                .reduce(ContainerEdits.NONE, ContainerEdits::and);
    }

    @Override
    public List<HeldDevice> devicesOf(String podUid) {
        return ledger.heldBy(podUid).map(it -> it.held(store.devices())).orElse(List.of());
    }

    @Override
    public boolean holds(String podUid) {
        return ledger.heldBy(podUid).isPresent();
    }

    @Override
    public CompletableFuture<Void> release(String podUid, StopKind kind) {
        try {
            if (kind == StopKind.FINAL) {
                ledger.forget(podUid);
            } else {
                ledger.giveBack(podUid);
            }
        } catch (IOException e) {
            return CompletableFuture.failedFuture(e);
        }
        advance();
        return CompletableFuture.completedFuture(null);
    }

    @Override
    public Set<String> recover() {
        return ledger.podUids();
    }
}
