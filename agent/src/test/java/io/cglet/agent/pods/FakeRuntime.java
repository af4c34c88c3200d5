package io.cglet.agent.pods;

import io.cglet.agent.base.DiskUse;
import io.cglet.agent.base.Futures;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.policy.lifecycle.Exit;
import io.cglet.agent.policy.lifecycle.RuntimeIds;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.ContainerRuntime;
import io.cglet.agent.runtime.Launch;
import io.cglet.agent.runtime.LogQuery;
import io.cglet.agent.runtime.PodContext;
import io.cglet.agent.runtime.PodStorage;
import io.cglet.agent.runtime.Run;
import io.cglet.agent.runtime.Sandbox;
import io.cglet.agent.runtime.Support;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.testing.FakeProcessTable;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/**
 * A runtime that outlives agents, as the real one's shims and records do. A command with the word {@code stubborn}
 * ignores its stop signal, {@code forks} leaves a child, and {@code missing} cannot be started.
 */
final class FakeRuntime implements ContainerRuntime {
    final FakeProcessTable processes;
    final Clock clock;

    /** Starts, signals and actions, in order. */
    final List<String> journal = new ArrayList<>();

    /** Every run there ever was. */
    final List<FakeRun> runs = new ArrayList<>();

    /** By the name of the pod. */
    final Map<String, Long> logBytes = new HashMap<>();
    /** Sees each start before its process exists. */
    Consumer<Launch> beforeStart = launch -> {};

    private final Supplier<Cgroups> cgroups;
    private final Executor background;
    private final Map<String, FakeRun> records = new TreeMap<>();

    FakeRuntime(FakeProcessTable processes, Supplier<Cgroups> cgroups, Clock clock, Executor background) {
        this.processes = processes;
        this.cgroups = cgroups;
        this.clock = clock;
        this.background = background;
        processes.onKilled(
                pid -> runs.stream().filter(run -> run.mainPid == pid).forEach(run -> run.exit(Exit.KILLED_CODE)));
    }

    List<FakeRun> running() {
        return runs.stream().filter(run -> run.end().isEmpty()).toList();
    }

    /** Runs of which any process is left, a child included. */
    List<FakeRun> alive() {
        return runs.stream()
                .filter(run -> !processes.family(run.mainPid).isEmpty())
                .toList();
    }

    @Override
    public String name() {
        return "fake";
    }

    @Override
    public Traits traits() {
        return new Traits(false, List.of(Run.LOOPBACK));
    }

    @Override
    public CompletableFuture<Sandbox> prepare(PodContext pod, Container container, Progress progress) {
        return CompletableFuture.completedFuture(Sandbox.ofMachine());
    }

    @Override
    public CompletableFuture<Optional<Sandbox>> recoverSandbox(PodContext pod, boolean running) {
        return CompletableFuture.completedFuture(
                Optional.of(Sandbox.ofMachine()).filter(any -> running));
    }

    @Override
    public Support support(Pod pod) {
        boolean confined = pod.document().path("spec").has("hostUsers");
        return new Support(confined ? List.of("spec.hostUsers: no user namespaces here") : List.of(), List.of());
    }

    @Override
    public CompletableFuture<Run> start(Launch launch) {
        return start(launch, Optional.empty());
    }

    CompletableFuture<Run> start(Launch launch, Optional<RuntimeIds> ids) {
        return Futures.submit(background, () -> {
            beforeStart.accept(launch);
            if (launch.invocation().argv().contains("missing")) {
                throw new IOException("no such program");
            }
            FakeRun run = new FakeRun(this, launch, processes.spawn(), ids);
            cgroups.get().attach(launch.cgroup(), run.mainPid);
            if (launch.invocation().argv().contains("forks")) {
                processes.fork(run.mainPid);
            }
            runs.add(run);
            records.put(launch.id().podUid() + "/" + launch.id().container(), run);
            journal.add("start " + run.name());
            return run;
        });
    }

    @Override
    public List<Run> recover() {
        return List.copyOf(records.values());
    }

    @Override
    public void copyLog(ContainerId id, LogQuery query, BooleanSupplier follow, OutputStream out) {
        throw new UnsupportedOperationException("the reconciler never calls this");
    }

    @Override
    public PodStorage storage(String podUid) {
        Map<String, Bytes> logs = records.values().stream()
                .map(FakeRun::id)
                .filter(id -> id.podUid().equals(podUid))
                .collect(Collectors.toMap(
                        ContainerId::container,
                        id -> new Bytes(logBytes.getOrDefault(id.pod().name(), 0L))));
        return new PodStorage(logs, Map.of(), DiskUse.NONE);
    }

    @Override
    public Set<String> podUids() {
        return records.values().stream().map(run -> run.id().podUid()).collect(Collectors.toSet());
    }

    @Override
    public void forgetPod(String podUid) {
        records.values().removeIf(run -> run.id().podUid().equals(podUid));
    }

    @Override
    public void forgetContainer(String podUid, String container) {
        records.remove(podUid + "/" + container);
    }
}
