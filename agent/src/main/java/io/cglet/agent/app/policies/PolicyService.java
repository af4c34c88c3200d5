package io.cglet.agent.app.policies;

import io.cglet.agent.app.observe.ObservedPod;
import io.cglet.agent.base.Failures;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.StatusReason;
import io.cglet.agent.managers.adjust.AdjustableTargets;
import io.cglet.agent.model.api.ResourcePolicy;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.targets.PolicyView;
import io.cglet.agent.report.targets.TargetRecords;
import io.cglet.agent.source.SourceSnapshot;
import io.cglet.cgroupfs.Failsafe;
import io.cglet.cgroupfs.linux.Identity;
import io.cglet.cgroupfs.machine.Machine;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.watch.Watcher;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.Supplier;

/** An agent's ResourcePolicies. Until there is something to keep or to restore, it loads and starts nothing. Thread-safe. */
public final class PolicyService implements AutoCloseable {
    /**
     * What it needs of its agent.
     *
     * @param observed the pods of {@code daemon --observe}; another agent lists a kubelet's pods only when it needs them
     * @param loop the thread that decides the adjustments
     */
    public record Setup(
            StateDir stateDir,
            Machine machine,
            Watcher watcher,
            EventLog events,
            Clock clock,
            boolean simulated,
            Optional<Supplier<List<ObservedPod>>> observed,
            Executor loop,
            AdjustableTargets adjustable,
            Failsafe failsafe) {}

    private final Setup setup;
    private NodeConfig config;
    private List<ResourcePolicy> policies = List.of();
    private boolean complete;
    private boolean offered;
    private boolean closed;
    private Optional<PolicyWorker> worker = Optional.empty();
    private Optional<StatusReason> problem = Optional.empty();

    public PolicyService(Setup setup, NodeConfig config) {
        this.setup = setup;
        this.config = config;
    }

    /** Takes each snapshot of the files and the applied objects. Nothing is written before the first. */
    public synchronized void offer(SourceSnapshot snapshot) {
        List<ResourcePolicy> next = snapshot.policies().resourcePolicies();
        boolean nextComplete = snapshot.undecided().isComplete();
        if (offered && next.equals(policies) && nextComplete == complete) {
            return;
        }
        List<ResourcePolicy> before = policies;
        offered = true;
        policies = next;
        complete = nextComplete;
        worker.ifPresentOrElse(it -> it.tell(manager -> manager.offer(next, nextComplete)), this::startIfNeeded);
        problem.ifPresent(why -> next.stream()
                .filter(it -> !before.contains(it))
                .forEach(it -> setup.events().warning(PolicyView.subjectOf(it.key()), why.reason(), why.message())));
    }

    public synchronized void reconfigure(NodeConfig next) {
        config = next;
        worker.ifPresentOrElse(it -> it.tell(manager -> manager.reconfigure(next)), this::startIfNeeded);
    }

    /** The observer has listed its pods. */
    public synchronized void notePods() {
        if (enforcesAnnotations()
                || policies.stream().anyMatch(it -> it.target().kind() == ResourcePolicy.TargetKind.POD)) {
            worker.ifPresent(PolicyWorker::noteChange);
        }
    }

    private boolean enforcesAnnotations() {
        return !config.observing()
                .enforcedAnnotations(setup.observed().isPresent())
                .isEmpty();
    }

    private void startIfNeeded() {
        if (!offered
                || closed
                || (policies.isEmpty() && !enforcesAnnotations() && !TargetRecords.exist(setup.stateDir()))) {
            return;
        }
        try {
            worker = open();
            List<ResourcePolicy> first = policies;
            boolean firstComplete = complete;
            worker.ifPresent(it -> it.tell(manager -> manager.offer(first, firstComplete)));
        } catch (IOException e) {
            problem = Optional.of(new StatusReason("CannotEnforce", Failures.describe(e)));
        }
        problem.filter(any -> enforcesAnnotations() || policies.isEmpty())
                .ifPresent(why -> setup.events()
                        .warning(
                                setup.events().node(),
                                why.reason(),
                                "No other owner's cgroup is changed: " + why.message()));
    }

    private Optional<PolicyWorker> open() throws IOException {
        if (setup.simulated()) {
            problem = Optional.of(new StatusReason(
                    "Simulated",
                    "under --simulate no unit, container or kubelet's pod is touched; cglet plan shows what would be"));
        } else if (!Identity.current().isRoot()) {
            problem = Optional.of(new StatusReason(
                    "CannotEnforce", "only an agent that is root can limit what it did not start; use sudo"));
        } else {
            problem = Optional.empty();
            return Optional.of(new PolicyWorker(setup, config));
        }
        return Optional.empty();
    }

    /** By namespace and name. Does not wait for the worker. */
    public synchronized List<PolicyView> views() {
        Map<ResourcePolicy, PolicyView> known = new HashMap<>();
        worker.ifPresent(it -> it.views().forEach(view -> known.put(view.policy(), view)));
        Optional<StatusReason> why =
                problem.or(() -> Optional.of(new StatusReason("Pending", "its targets are being looked for")));
        return policies.stream()
                .map(policy -> known.getOrDefault(policy, new PolicyView(policy, List.of(), why, 0)))
                .toList();
    }

    /** Waits until the policies that it has been offered have been applied, or restored, as far as they can be. */
    public void awaitPass() throws IOException {
        Optional<PolicyWorker> running;
        synchronized (this) {
            running = worker;
        }
        if (running.isPresent()) {
            running.get().awaitPass();
        }
    }

    /** Gives every target back its own values, for an agent that takes its pods along too. Blocks. */
    public void releaseAll() throws IOException {
        Optional<PolicyWorker> last;
        synchronized (this) {
            closed = true;
            last = worker.isEmpty() && TargetRecords.exist(setup.stateDir()) ? open() : worker;
        }
        if (last.isPresent()) {
            last.get().releaseAll();
            // It would put the policies' values back.
            setup.failsafe().arm(List.of(), () -> {});
        }
    }

    /** Leaves the values in force. */
    @Override
    public synchronized void close() {
        closed = true;
        worker.ifPresent(PolicyWorker::close);
    }
}
