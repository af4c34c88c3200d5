package io.cglet.agent.runtime.host;

import io.cglet.agent.base.DiskUse;
import io.cglet.agent.base.Folders;
import io.cglet.agent.base.Futures;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.base.StateWarnings;
import io.cglet.agent.base.Uids;
import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Pod;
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
import io.cglet.cgroupfs.linux.Identity;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;

/** Runs a container's command as a plain process under a shim. It limits resources, mounts volumes, and isolates nothing else. */
public final class HostRuntime implements ContainerRuntime {
    private static final Traits TRAITS = new Traits(false, List.of(Run.LOOPBACK));

    private final Host host;
    private final boolean takesEveryPod;
    private final RunRecords records;
    private final TerminationFiles messages;
    private final HostNames names;
    private final HostMounts mounts;
    private final ShimLauncher launcher;

    /** By the container's folder. */
    private final Map<Path, HostRun> latestRuns = new ConcurrentHashMap<>();

    /** Unless it {@code takesEveryPod}, only those with {@code runtimeClassName: host} may run. */
    public HostRuntime(Host host, boolean takesEveryPod, StateWarnings warnings) {
        this.host = host;
        this.takesEveryPod = takesEveryPod;
        this.records = new RunRecords(host, warnings);
        this.messages = new TerminationFiles(host, latestRuns.values(), warnings);
        this.names = new HostNames(host, messages, latestRuns.values(), warnings);
        this.mounts = new HostMounts(host, messages, names, warnings);
        this.launcher = new ShimLauncher(host, records, messages, mounts);
    }

    @Override
    public String name() {
        return "host";
    }

    @Override
    public Traits traits() {
        return TRAITS;
    }

    @Override
    public CompletableFuture<Sandbox> prepare(PodContext pod, Container container, Progress progress) {
        mounts.prepare(pod, container);
        return names.prepare(pod).thenApply(written -> Sandbox.ofMachine());
    }

    @Override
    public CompletableFuture<Void> refreshNames(PodContext pod) {
        return names.refresh(pod);
    }

    @Override
    public CompletableFuture<Void> stopSandbox(String podUid) {
        return mounts.isInUse()
                ? CompletableFuture.runAsync(() -> mounts.release(podUid), host.workers())
                : CompletableFuture.completedFuture(null);
    }

    @Override
    public CompletableFuture<Optional<Sandbox>> recoverSandbox(PodContext pod, boolean running) {
        return CompletableFuture.completedFuture(
                Optional.of(Sandbox.ofMachine()).filter(any -> running));
    }

    @Override
    public Support support(Pod pod) {
        if (!takesEveryPod && !pod.spec().asksForHostRuntime()) {
            String refusal =
                    "spec.runtimeClassName: no image runs under --simulate; to run the pod's command as a plain"
                            + " process on this machine, set runtimeClassName: host or pass --runtime host";
            return new Support(List.of(refusal), List.of());
        }
        return HostSupport.of(pod, host.agent());
    }

    /** For a plan, which has no agent to ask. */
    public static Support supportAsRoot(Pod pod) {
        return HostSupport.of(pod, new Identity(0, 0));
    }

    @Override
    public CompletableFuture<Run> start(Launch launch) {
        return Futures.submit(host.workers(), () -> {
            List<String> warnings = new ArrayList<>();
            RunRecord run = launcher.launch(launch, warnings);
            Run started = track(run, warnings);
            names.renew(launch.id().podUid());
            return started;
        });
    }

    private Run track(RunRecord record, List<String> warnings) {
        HostRun run = new HostRun(host, records, messages, record, warnings);
        latestRuns.put(Path.of(record.id().podUid(), record.id().container()), run);
        return run;
    }

    @Override
    public List<Run> recover() throws IOException {
        return records.recover().stream().map(run -> track(run, List.of())).toList();
    }

    @Override
    public void copyLog(ContainerId id, LogQuery query, BooleanSupplier follow, OutputStream out) throws IOException {
        if (query.needsTimes()) {
            throw Refusal.of("the log of a host pod has no timestamps, so --since and --timestamps cannot be used");
        }
        LogReader.copy(RunFiles.of(host.folder(), id), query, Long.MAX_VALUE, follow, out);
    }

    @Override
    public PodStorage storage(String podUid) throws IOException {
        Map<String, Bytes> sizes = new HashMap<>();
        for (Path container : Folders.list(host.folder().resolve(podUid))) {
            // A segment that has just been rotated away has a length of 0.
            long bytes = Folders.list(container).stream()
                    .mapToLong(file -> file.toFile().length())
                    .sum();
            sizes.put(String.valueOf(container.getFileName()), new Bytes(bytes));
        }
        return new PodStorage(sizes, Map.of(), DiskUse.NONE);
    }

    @Override
    public Set<String> podUids() throws IOException {
        return records.entries("").stream().filter(Uids::isUid).collect(Collectors.toSet());
    }

    @Override
    public void forgetPod(String podUid) throws IOException {
        names.forget(podUid);
        forget(Path.of(podUid));
    }

    @Override
    public void forgetContainer(String podUid, String container) throws IOException {
        forget(Path.of(podUid, container));
    }

    private void forget(Path folder) throws IOException {
        latestRuns.keySet().removeIf(container -> container.startsWith(folder));
        records.remove(folder);
    }
}
