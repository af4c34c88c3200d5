package io.cglet.agent.reconcile;

import io.cglet.agent.api.Container;
import io.cglet.agent.api.PodSpec;
import io.cglet.agent.api.Quantity;
import io.cglet.agent.api.ResourceRequirements;
import io.cglet.agent.api.Volume;
import io.cglet.agent.config.EvictionSignal;
import io.cglet.agent.eviction.Alarm;
import io.cglet.agent.eviction.Ranking;
import io.cglet.agent.lifecycle.Ending;
import io.cglet.agent.lifecycle.PodState;
import io.cglet.agent.lifecycle.Progress;
import io.cglet.agent.loop.Waiting;
import io.cglet.agent.runtime.ImageRuntime;
import io.cglet.agent.state.Failures;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Finds out, off the loop, what pods have on the disk: to hold them to their limits, and to rank them under pressure. */
final class StorageGuard {
    private static final Duration INTERVAL = Duration.ofSeconds(2);
    /** Less than this is no reason to suspect a pod, nor a change of the disk's level. */
    private static final long NOTABLE_BYTES = 1 << 20;

    private static final long NOTABLE_INODES = 100;
    /** About what the kernel's cache of a new file's inode and name costs its maker. */
    private static final long KERNEL_BYTES_PER_INODE = 1200;
    /** What an ordinary program's kernel memory comes to, in those units. */
    private static final long USUAL_INODES = 4000;

    /**
     * A plain process may write anywhere, where cglet can neither count its files nor remove them, so the last two are
     * estimates.
     */
    private record Use(
            Map<String, Bytes> keptByContainer, Map<String, Bytes> byVolume, long writtenBytes, long inodes) {
        long keptBytes() {
            return Stream.concat(keptByContainer.values().stream(), byVolume.values().stream())
                    .mapToLong(Bytes::value)
                    .sum();
        }
    }

    private record Survey(Map<PodEntry, Use> pods, Moment at) {}

    private final Surroundings world;
    private final PodTable table;
    private final Disruptions disruptions;
    private final Runnable surveyed;
    private final PodIndex<PodEntry> limited;
    private Optional<Survey> survey = Optional.empty();
    private boolean surveying;
    private Moment nextLimitCheck;
    private boolean justEvicted;
    /** The levels after the last eviction of this spell of pressure. */
    private final Map<EvictionSignal, Long> levelsAfterEviction = new EnumMap<>(EvictionSignal.class);

    StorageGuard(Surroundings world, PodTable table, Disruptions disruptions, Runnable surveyed) {
        this.world = world;
        this.table = table;
        this.disruptions = disruptions;
        this.surveyed = surveyed;
        this.limited = table.select(entry -> hasLimits(entry.state.pod().spec()));
        this.nextLimitCheck = world.clock().now();
    }

    /** Returns when to be called again. */
    Optional<Moment> checkLimits(Moment now) {
        if (!now.isBefore(nextLimitCheck)) {
            nextLimitCheck = now.plus(INTERVAL);
            List<PodEntry> watched = limited.values().stream()
                    .filter(entry -> entry.isEvictable() && entry.state.ending().isEmpty())
                    .toList();
            if (!watched.isEmpty() && table.policy.config().eviction().limitsStorage()) {
                measure(watched, false, uses -> uses.forEach(this::enforceLimits));
            }
        }
        return Optional.of(nextLimitCheck).filter(at -> !limited.isEmpty());
    }

    private static boolean hasLimits(PodSpec spec) {
        return spec.containerLimits().containsKey(ResourceRequirements.STORAGE)
                || spec.volumes().stream()
                        .anyMatch(volume ->
                                volume.isOnDisk() && volume.sizeLimit().isPresent());
    }

    private void enforceLimits(PodEntry entry, Use use) {
        if (!table.contains(entry) || Progress.isWindingDown(entry.state)) {
            return;
        }
        excess(entry.state.pod().spec(), use).ifPresent(message -> {
            entry.losesLogs = true;
            disruptions.evict(
                    entry,
                    Ending.Cause.OVER_STORAGE_LIMIT,
                    message,
                    Optional.empty(),
                    world.clock().now());
        });
    }

    /** In the kubelet's order and words. */
    private static Optional<String> excess(PodSpec spec, Use use) {
        for (Volume volume : spec.volumes()) {
            long used = use.byVolume().getOrDefault(volume.name(), Bytes.ZERO).value();
            if (volume.sizeLimit().filter(limit -> used > limit.value()).isPresent()) {
                return Optional.of("Usage of EmptyDir volume \"" + volume.name() + "\" exceeds the limit \""
                        + volume.sizeLimit().get() + "\".");
            }
        }
        Quantity total = spec.containerLimits().getOrDefault(ResourceRequirements.STORAGE, Quantity.ZERO);
        String took = " Its files took " + Ranking.amount(ResourceRequirements.STORAGE, use.keptBytes())
                + ", and are removed.";
        if (total.signum() > 0 && use.keptBytes() > total.value()) {
            return Optional.of(
                    "Pod ephemeral local storage usage exceeds the total limit of containers " + total + "." + took);
        }
        for (Container container : spec.allContainers()) {
            Quantity limit = container.resources().limit(ResourceRequirements.STORAGE);
            long kept = use.keptByContainer()
                    .getOrDefault(container.name(), Bytes.ZERO)
                    .value();
            if (limit.signum() > 0 && kept > limit.value()) {
                return Optional.of("Container " + container.name() + " exceeded its local ephemeral storage limit \""
                        + limit + "\".");
            }
        }
        return Optional.empty();
    }

