package io.cglet.agent.pods;

import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.policy.admission.Admission;
import io.cglet.agent.policy.admission.Decision;
import io.cglet.agent.policy.admission.NodeInfo;
import io.cglet.agent.policy.admission.PodInfo;
import io.cglet.agent.policy.admission.Preemption;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.Termination;
import io.cglet.agent.policy.resources.PodPlan;
import io.cglet.agent.runtime.Runtimes;
import io.cglet.cgroupfs.time.Moment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/** Admits waiting pods, the most important first, and preempts others for them where their priority allows. */
record Admitter(
        PodStore store, Assessor assessor, Edits edits, Disruptions disruptions, List<ResourceManager> managers) {
    private static final String PREEMPTING = "Pod waits for preempted pods to stop: ";

    /** The edits of running pods go first, then new pods by priority and arrival. */
    void admit(Moment now) {
        edits.rerunEditedAtTheirEnd(now);
        managers.forEach(ResourceManager::allocate);
        List<PodEntry> waiting = store.unsettled().stream()
                .filter(Admitter::awaitsDecision)
                .sorted(Comparator.comparingInt(Admitter::priority).reversed())
                .toList();
        Consumer<PodEntry> edit = guarded(entry -> edits.consider(entry, now));
        waiting.stream().filter(PodEntry::holdsResources).forEach(edit);
        List<PodEntry> newcomers = waiting.stream()
                .filter(entry -> !entry.holdsResources() && awaitsDecision(entry))
                .toList();
        if (!newcomers.isEmpty()) {
            Round round = new Round(store.totals().node(), store.totals().lowestPriority(), new ArrayList<>());
            newcomers.forEach(guarded(entry -> consider(entry, round, now)));
            // One that returned as its last version gets the edits since then before it starts.
            newcomers.stream()
                    .filter(entry -> entry.holdsResources() && awaitsDecision(entry))
                    .forEach(edit);
        }
        managers.forEach(ResourceManager::allocate);
    }

    /**
     * One walk down the queue.
     *
     * @param nominees pods for which others are being preempted. The node counts them, so that no later pod takes their place
     */
    private record Round(NodeInfo node, int lowestPriority, List<PodInfo> nominees) {}

    private Consumer<PodEntry> guarded(Consumer<PodEntry> decision) {
        return entry -> store.attemptOrResync(entry.subject(), () -> decision.accept(entry));
    }

    private static int priority(PodEntry entry) {
        return entry.state().desiredPod().spec().priority();
    }

    private static boolean awaitsDecision(PodEntry entry) {
        return !entry.isAdmittedAsSpecified() && !PodPhases.isWindingDown(entry.state());
    }

    /** A refusal can pass by itself, as when the disk that {@code cglet/io} names is mounted late. */
    void reconsiderRefusals() {
        for (PodEntry entry : store.all()) {
            PodPlan candidate = entry.candidate.map(it -> it.pod().plan()).orElse(entry.plan());
            if (!entry.plan().refusals().isEmpty() || !candidate.refusals().isEmpty()) {
                store.replan(entry);
            }
        }
    }

    private void consider(PodEntry entry, Round round, Moment now) {
        preferEditIfLastRunWouldWait(entry, round.node());
        Admission.Standing standing =
                entry.desired().lastRun().isPresent() ? new Admission.Returning() : new Admission.NewPod();
        Decision decision = assessor.decide(entry, entry.pod(), standing, round.node());
        if (decision instanceof Decision.Admitted admitted) {
            round.node().count(admitted.pod());
            assessor.admit(entry, admitted.pod(), now);
            store.setBlocked(entry, Optional.empty());
        }
        decision.refusal().ifPresent(refused -> refuse(entry, refused, round, now));
    }

    private void refuse(PodEntry entry, Decision.Refused refused, Round round, Moment now) {
        boolean scheduled = entry.state().source().isScheduled();
        boolean mayFit = Set.of(Decision.Check.FIT, Decision.Check.TOPOLOGY, Decision.Check.DEVICES)
                        .contains(refused.check())
                && !refused.permanent();
        // Among a cluster's pods it is the scheduler that preempts, as with a kubelet.
        boolean preempts =
                mayFit && (!scheduled || entry.pod().spec().isCritical()) && preemptFor(entry.podInfo(), round, now);
        // A scheduler would rather place another pod elsewhere than have this one wait, unless pods are leaving.
        boolean rejected = scheduled
                && !preempts
                && refused.check() != Decision.Check.DEVICES
                && !(mayFit && store.unsettled().stream().anyMatch(PodEntry::isLeaving));
        String opening = rejected
                ? "Pod was rejected: "
                : switch (refused.check()) {
                    case SUPPORT -> "";
                    case RULES, QUOTA -> "Pod waits: ";
                    case TOPOLOGY, DEVICES -> preempts ? PREEMPTING : "Pod waits: ";
                    case FIT -> preempts ? PREEMPTING : "Pod waits for resources: ";
                };
        if (rejected) {
            store.setBlocked(entry, Optional.empty());
            store.update(entry, state -> state.terminated(Termination.Cause.REJECTED, now, Duration.ZERO));
        }
        StatusReason why = refused.why();
        assessor.refuse(entry, refused, new StatusReason(why.reason(), opening + why.message()), why.reason());
    }

    /** An edit that was made while the pod was stopped may be just what lets it return. */
    private void preferEditIfLastRunWouldWait(PodEntry entry, NodeInfo node) {
        Pod edited = entry.state().desiredPod();
        Runtimes runtimes = assessor.deps().runtimes();
        Optional<Pod> lastRun =
                entry.desired().lastRun().filter(it -> !it.equals(edited) && runtimes.areSameFor(it, edited));
        if (lastRun.isPresent()
                && assessor.decide(entry, lastRun.get(), new Admission.Returning(), node) instanceof Decision.Refused
                && assessor.decide(entry, edited, new Admission.NewPod(), node)
                        .refusal()
                        .filter(Decision.Refused::permanent)
                        .isEmpty()) {
            store.update(entry, state -> state.withDesired(state.desired().withLastRun(Optional.of(edited))));
        }
    }

    /** Says whether the pod will fit once others have stopped. */
    private boolean preemptFor(PodInfo pod, Round round, Moment now) {
        if (pod.priority() <= round.lowestPriority()) {
            return false;
        }
        List<PodInfo> staying = new ArrayList<>(store.podInfos(entry -> !PodPhases.isWindingDown(entry.state())));
        staying.addAll(round.nominees());
        Optional<Preemption> preemption = Preemption.find(store.emptyNode(), staying, pod);
        preemption.ifPresent(found -> {
            found.victims().forEach(victim -> disruptions.preempt(victim, pod, now));
            round.nominees().add(found.nominee());
            round.node().count(found.nominee());
        });
        return preemption.isPresent();
    }
}
