package io.cglet.agent.app.policies;

import io.cglet.agent.app.observe.KubeletPodList;
import io.cglet.agent.app.observe.NewCgroups;
import io.cglet.agent.app.observe.ObservedPod;
import io.cglet.agent.base.Futures;
import io.cglet.agent.base.Threads;
import io.cglet.agent.inspect.Inventory;
import io.cglet.agent.inspect.TargetSearch;
import io.cglet.agent.managers.cgroup.ManagedCgroups;
import io.cglet.agent.managers.cgroup.PolicyManager;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.model.config.Observing;
import io.cglet.agent.policy.resources.Hardware;
import io.cglet.agent.policy.resources.HeldTarget;
import io.cglet.agent.policy.resources.NodeResources;
import io.cglet.agent.report.targets.PolicyView;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.RealCgroups;
import io.cglet.cgroupfs.machine.Machine;
import io.cglet.cgroupfs.machine.Topology;
import io.cglet.cgroupfs.mounts.CgroupMounts;
import io.cglet.cgroupfs.stats.CgroupReader;
import io.cglet.cgroupfs.systemd.Systemd;
import io.cglet.cgroupfs.systemd.UnitOverrides;
import io.cglet.cgroupfs.time.Moment;
import io.cglet.cgroupfs.watch.Watch;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.function.Consumer;

/** Runs a {@link PolicyManager} on the real machine. Its thread ends while there is nothing to do. */
final class PolicyWorker {
    /** Just under the manager's sweep, so that each of those asks. */
    private static final Duration ASK_KUBELET = Duration.ofSeconds(9);

    private final PolicyService.Setup setup;
    private final ExecutorService thread = Threads.pool("policies", 1);
    private final Executor background = Threads.pool("policy-io", 2);

    private final NewCgroups arrivals;
    private final KubeletPodList ownList;
    private final Cgroups cgroups;
    private final PolicyManager manager;

    private Watch timer = () -> {};
    private boolean passQueued;
    private List<HeldTarget> adjustable = List.of();
    private Moment askKubeletAt;
    private volatile boolean closed;
    private volatile List<PolicyView> views = List.of();

    /** Tell it the policies first. */
    PolicyWorker(PolicyService.Setup setup, NodeConfig config) throws IOException {
        this.setup = setup;
        Path root = config.observing().hostRoot();
        CgroupMounts mounts = CgroupMounts.detect();
        Inventory inventory = new Inventory(CgroupReader.ofThisMachine(), root, setup.stateDir());
        arrivals = new NewCgroups(mounts, setup.watcher());
        ownList = new KubeletPodList(inventory, setup.events(), setup.clock(), background, this::noteChange);
        askKubeletAt = setup.clock().now();
        Machine machine = setup.machine();
        cgroups = RealCgroups.open(mounts, setup.watcher());
        manager = new PolicyManager(
                new PolicyManager.Dependencies(
                        new ManagedCgroups.Context(
                                cgroups, setup.events(), setup.clock(), task -> tell(any -> task.run()), background),
                        Optional.of(new UnitOverrides(Systemd.systemBelow(root), root))
                                .filter(any -> Systemd.isBootedBelow(root)),
                        new MachineTargets(
                                new TargetSearch(inventory, OptionalInt.of((int)
                                        ProcessHandle.current().pid())),
                                this::kubeletPods,
                                this::watch),
                        setup.stateDir(),
                        NodeResources.of(machine)
                                .with(
                                        OptionalLong.empty(),
                                        new Hardware(
                                                machine.architecture(),
                                                machine.swap(),
                                                Optional.empty(),
                                                Topology.UNKNOWN)),
                        new HostDisks(root),
                        setup.observed().isPresent()),
                config);
    }

    private MachineTargets.KubeletPods kubeletPods(Observing settings) {
        if (setup.observed().isPresent()) {
            return new MachineTargets.KubeletPods(setup.observed().get().get(), List.of());
        }
        Moment now = setup.clock().now();
        boolean sweeps = !now.isBefore(askKubeletAt);
        askKubeletAt = sweeps ? now.plus(ASK_KUBELET) : askKubeletAt;
        List<ObservedPod> pods = ownList.list(settings, sweeps);
        return new MachineTargets.KubeletPods(pods, ownList.parents(pods));
    }

    private void watch(List<CgroupPath> parents) {
        arrivals.follow(parents, created -> tell(it -> it.noteCreated(created)), this::noteChange, this::noteChange);
    }

    void noteChange() {
        tell(PolicyManager::noteChange);
    }

    /** On any thread. Many calls at once lead to one pass. */
    void tell(Consumer<PolicyManager> task) {
        execute(() -> {
            task.accept(manager);
            if (!passQueued) {
                passQueued = true;
                execute(this::pass);
            }
        });
    }

    private void execute(Runnable task) {
        thread.execute(() -> {
            try {
                if (!closed) {
                    task.run();
                }
            } catch (RuntimeException e) {
                setup.events().failure(setup.events().node(), "Cannot apply the policies: ", e);
            }
        });
    }

    private void pass() {
        passQueued = false;
        Optional<Moment> next = manager.pass();
        views = manager.views();
        List<HeldTarget> latest = manager.adjustable();
        if (!latest.equals(adjustable)) {
            adjustable = latest;
            setup.loop()
                    .execute(() ->
                            setup.adjustable().offer(latest, cgroups, (id, all) -> tell(it -> it.adjust(id, all))));
        }
        timer.close();
        next.ifPresent(
                at -> timer = setup.watcher().after(at.since(setup.clock().now()), () -> tell(any -> {})));
    }

    List<PolicyView> views() {
        return views;
    }

    /** Waits until it has acted on all that it has been told. */
    void awaitPass() throws IOException {
        Futures.get(Futures.submit(thread, () -> {
            if (!closed) {
                pass();
            }
            return closed;
        }));
    }

    /** Blocks. Nothing is written afterwards. */
    void releaseAll() throws IOException {
        closed = true;
        Futures.get(Futures.submit(thread, () -> {
            manager.releaseAll();
            return closed;
        }));
    }

    /** Does not wait, since the next agent finishes whatever is cut short. */
    void close() {
        closed = true;
    }
}
