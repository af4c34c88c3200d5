package io.cglet.agent.pods;

import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.policy.admission.AdmitHandlers;
import io.cglet.agent.policy.admission.NodeInfo;
import io.cglet.agent.policy.admission.PodInfo;
import io.cglet.agent.policy.admission.Preemption;
import io.cglet.agent.policy.admission.Quotas;
import io.cglet.agent.policy.admission.Verdict;
import io.cglet.agent.policy.lifecycle.DesiredSpec;
import io.cglet.agent.policy.lifecycle.PodChanges;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.Termination;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/** Lets waiting pods onto the node, the most important first, and makes room for them where their priority allows. */
final class Admitter {
    private final Dependencies deps;
    private final PodStore store;
    private final Assessor assessor;
    private final Edits edits;
    private final List<ResourceManager> managers;
    private final Disruptions disruptions;

    Admitter(
            Dependencies deps,
            PodStore store,
            SourceUpdates intake,
            Recreation recreation,
            Disruptions disruptions,
            List<ResourceManager> managers) {
        this.deps = deps;
        this.store = store;
        this.assessor = new Assessor(deps, store);
        this.edits = new Edits(deps, store, assessor, intake, recreation);
        this.managers = managers;
        this.disruptions = disruptions;
    }

    /** The edits of running pods go first, then new pods by priority and arrival. */
    void admit(Moment now) {
        edits.rerunEditedAtTheirEnd(now);
        managers.forEach(ResourceManager::allocate);
        List<PodEntry> unsettled = store.unsettled();
        List<PodEntry> waiting = unsettled.stream()
                .filter(Admitter::awaitsDecision)
                .sorted(Comparator.comparingInt((PodEntry entry) ->
                                entry.state().desired().latest().pod().spec().priority())
                        .reversed())
                .toList();
        waiting.stream().filter(entry -> entry.holdsResources()).forEach(guarded(entry -> edits.consider(entry, now)));
        List<PodEntry> newcomers =
                waiting.stream().filter(entry -> !entry.holdsResources()).toList();
        if (!newcomers.isEmpty()) {
            Round round = new Round();
            newcomers.forEach(guarded(entry -> round.consider(entry, now)));
            // One that returned as its last version gets the edits since then before it starts.
            newcomers.stream()
                    .filter(entry -> entry.holdsResources() && awaitsDecision(entry))
                    .forEach(guarded(entry -> edits.consider(entry, now)));
        }
        managers.forEach(ResourceManager::allocate);
    }

    static void allocate(PodStore store, PodEntry entry, PodInfo next, Moment now) {
        store.update(entry, state -> PodChanges.allocate(state, next.pod(), now).withPins(next.pins()));
    }

    private Consumer<PodEntry> guarded(Consumer<PodEntry> decision) {
        return entry -> store.attemptOrResync(entry.subject(), () -> decision.accept(entry));
    }

    private static boolean awaitsDecision(PodEntry entry) {
        return !entry.isAdmittedAsSpecified() && !PodPhases.isWindingDown(entry.state());
    }

    /** A refusal can pass by itself, as when the disk that {@code cglet/io} names is mounted late. */
    void reconsiderRefusals() {
        for (PodEntry entry : store.all()) {
            if (!entry.plan().refusals().isEmpty()
                    || entry.assessment
                            .filter(it -> !it.plan().refusals().isEmpty())
                            .isPresent()) {
                store.replan(entry);
            }
        }
    }

    /** One walk down the queue. */
    private final class Round {
        private final AdmitHandlers admitHandlers = store.admitHandlers();
        private final NodeInfo node = store.totals().node();
        private final Quotas quotas = store.totals().quotas();
        private final int lowestPriority = store.totals().lowestPriority();
        /** Pods for which others are leaving. Their room is kept from those behind them. */
        private final List<PodInfo> nominees = new ArrayList<>();

        private final Set<PodEntry> roomIsComing = new HashSet<>();

