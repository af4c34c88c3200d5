package io.cglet.agent.managers.cgroup;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Futures;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.pods.Dependencies;
import io.cglet.agent.pods.PodStore;
import io.cglet.agent.policy.admission.NodePolicy;
import io.cglet.agent.policy.lifecycle.CgroupLayout;
import io.cglet.agent.policy.resources.PlannedCgroup;
import io.cglet.agent.policy.resources.QosClass;
import io.cglet.agent.policy.resources.TierPlan;
import io.cglet.agent.report.events.Subject;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CpuShares;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.WeightCurve;
import io.cglet.cgroupfs.subtree.Reservation;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** The cgroups that all pods share: the root, the two QoS cgroups, and the leaf for shims. */
public final class QosCgroupManager {
    private static final Duration RETRY = Duration.ofSeconds(5);
    private static final long SHIM_BASE_BYTES = 256L << 20;
    private static final long SHIM_BYTES_PER_POD = 2L << 20;
    private static final long SHIM_BASE_PIDS = 1024;
    private static final long SHIM_PIDS_PER_POD = 32;

    private record Protection(
            CpuShares shares, WeightCurve curve, Bytes memoryMin, Bytes memoryLow, List<Reservation> outside) {}

    /** What the plan follows from. */
    private record Inputs(NodePolicy policy, TierPlan.Demand burstable, TierPlan.Demand guaranteed) {}

    private final Dependencies deps;
    private final PodStore store;
    private final ManagedCgroups kept;
    private final boolean limitsPids;
    private final Map<CgroupPath, PlannedCgroup> planned = new LinkedHashMap<>();
    private Optional<Protection> protection = Optional.empty();
    private Optional<Inputs> inputs = Optional.empty();
    private boolean protecting;
    private boolean replanned;
    private Optional<Moment> protectAgainAt = Optional.empty();

    QosCgroupManager(Dependencies deps, PodStore store) throws IOException {
        this.deps = deps;
        this.store = store;
        this.kept = new ManagedCgroups(ManagedCgroups.Context.of(deps, deps.loop()), Optional.empty());
        this.limitsPids = deps.cgroups().enforceable(deps.subtree().root()).contains(Setting.PIDS_MAX);
    }

    private void replan(Inputs next) {
        replanned = true;
        TierPlan plan = store.policy().planner().planTiers(next.burstable(), next.guaranteed());
        NodeConfig.Reservations reserved = store.config().reservations();
        // Unless pids are reserved, the root's limit only repeats the machine's, and can be done without.
        boolean needsPids =
                limitsPids || reserved.kube().pids() + reserved.system().pids() > 0;
        CgroupSettings root =
                needsPids ? plan.root().settings() : plan.root().settings().withPidsMax(Limit.UNLIMITED);
        CgroupLayout layout = store.layout();
        planned.put(deps.subtree().shims(), shims());
        planned.put(layout.root(), new PlannedCgroup(root, plan.root().reasons()));
        planned.put(layout.tier(QosClass.BURSTABLE), plan.burstable());
        planned.put(layout.tier(QosClass.BEST_EFFORT), plan.bestEffort());
    }

    /** Copying a log flood is the shims' only real work. It may take one idle core, and little of a busy one. */
    private PlannedCgroup shims() {
        long pods = store.config().maxPods();
        CgroupSettings caps = CgroupSettings.DEFAULTS
                .withCpuShares(new CpuShares(256), WeightCurve.LINEAR)
                .withCpuQuotaMicros(Limit.of(CgroupSettings.DEFAULTS.cpuPeriodMicros()))
                .withMemoryMax(Limit.of(SHIM_BASE_BYTES + pods * SHIM_BYTES_PER_POD))
                .withPidsMax(limitsPids ? Limit.of(SHIM_BASE_PIDS + pods * SHIM_PIDS_PER_POD) : Limit.UNLIMITED);
        return new PlannedCgroup(caps, Map.of());
    }

    /** Returns when to be called again. */
    Optional<Moment> keep(Moment now) {
        Inputs next = new Inputs(
                store.policy(),
                store.totals().demand(QosClass.BURSTABLE),
                store.totals().demand(QosClass.GUARANTEED));
        if (!inputs.equals(Optional.of(next))) {
            replan(next);
            inputs = Optional.of(next);
        }
        if (protectAgainAt.filter(at -> !now.isBefore(at)).isPresent()) {
            protectAgainAt = Optional.empty();
            protection = Optional.empty();
            replanned = true;
        }
        if (replanned || kept.isCheckDue(now)) {
            Subject node = deps.events().node();
            kept.keep(planned, node, false, now).ifPresent(result -> result.reportFailures(deps.events(), node));
        }
        replanned = replanned && !protect();
        return Stream.concat(kept.nextCheck().stream(), protectAgainAt.stream()).reduce(Moment::earlier);
    }

    /** False if it has to be called again, because the last request to systemd is still under way. */
    private boolean protect() {
        CgroupSettings root =
                Objects.requireNonNull(planned.get(store.layout().root())).settings();
        List<Reservation> outside = store.config().reservations().ofOutside();
        Protection wanted =
                new Protection(root.cpuShares(), root.weightCurve(), root.memoryMin(), root.memoryLow(), outside);
        if (protecting || protection.equals(Optional.of(wanted))) {
            return !protecting;
        }
        protecting = true;
        protection = Optional.of(wanted);
        deps.onLoop(
                Futures.submit(deps.slow(), () -> {
                    deps.subtree().protect(wanted.shares(), wanted.curve(), wanted.memoryMin(), wanted.memoryLow());
                    for (Reservation reservation : wanted.outside()) {
                        deps.subtree().reserve(reservation);
                    }
                    return wanted;
                }),
                done -> protecting = false,
                failure -> {
                    protecting = false;
                    protectAgainAt = Optional.of(deps.now().plus(RETRY));
                    deps.warning("CannotEnforce", Failures.describe(failure));
                });
        return true;
    }

    /** Why a pod of this class cannot be given its share. A limit that waits for memory to be freed stops no start. */
    Optional<String> trouble(QosClass qos) {
        return Stream.of(store.layout().root(), store.layout().tier(qos))
                .flatMap(path -> kept.failureOf(path).stream())
                .findFirst();
    }
}
