package io.cglet.agent.app.observe;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.inspect.Inventory;
import io.cglet.agent.managers.cgroup.ManagedCgroups;
import io.cglet.agent.model.config.Observing;
import io.cglet.agent.policy.resources.DiskResolver;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.history.Watched;
import io.cglet.agent.report.oom.OomWatch;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.oom.OomEvidence;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiConsumer;
import java.util.stream.Stream;

/** The work of {@code daemon --observe}: it follows a kubelet's pods, records their kills and keeps their IO limits. */
public final class KubeletObserver implements AutoCloseable {
    private static final Duration SWEEP = Duration.ofSeconds(10);

    /** However many cgroups come and go, the pods are listed no more often than this. */
    private static final Duration LEAST_GAP = Duration.ofMillis(200);

    /** By then the kubelet has as a rule named what was new, and the runtime has set it up. */
    private static final Duration RELIST_DELAY = Duration.ofSeconds(2);

    /**
     * All that it touches.
     *
     * @param arrivals is given the cgroups whose new children matter, and what to call when there is one
     * @param wake makes the loop call {@link #pass}
     */
    public record Dependencies(
            Inventory inventory,
            Cgroups cgroups,
            OomEvidence evidence,
            BiConsumer<List<CgroupPath>, Runnable> arrivals,
            DiskResolver disks,
            StateDir stateDir,
            EventLog events,
            Clock clock,
            Executor background,
            Runnable wake) {}

    private final Dependencies deps;
    private final KubeletPods kubeletPods;
    private final KubeletSpecs specs;
    private final OomWatch kills;
    private final IoAnnotations io;
    private final AtomicBoolean dirty = new AtomicBoolean();
    private final AtomicBoolean mustRecount = new AtomicBoolean();

    private Observing settings;
    private Optional<Observing.Kubelet> found = Optional.empty();
    private Moment listedAt;
    private Moment relistAt;
    private Moment sweepAt;
    private volatile List<ObservedPod> pods = List.of();

    public KubeletObserver(Dependencies deps, Observing settings) throws IOException {
        this.deps = deps;
        this.settings = settings;
        kubeletPods = new KubeletPods(deps.inventory());
        specs = new KubeletSpecs(deps.events(), deps.clock(), deps.background(), this::markDirty);
        kills = new OomWatch(
                deps.cgroups(), deps.evidence(), deps.events(), deps.clock(), kubeletPods::formerly, this::markDirty);
        io = new IoAnnotations(
                new ManagedCgroups.Context(
                        deps.cgroups(), deps.events(), deps.clock(), signal -> markDirty(), deps.background()),
                deps.disks(),
                deps.stateDir());
        listedAt = deps.clock().now();
        relistAt = listedAt;
        sweepAt = listedAt;
    }

    private void markDirty() {
        if (!dirty.getAndSet(true)) {
            deps.wake().run();
        }
    }

    /** For a kill in the kernel's log, which on v1 may come with no other notice. On any thread. */
    public void heardOfKill() {
        mustRecount.set(true);
        markDirty();
    }

    /** As of the last pass. On any thread. */
    public List<ObservedPod> pods() {
        return pods;
    }

    public List<Watched> containers() {
        return pods.stream().flatMap(pod -> pod.containers().stream()).toList();
    }

    public void reconfigure(Observing next) {
        settings = next;
        sweepAt = deps.clock().now();
    }

    /** Does the work that is due, and says when more will be. */
    public Moment pass() {
        Moment now = deps.clock().now();
        if (!now.isBefore(next())) {
            boolean changed = dirty.getAndSet(false);
            boolean sweeps = !now.isBefore(sweepAt);
            sweepAt = sweeps ? now.plus(SWEEP) : sweepAt;
            relistAt = changed ? now.plus(RELIST_DELAY) : sweepAt;
            try {
                relist(sweeps, now);
            } catch (IOException | RuntimeException e) {
                deps.events().failure(deps.events().node(), "Cannot list the kubelet's pods: ", e);
            }
            listedAt = deps.clock().now();
        }
        return next();
    }

    private Moment next() {
        Moment planned = Moment.earlier(relistAt, sweepAt);
        return dirty.get() ? Moment.earlier(planned, listedAt.plus(LEAST_GAP)) : planned;
    }

    private void relist(boolean sweeps, Moment now) throws IOException {
        List<ObservedPod> before = pods;
        List<ObservedPod> listed = kubeletPods.list(specs.latest());
        pods = listed;
        if (mustRecount.getAndSet(false) || sweeps) {
            kills.sweep();
        }
        kills.look(listed.stream().map(ObservedPod::toWatch).toList());
        deps.arrivals()
                .accept(
                        Stream.concat(
                                        kubeletPods.groups().stream(),
                                        listed.stream().map(ObservedPod::cgroup))
                                .toList(),
                        this::markDirty);
        if (settings.enforceIo()) {
            io.keep(listed, now);
        }
        if (sweeps && settings.kubelet().isEmpty()) {
            found = deps.inventory()
                    .kubeletConfig()
                    .map(KubeletSpecs::readOnlyPortOf)
                    .orElse(found);
        }
        if (sweeps || !cgroupsOf(before).equals(cgroupsOf(listed))) {
            specs.ask(settings.kubelet().or(() -> found));
        }
    }

    private static List<CgroupPath> cgroupsOf(List<ObservedPod> pods) {
        return pods.stream()
                .flatMap(pod -> Stream.concat(Stream.of(pod.cgroup()), pod.children().stream()))
                .toList();
    }

    @Override
    public void close() {
        kills.close();
    }
}
