package io.cglet.agent.managers.service;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Futures;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.StateWarnings;
import io.cglet.agent.base.StoredFiles;
import io.cglet.agent.base.Threads;
import io.cglet.agent.policy.service.AllocatedService;
import io.cglet.agent.policy.service.ProxyPlan;
import io.cglet.cgroupfs.subtree.Finding;
import io.cglet.cgroupfs.subtree.Subtree;
import io.cglet.cgroupfs.watch.Watcher;
import java.io.IOException;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** The proxy of a real agent: it stores the allocations, and has the kernel forward traffic where this agent may. */
public final class MachineProxy implements Proxy {
    private static final int FORMAT = 1;

    record Stored(List<AllocatedService> services) {}

    private final StateDir stateDir;
    private final Subtree subtree;
    private final Watcher watcher;
    private final Optional<String> refusal;
    private final StateWarnings warnings;
    private final StoredFiles<Stored> files;
    private final Executor thread = Threads.pool("services", 1);
    private Optional<KernelProxy> kernel = Optional.empty();
    private Optional<Stored> stored = Optional.empty();
    private boolean released;

    /** {@code refusal} says why this agent leaves the kernel alone, if it does. */
    public MachineProxy(
            StateDir stateDir, Subtree subtree, Watcher watcher, Optional<String> refusal, StateWarnings warnings) {
        this.stateDir = stateDir;
        this.subtree = subtree;
        this.watcher = watcher;
        this.refusal = refusal;
        this.warnings = warnings;
        this.files = new StoredFiles<>(Stored.class, FORMAT, warnings);
    }

    /** What Services need of this machine. Each lack is a warning, since pods run without. */
    public static List<Finding> findings(boolean isRoot) {
        if (!isRoot) {
            return List.of(Finding.warning("no Service can be served: only root can write nftables rules", "use sudo"));
        }
        Map<NetworkTool, String> consequences = new EnumMap<>(Map.of(
                NetworkTool.NFT, "no Service can be served",
                NetworkTool.IP, "no Service can be served",
                NetworkTool.CONNTRACK, "a client of a UDP Service may go on sending to a pod that has left",
                NetworkTool.DNSMASQ,
                        "the names of Services are only in pods' /etc/hosts, where nslookup does not look"));
        consequences.keySet().removeIf(NetworkTool::isInstalled);
        return consequences.isEmpty()
                ? List.of(Finding.ok("the programs for Services are installed"))
                : consequences.entrySet().stream()
                        .map(it -> Finding.warning(
                                it.getValue() + ": the program " + it.getKey() + " is missing",
                                it.getKey().howToInstall()))
                        .toList();
    }

    @Override
    public synchronized Optional<List<AllocatedService>> recover() throws IOException {
        stored = files.read(stateDir.services());
        return stored.map(Stored::services)
                .or(() -> Optional.of(List.<AllocatedService>of())
                        .filter(any -> StoredFiles.isDamaged(stateDir.services())));
    }

    @Override
    public CompletableFuture<Result> apply(ProxyPlan plan, Runnable disturbed) {
        return Futures.submit(thread, () -> applyNow(plan, disturbed));
    }

    /** The file is there for as long as the kernel may have anything, which is how the next agent knows to look. */
    private synchronized Result applyNow(ProxyPlan plan, Runnable disturbed) throws IOException {
        if (released) {
            return Result.PLAIN;
        }
        if (plan.services().isEmpty()) {
            clearKernel();
            StoredFiles.delete(stateDir.services());
            stored = Optional.empty();
            return Result.PLAIN;
        }
        store(new Stored(plan.allocations()));
        if (refusal.isPresent()) {
            throw Refusal.of(refusal.get());
        }
        return kernel().apply(plan, disturbed);
    }

    private void store(Stored next) {
        try {
            if (!stored.equals(Optional.of(next))) {
                files.writeDurably(stateDir.services(), next);
                stored = Optional.of(next);
            }
        } catch (IOException e) {
            warnings.warn("cannot save the addresses of the Services, and will keep trying: " + Failures.describe(e));
        }
    }

    private KernelProxy kernel() throws IOException {
        if (kernel.isEmpty()) {
            kernel = Optional.of(new KernelProxy(stateDir, subtree, watcher));
        }
        return kernel.get();
    }

    private void clearKernel() throws IOException {
        if (refusal.isEmpty()) {
            kernel().remove();
        }
    }

    @Override
    public synchronized void release() throws IOException {
        released = true;
        clearKernel();
    }
}