    /**
     * The pods worth evicting for the disk; none while they are being measured. Removing its logs always helps. Stopping
     * a pod is tried only until that is seen to change nothing, and one that shows no sign of using the disk goes only
     * for a threshold that the configuration names.
     */
    Ranking ranking(Alarm alarm, Moment now) {
        EvictionSignal signal = alarm.rule().signal();
        boolean inodes = signal.resource().equals("inodes");
        if (justEvicted) {
            justEvicted = false;
            levelsAfterEviction.put(signal, alarm.level().available());
        }
        if (survey.filter(it -> now.isBefore(it.at().plus(INTERVAL))).isEmpty()) {
            measure(table.all().stream().filter(PodEntry::isEvictable).toList(), true, uses -> {
                survey = Optional.of(new Survey(uses, world.clock().now()));
                surveyed.run();
            });
            return new Ranking(signal.resource(), List.of());
        }
        boolean stoppingHelps = levelsAfterEviction.isEmpty()
                || alarm.level().available() + (inodes ? NOTABLE_INODES : NOTABLE_BYTES)
                        < levelsAfterEviction.computeIfAbsent(
                                signal, it -> alarm.level().available());
        // What a pod from images writes is in its layers and volumes, which are counted, or maybe on another disk.
        // But if nobody keeps anything, it went to a hostPath or to a layer that the runtime has yet to measure.
        boolean anyKeeps = survey.get().pods().values().stream().anyMatch(use -> use.keptBytes() >= NOTABLE_BYTES);
        List<Ranking.Candidate> suspects = new ArrayList<>();
        List<Ranking.Candidate> others = new ArrayList<>();
        survey.get().pods().forEach((entry, use) -> {
            if (table.contains(entry) && entry.isEvictable()) {
                boolean isCounted = anyKeeps
                        && world.runtimes().imagesFor(entry.state.pod()).isPresent();
                Ranking.Candidate candidate = inodes
                        ? entry.asCandidate(use.inodes(), 0)
                        : entry.asCandidate(
                                use.keptBytes() + (isCounted ? 0 : use.writtenBytes()),
                                entry.plan.requested().getOrDefault(ResourceRequirements.STORAGE, 0L));
                boolean suspect = candidate.used() >= (inodes ? USUAL_INODES : NOTABLE_BYTES);
                if (stoppingHelps || (!inodes && use.keptBytes() >= NOTABLE_BYTES)) {
                    (suspect ? suspects : others).add(candidate);
                }
            }
        });
        return new Ranking(signal.resource(), suspects.isEmpty() && alarm.rule().stated() ? others : suspects);
    }

    void evicted(PodEntry entry) {
        entry.losesLogs = true;
        survey = Optional.empty();
        levelsAfterEviction.clear();
        justEvicted = true;
    }

    void pressureEnded() {
        survey = Optional.empty();
        levelsAfterEviction.clear();
        justEvicted = false;
    }

    /** Under pressure, images that may go do so first. */
    private void measure(List<PodEntry> pods, boolean underPressure, Consumer<Map<PodEntry, Use>> done) {
        if (surveying) {
            return;
        }
        surveying = true;
        Map<PodEntry, PodState> states = new LinkedHashMap<>();
        pods.forEach(entry -> states.put(entry, entry.state));
        Optional<ImageRuntime> images = world.runtimes().images().filter(any -> underPressure);
        world.onLoop(
                Waiting.submit(world.slow(), () -> {
                    Map<PodEntry, Use> uses = new LinkedHashMap<>();
                    if (images.isPresent()) {
                        images.get().freeDisk();
                    }
                    for (Map.Entry<PodEntry, PodState> pod : states.entrySet()) {
                        uses.put(pod.getKey(), use(pod.getValue(), pod.getKey().cgroup));
                    }
                    return uses;
                }),
                uses -> {
                    surveying = false;
                    done.accept(uses);
                },
                failure -> {
                    surveying = false;
                    world.events()
                            .warning(
                                    world.events().node(),
                                    "FailedSync",
                                    "Cannot measure what pods have on the disk:  " + Failures.describe(failure));
                });
    }

    private Use use(PodState pod, CgroupPath cgroup) throws IOException {
        CgroupReader cgroups = world.sensors().pods();
        Optional<ImageRuntime> images = world.runtimes().imagesFor(pod.pod());
        return new Use(
                world.runtimes().of(pod.pod()).storage(pod.uid()),
                images.isPresent() ? images.get().volumeUse(pod.uid()) : Map.of(),
                cgroups.subtree(cgroup).stream()
                        .flatMap(path -> cgroups.processes(path).stream())
                        .mapToLong(pid -> cgroups.processReader().written(pid).value())
                        .sum(),
                cgroups.memory(cgroup).map(stats -> stats.kernel().value()).orElse(0L) / KERNEL_BYTES_PER_INODE);
    }
}
