package io.cglet.agent.app.observe;

import io.cglet.agent.inspect.Inventory;
import io.cglet.agent.model.config.Observing;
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
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiConsumer;

/** The work of {@code daemon --observe}: it follows a kubelet's pods, and records their kills. */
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
     * @param onListed is called whenever {@link #pods} may have changed
     * @param wake makes the loop call {@link #pass}
     */
    public record Dependencies(
            Inventory inventory,
            Cgroups cgroups,
            OomEvidence evidence,
            BiConsumer<List<CgroupPath>, Runnable> arrivals,
            Runnable onListed,
            EventLog events,
            Clock clock,
            Executor background,
            Runnable wake) {}

    private final Dependencies deps;
    private final KubeletPodList kubeletPods;
    private final OomWatch kills;

    private final AtomicBoolean dirty = new AtomicBoolean();
    private final AtomicBoolean mustRecount = new AtomicBoolean();

    private Observing settings;

    private Moment listedAt;
    private Moment relistAt;
    private Moment sweepAt;
    private volatile List<ObservedPod> pods = List.of();

    public KubeletObserver(Dependencies deps, Observing settings) {
        this.deps = deps;
        this.settings = settings;
        kubeletPods =
                new KubeletPodList(deps.inventory(), deps.events(), deps.clock(), deps.background(), this::markDirty);
        kills = new OomWatch(
                deps.cgroups(), deps.evidence(), deps.events(), deps.clock(), kubeletPods::formerly, this::markDirty);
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
                relist(sweeps);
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

    private void relist(boolean sweeps) throws IOException {
        List<ObservedPod> listed = kubeletPods.list(settings, sweeps);
        pods = listed;
        deps.onListed().run();
        if (mustRecount.getAndSet(false) || sweeps) {
            kills.sweep();
        }
        kills.look(listed.stream().map(ObservedPod::toWatch).toList());
        deps.arrivals().accept(kubeletPods.parents(listed), this::markDirty);
    }

    @Override
    public void close() {
        kills.close();
    }
}
