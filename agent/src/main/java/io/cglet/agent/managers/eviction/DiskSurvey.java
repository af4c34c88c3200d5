package io.cglet.agent.managers.eviction;

import io.cglet.agent.base.DiskUse;
import io.cglet.agent.base.Futures;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.ResourceRequirements;
import io.cglet.agent.model.api.RuntimeStatus;
import io.cglet.agent.model.config.EvictionSignal;
import io.cglet.agent.pods.PodEntry;
import io.cglet.agent.policy.eviction.Margin;
import io.cglet.agent.policy.eviction.PodUse;
import io.cglet.agent.policy.eviction.Ranking;
import io.cglet.agent.policy.eviction.SignalObservation;
import io.cglet.agent.policy.eviction.UsageSample;
import io.cglet.agent.runtime.ImageService;
import io.cglet.agent.runtime.PodStorage;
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
import java.util.function.Predicate;

/** Measures, off the loop, who has the bytes or the inodes of one file system. */
final class DiskSurvey implements UsageSurvey {
    /** What the other thread needs of a pod. */
    private record Member(Pod pod, String uid, CgroupPath cgroup, PodUse rank) {}

    /** Whether this file system has the state folder, and the runtime's images and layers. */
    private record Contents(boolean state, boolean images) {}

    private final EvictionContext context;
    private final EvictionSignal signal;
    private final boolean inodes;
    private DiskWriters writers;
    private volatile Optional<Map.Entry<CgroupPath, Long>> outsider = Optional.empty();

    DiskSurvey(EvictionContext context, EvictionSignal signal) {
        this.context = context;
        this.signal = signal;
        this.inodes = signal == EvictionSignal.NODE_INODES || signal == EvictionSignal.IMAGE_INODES;
        this.writers = new DiskWriters(context.sensors(), folderOf(signal, context), inodes);
    }

    /** A folder on the file system that a signal measures. */
    static Path folderOf(EvictionSignal signal, EvictionContext context) {
        return imageFolder(context)
                .filter(any -> signal == EvictionSignal.IMAGE_SPACE || signal == EvictionSignal.IMAGE_INODES)
                .orElse(context.sensors().stateDir());
    }

    private static Optional<Path> imageFolder(EvictionContext context) {
        return context.deps().runtimes().status().flatMap(RuntimeStatus::imageFolder);
    }

    @Override
    public CompletableFuture<UsageSample> sample(Margin margin) {
        Path folder = folderOf(signal, context);
        if (!folder.equals(writers.folder())) {
            writers = new DiskWriters(context.sensors(), folder, inodes);
        }
        List<Member> members = context.store().all().stream().map(this::member).toList();
        return Futures.submit(context.deps().slow(), () -> measure(members, margin));
    }

    private Member member(PodEntry entry) {
        long requested = inodes ? 0 : entry.plan().requested().getOrDefault(ResourceRequirements.STORAGE, 0L);
        return new Member(entry.pod(), entry.uid(), entry.cgroup(), EvictionManager.useOf(entry, requested, 0, 0));
    }

    private UsageSample measure(List<Member> members, Margin margin) throws IOException {
        Moment from = context.deps().now();
        Contents contents = contents();
        Optional<ImageService> images = context.deps().runtimes().images();
        if (margin.due() && contents.images() && images.isPresent()) {
            images.get().freeDisk(); // before any pod goes
        }
        Map<CgroupPath, Long> kept = new HashMap<>();
        for (Member member : members) {
            kept.put(member.cgroup(), keptBy(member, contents));
        }
        SignalObservation level = writers.update(kept, margin, context.deps().now());
        outsider = writers.largestOutsider().filter(it -> it.getValue() >= margin.material() / 4);
        List<PodUse> pods = members.stream()
                .map(it -> it.rank().with(kept.getOrDefault(it.cgroup(), 0L), writers.stayingOf(it.cgroup())))
                .toList();
        return new UsageSample(level, pods, from, context.deps().now());
    }

    /** A runtime that is not loaded yet may have images anywhere. */
    private Contents contents() {
        Path folder = folderOf(signal, context);
        Predicate<Path> isHere = other -> context.sensors().isSameDisk(folder, other);
        return new Contents(
                isHere.test(context.sensors().stateDir()),
                imageFolder(context).map(isHere::test).orElse(true));
    }

    private long keptBy(Member member, Contents contents) throws IOException {
        PodStorage storage = context.deps().runtimes().of(member.pod()).storage(member.uid());
        DiskUse inState = storage.onStateDisk()
                .plus(DiskUse.sum(context.emptyDirs().apply(member.uid()).values()));
        return (contents.state() ? amount(inState) : 0)
                + (contents.images() ? amount(DiskUse.sum(storage.layers().values())) : 0);
    }

    private long amount(DiskUse use) {
        return inodes ? use.inodes() : use.bytes();
    }

    @Override
    public CompletableFuture<String> holders(UsageSample sample) {
        return Futures.submit(context.deps().slow(), () -> {
            Optional<ImageService> runtime =
                    context.deps().runtimes().images().filter(any -> contents().images());
            long images = runtime.isPresent() ? amount(runtime.get().imageUse()) : 0;
            long pods = sample.total(PodUse::freed);
            return "Of the " + show(sample.level().used()) + " in use on the file system of "
                    + folderOf(signal, context)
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
