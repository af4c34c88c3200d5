package io.cglet.agent.pods;

import io.cglet.agent.base.DiskUse;
import io.cglet.agent.base.Waiting;
import io.cglet.agent.managers.eviction.DiskWriters;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.model.config.EvictionSignal;
import io.cglet.agent.policy.eviction.Level;
import io.cglet.agent.policy.eviction.Margin;
import io.cglet.agent.policy.eviction.PodUse;
import io.cglet.agent.policy.eviction.Ranking;
import io.cglet.agent.policy.eviction.UsageSample;
import io.cglet.agent.runtime.ImageRuntime;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Measures, off the loop, who has the bytes or the inodes of one file system. */
final class DiskSurvey implements UsageSurvey {
    /** What the other thread needs of a pod. */
    private record Member(Pod pod, String uid, CgroupPath cgroup, PodUse rank) {}

    /** Whether this file system has the state folder, and the runtime's images and layers. */
    private record Contents(boolean state, boolean images) {}

    private final Surroundings world;
    private final PodTable table;
    private final EvictionSignal signal;
    private final boolean inodes;
    private DiskWriters writers;
    private volatile Optional<Map.Entry<CgroupPath, Long>> outsider = Optional.empty();

    DiskSurvey(Surroundings world, PodTable table, EvictionSignal signal) {
        this.world = world;
        this.table = table;
        this.signal = signal;
        this.inodes = signal == EvictionSignal.NODE_INODES || signal == EvictionSignal.IMAGE_INODES;
        this.writers = new DiskWriters(world.sensors(), folderOf(signal, world), inodes);
    }

    /** A folder on the file system that a signal measures. */
    static Path folderOf(EvictionSignal signal, Surroundings world) {
        return imageFolder(world)
                .filter(any -> signal == EvictionSignal.IMAGE_SPACE || signal == EvictionSignal.IMAGE_INODES)
                .orElse(world.sensors().stateDir());
    }

    private static Optional<Path> imageFolder(Surroundings world) {
        return world.runtimes().images().flatMap(ImageRuntime::condition).flatMap(ImageRuntime.Condition::imageFolder);
    }

    @Override
    public CompletableFuture<UsageSample> sample(Margin margin) {
        Path folder = folderOf(signal, world);
        if (!folder.equals(writers.folder())) {
            writers = new DiskWriters(world.sensors(), folder, inodes);
        }
        List<Member> members = table.all().stream()
                .map(entry -> new Member(
                        entry.state.pod(),
                        entry.state.uid(),
                        entry.cgroup,
                        Evictor.useOf(
                                entry,
                                inodes ? 0 : entry.plan.requested().getOrDefault(ResourceRequirements.STORAGE, 0L),
                                0,
                                0)))
                .toList();
        return Waiting.submit(world.slow(), () -> measure(members, margin));
    }

    private UsageSample measure(List<Member> members, Margin margin) throws IOException {
        Moment from = world.clock().now();
        Contents contents = contents();
        Optional<ImageRuntime> images = world.runtimes().images();
        if (margin.due() && contents.images() && images.isPresent()) {
            images.get().freeDisk(); // before any pod goes
        }
        Map<CgroupPath, Long> kept = new HashMap<>();
        for (Member member : members) {
            kept.put(member.cgroup(), keptBy(member, contents));
        }
        Level level = writers.update(kept, margin, world.clock().now());
        outsider = writers.largestOutsider().filter(it -> it.getValue() >= margin.material() / 4);
        List<PodUse> pods = members.stream()
                .map(it -> it.rank().with(kept.getOrDefault(it.cgroup(), 0L), writers.stayingOf(it.cgroup())))
                .toList();
        return new UsageSample(level, pods, from, world.clock().now());
    }

    /** A runtime that is not loaded yet may have images anywhere. */
    private Contents contents() {
        Path folder = folderOf(signal, world);
        return new Contents(
                world.sensors().isSameDisk(folder, world.sensors().stateDir()),
                imageFolder(world)
                        .map(it -> world.sensors().isSameDisk(folder, it))
                        .orElse(true));
    }

    /** Logs are a few files for each container, so their inodes are left out. */
    private long keptBy(Member member, Contents contents) throws IOException {
        long logsAndLayers = inodes
                ? 0
                : world.runtimes().of(member.pod()).storage(member.uid()).values().stream()
                        .mapToLong(Bytes::value)
                        .sum();
        Optional<ImageRuntime> images = world.runtimes().imagesFor(member.pod());
        if (images.isEmpty()) {
            return contents.state() ? logsAndLayers : 0;
        }
        long layers = amount(images.get().layerUse(member.uid()));
        long inState = Math.max(0, logsAndLayers - layers)
                + amount(images.get().diskUse(member.uid()).total());
        return (contents.state() ? inState : 0) + (contents.images() ? layers : 0);
    }

    private long amount(DiskUse use) {
        return inodes ? use.inodes() : use.bytes();
    }

    @Override
    public CompletableFuture<String> holders(UsageSample sample) {
        return Waiting.submit(world.slow(), () -> {
            Optional<ImageRuntime> runtime =
                    world.runtimes().images().filter(any -> contents().images());
            long images = runtime.isPresent() ? amount(runtime.get().imageUse()) : 0;
            long pods = sample.total(PodUse::freed);
            return "Of the " + show(sample.level().used()) + " in use on the file system of " + folderOf(signal, world)
                    + ", pods' " + (inodes ? "" : "logs, ") + "emptyDirs and layers take " + show(pods) + " and images "
                    + show(images) + "; other files take "
                    + show(Math.max(0, sample.level().used() - pods - images)) + "."
                    + sample.pods().stream()
                            .filter(it -> it.staying() > 0)
                            .max(Comparator.comparingLong(PodUse::staying))
                            .map(it -> " Pod " + it.pod() + " was seen to add " + show(it.staying())
                                    + " of those, which its eviction does not remove.")
                            .orElse("")
                    + outsider.map(it -> " Outside the pods, " + it.getKey() + " wrote most while it filled ("
                                    + show(it.getValue()) + ").")
                            .orElse("");
        });
    }

    private String show(long amount) {
        return Ranking.amount(signal.resource(), amount) + (inodes ? " inodes" : "");
    }
}