        void consider(PodEntry entry, Moment now) {
            preferEditIfLastRunWouldWait(entry);
            Optional<Pod> lastRun = entry.state().desired().lastRun();
            Assessor.Assessment desired = lastRun.map(assessor::of).orElseGet(() -> assessor.ofDesired(entry));

            PodInfo podInfo = entry.podInfo();
            Optional<StatusReason> statusReason = desired.refusal()
                    .map(refusal -> new StatusReason("CannotEnforce", refusal))
                    .or(() -> (lastRun.isPresent()
                                    ? admitHandlers.obstacleToReturn(podInfo)
                                    : admitHandlers.statusReason(podInfo))
                            .or(() -> quotas.refusal(podInfo, Optional.empty()).map(Verdict.Refused::statusReason))
                            .map(it -> new StatusReason(it.reason(), "Pod waits: " + it.message())))
                    .or(() -> seat(entry, podInfo, now));
            // The cluster would rather place another pod elsewhere than have this one wait.
            if (statusReason.isPresent() && entry.state().isOfCluster() && !roomIsComing.contains(entry)) {
                String message = statusReason.get().message().replaceFirst("^Pod waits[a-z ]*: ", "");
                statusReason =
                        Optional.of(new StatusReason(statusReason.get().reason(), "Pod was rejected: " + message));
                store.update(
                        entry,
                        state -> state.withDesired(state.desired().blockedBy(Optional.empty()))
                                .terminated(Termination.Cause.REJECTED, now, Duration.ZERO));
            }
            assessor.block(
                    entry, statusReason, statusReason.map(StatusReason::reason).orElse(""));
        }

        /** An edit that was made while the pod was stopped may be just what lets it return. */
        private void preferEditIfLastRunWouldWait(PodEntry entry) {
            DesiredSpec desired = entry.state().desired();
            Pod edited = desired.latest().pod();
            Optional<Pod> lastRun = desired.lastRun()
                    .filter(it -> !it.equals(edited) && deps.runtimes().areSameFor(it, edited));
            if (lastRun.isEmpty() || judge(entry, assessor.of(lastRun.get())) instanceof Verdict.Fits) {
                return;
            }
            Assessor.Assessment next = assessor.ofDesired(entry);
            if (next.refusal().isEmpty()
                    && admitHandlers.violation(edited).isEmpty()
                    && judge(entry, next)
                            .refusal()
                            .filter(Verdict.Refused::neverFits)
                            .isEmpty()) {
                store.update(entry, state -> state.withDesired(desired.withLastRun(Optional.of(edited))));
            }
        }

        private Verdict judge(PodEntry entry, Assessor.Assessment version) {
            PodInfo podInfo = new PodInfo(
                    version.pod(),
                    version.plan(),
                    entry.state().desired().latest().owner(),
                    Map.of());
            return quotas.refusal(podInfo, Optional.empty())
                    .map(Verdict.class::cast)
                    .orElseGet(() -> node.judge(podInfo));
        }

        private Optional<StatusReason> seat(PodEntry entry, PodInfo podInfo, Moment now) {
            Verdict verdict = node.judge(podInfo);
            if (verdict instanceof Verdict.Fits fits) {
                count(fits.podInfo());
                allocate(store, entry, fits.podInfo(), now);
            }
            return verdict.refusal().map(refused -> {
                // Among a cluster's pods it is the scheduler that preempts, as with a kubelet.
                boolean mayPreempt =
                        !entry.state().isOfCluster() || podInfo.pod().spec().isCritical();
                boolean nominated = mayPreempt
                        && !refused.neverFits()
                        && podInfo.priority() > lowestPriority
                        && makeRoom(podInfo, now);
                if (nominated
                        || (!refused.neverFits()
                                && store.unsettled().stream()
                                        .anyMatch(other ->
                                                other.holdsResources() && PodPhases.isWindingDown(other.state())))) {
                    roomIsComing.add(entry);
                }
                return new StatusReason(
                        refused.statusReason().reason(),
                        (nominated ? "Pod waits for others to stop: " : "Pod waits for room: ")
                                + refused.statusReason().message());
            });
        }

        private boolean makeRoom(PodInfo podInfo, Moment now) {
            List<PodInfo> staying = new ArrayList<>(store.podInfos(entry -> !PodPhases.isWindingDown(entry.state())));
            staying.addAll(nominees);
            Optional<Preemption> preemption = Preemption.find(store.emptyNode(), staying, podInfo);
            preemption.ifPresent(found -> {
                found.victims().forEach(victim -> disruptions.preempt(victim, podInfo, now));
                nominees.add(found.nominee());
                count(found.nominee());
            });
            return preemption.isPresent();
        }

        private void count(PodInfo podInfo) {
            node.count(podInfo);
            quotas.count(podInfo);
        }
    }
}
