package io.cglet.agent.runtime.host;

import io.cglet.agent.api.Pod;
import io.cglet.agent.control.Refusal;
import io.cglet.agent.loop.Waiting;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.ContainerRuntime;
import io.cglet.agent.runtime.Launch;
import io.cglet.agent.runtime.LogQuery;
import io.cglet.agent.runtime.Run;
import io.cglet.agent.runtime.Support;
import io.cglet.agent.state.Folders;
import io.cglet.agent.state.StoredFiles;
import io.cglet.agent.state.Uids;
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
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/** Runs a container's command as a plain process under a shim. It limits resources and isolates nothing else. */
public final class HostRuntime implements ContainerRuntime {
    private final Host host;
    private final boolean takesEveryPod;
    private final StoredFiles<RunRecord> records;
    private final ShimLauncher launcher;

    /** Unless it {@code takesEveryPod}, only those with {@code runtimeClassName: host} may run. */
    public HostRuntime(Host host, boolean takesEveryPod, Consumer<String> warnings) throws IOException {
        this.host = host;
        this.takesEveryPod = takesEveryPod;
        this.records = new StoredFiles<>(RunRecord.class, RunRecord.FORMAT, warnings);
        this.launcher = new ShimLauncher(host, records);
    }

    @Override
    public String name() {
        return "host";
    }

    @Override
    public Support support(Pod pod) {
        if (!takesEveryPod && !pod.spec().asksForHostRuntime()) {
            return new Support(
                    List.of("spec.runtimeClassName: no image runs under --simulate; to run the pod's command as a plain"
                            + " process on this machine, set runtimeClassName: host or pass --runtime host"),
                    List.of());
        }
        return HostSupport.of(pod, host.agent(), host.tools().setpriv().isPresent());
    }

    /** For a plan, which has no agent to ask. */
    public static Support supportAsRoot(Pod pod) {
        return HostSupport.of(pod, new Identity(0, 0), true);
    }

    @Override
    public CompletableFuture<Run> start(Launch launch) {
        return Waiting.submit(host.workers(), () -> launcher.launch(launch));
    }

    @Override
    public List<Run> recover() throws IOException {
        List<Run> runs = new ArrayList<>();
        for (Path pod : Folders.list(host.folder())) {
            for (Path container : Folders.list(pod)) {
                Optional<RunFiles> latest = RunFiles.latest(container);
                if (latest.isPresent()) {
                    records.read(latest.get().recordFile())
                            .ifPresent(found -> runs.add(new HostRun(host, found, List.of())));
                }
            }
        }
        return runs;
    }

    @Override
    public void copyLog(ContainerId id, LogQuery query, BooleanSupplier follow, OutputStream out) throws IOException {
        if (query.needsTimes()) {
            throw Refusal.of("the log of a host pod has no times");
        }
        LogReader reader = new LogReader(RunFiles.of(host.folder(), id));
        if (query.tailLines().isPresent()) {
            reader.tail(query.tailLines().getAsLong(), Long.MAX_VALUE);
        }
        reader.copy(follow, out);
    }

    @Override
    public Map<String, Bytes> storage(String podUid) throws IOException {
        Map<String, Bytes> sizes = new HashMap<>();
        for (Path container : Folders.list(host.folder().resolve(podUid))) {
            // A segment that has just been rotated away has a length of 0.
            long bytes = Folders.list(container).stream()
                    .mapToLong(file -> file.toFile().length())
                    .sum();
            sizes.put(String.valueOf(container.getFileName()), new Bytes(bytes));
        }
        return sizes;
    }

    @Override
    public Set<String> podUids() throws IOException {
        return Folders.list(host.folder()).stream()
                .map(folder -> String.valueOf(folder.getFileName()))
                .filter(Uids::isUid)
                .collect(Collectors.toSet());
    }

    @Override
    public void forgetPod(String podUid) throws IOException {
        Folders.remove(host.folder().resolve(podUid));
    }

    @Override
    public void forgetContainer(String podUid, String container) throws IOException {
        Folders.remove(host.folder().resolve(podUid).resolve(container));
    }
}
