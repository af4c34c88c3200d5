package io.cglet.agent.managers.service;

import io.cglet.agent.base.Folders;
import io.cglet.agent.base.Futures;
import io.cglet.agent.base.Modes;
import io.cglet.agent.model.config.ImageConfig;
import io.cglet.agent.policy.service.ProxyPlan;
import io.cglet.agent.policy.service.ServiceAllocator;
import io.cglet.cgroupfs.process.ProcessId;
import io.cglet.cgroupfs.process.ProcessInfo;
import io.cglet.cgroupfs.process.Processes;
import io.cglet.cgroupfs.process.Signal;
import io.cglet.cgroupfs.subtree.Subtree;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/**
 * The dnsmasq that answers programs which ask DNS themselves and never read /etc/hosts. It lives beside the shims, so that
 * pods' lookups do not depend on the agent. Blocks.
 */
final class DnsServer {
    private static final Duration END_TIMEOUT = Duration.ofSeconds(10);

    private final Path folder;
    private final Path zone;
    private final Path pidFile;
    private final Subtree subtree;
    private final Processes processes;
    private Optional<ProcessId> watched = Optional.empty();

    /** The folder is not the agent's own on tmpfs, since dnsmasq reads it as an ordinary user. */
    DnsServer(Path folder, Subtree subtree, Processes processes) {
        this.folder = folder;
        this.zone = folder.resolve("hosts");
        this.pidFile = folder.resolve("pid");
        this.subtree = subtree;
        this.processes = processes;
    }

    /** Starts it or adopts it, and gives it the plan's names. {@code ended} is called if it ends. */
    void converge(ProxyPlan plan, Runnable ended) throws IOException {
        boolean changed = writeZone(plan.names(Optional.empty()).zone(plan.nodeAddress()));
        List<String> arguments = arguments(plan);
        Optional<ProcessInfo> running = find();
        if (running.isEmpty()
                || !running.get().arguments().stream().skip(1).toList().equals(arguments)) {
            stop();
            // It returns once the daemon listens.
            NetworkTool.DNSMASQ.run(arguments.toArray(String[]::new));
            running = find();
        } else if (changed || watched.isEmpty()) {
            processes.signal(running.get().id(), Signal.named("SIGHUP").orElseThrow());
        }
        ProcessId process = running.orElseThrow(() -> new IOException("dnsmasq ended at once"))
                .id();
        if (!watched.equals(Optional.of(process))) {
            subtree.cgroups().attach(subtree.shims(), process.pid());
            processes.onExit(process, status -> ended.run());
            watched = Optional.of(process);
        }
    }

    private boolean writeZone(String text) throws IOException {
        if (Files.exists(zone) && Files.readString(zone).equals(text)) {
            return false;
        }
        Modes.set(Files.createDirectories(folder), 0755);
        Path draft = Files.writeString(folder.resolve("hosts.new"), text);
        Modes.set(draft, 0644);
        Files.move(draft, zone, StandardCopyOption.ATOMIC_MOVE);
        return true;
    }

    private List<String> arguments(ProxyPlan plan) {
        ImageConfig.Dns dns = plan.dns();
        List<String> words = new ArrayList<>(List.of(
                "--conf-file=/dev/null",
                "--no-hosts",
                "--addn-hosts=" + zone,
                "--pid-file=" + pidFile,
                "--bind-interfaces",
                "--listen-address=" + ServiceAllocator.machineAddress(plan.range()),
                "--port=" + NftRules.DNS_PORT,
                "--local-ttl=5"));
        if (dns.clusterServers().isEmpty()) {
            words.add("--local=/" + dns.ownDomain() + "/");
            dns.resolvConf().ifPresent(file -> words.add("--resolv-file=" + file.toAbsolutePath()));
        } else {
            words.add("--no-resolv");
            dns.clusterServers().forEach(server -> words.add("--server=" + server));
        }
        return words;
    }

    /** The pid may have passed to another process. */
    private Optional<ProcessInfo> find() throws IOException {
        String pid = Files.exists(pidFile) ? Files.readString(pidFile).strip() : "";
        Optional<ProcessInfo> process = pid.matches("[0-9]{1,9}")
                ? processes.identify(Integer.parseInt(pid)).flatMap(ProcessInfo::of)
                : Optional.empty();
        return process.isPresent() && process.get().arguments().contains("--addn-hosts=" + zone)
                ? process
                : Optional.empty();
    }

    /** Waits, since the next one needs its port. */
    private void stop() throws IOException {
        Optional<ProcessInfo> running = find();
        if (running.isPresent()) {
            CompletableFuture<Object> ended = new CompletableFuture<>();
            processes.onExit(running.get().id(), ended::complete);
            processes.signal(running.get().id(), Signal.KILL);
            Futures.get(ended.completeOnTimeout(running, END_TIMEOUT.toSeconds(), TimeUnit.SECONDS));
        }
    }

    void remove() throws IOException {
        stop();
        Folders.remove(folder);
    }
}
