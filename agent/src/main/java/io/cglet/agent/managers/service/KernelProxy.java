package io.cglet.agent.managers.service;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.RuntimeDir;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.policy.service.Frontend;
import io.cglet.agent.policy.service.Frontends;
import io.cglet.agent.policy.service.ProxyPlan;
import io.cglet.agent.policy.service.ServiceAllocator;
import io.cglet.cgroupfs.network.LocalPorts;
import io.cglet.cgroupfs.network.NetworkChanges;
import io.cglet.cgroupfs.process.Processes;
import io.cglet.cgroupfs.subtree.Subtree;
import io.cglet.cgroupfs.watch.Watch;
import io.cglet.cgroupfs.watch.Watcher;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Forwards Services in this machine's kernel. All that it sets up outlives the agent. Blocks, and is for one thread. */
final class KernelProxy {
    private final RuntimeDir runtimeDir;
    private final Watcher watcher;
    private final NftTable table;
    private final RangeAddress address;
    private final DnsServer dns;
    private final UdpFlows flows = new UdpFlows();
    private Optional<Watch> rulesetChanges = Optional.empty();

    KernelProxy(StateDir stateDir, Subtree subtree, Watcher watcher) throws IOException {
        this.runtimeDir = stateDir.runtimeDir();
        this.watcher = watcher;
        String agent = runtimeDir.name();
        // An address's label has at most 15 characters.
        String name = agent.substring(0, Math.min(agent.length(), 12));
        table = new NftTable(name);
        address = new RangeAddress("lo:" + name);
        dns = new DnsServer(Path.of("/run", agent + ".dns"), subtree, new Processes(watcher));
    }

    Proxy.Result apply(ProxyPlan plan, Runnable disturbed) throws IOException {
        NetworkTool.NFT.require();
        List<String> warnings = new ArrayList<>();
        Set<String> machineAddresses = address.converge(plan.range(), warnings);
        if (rulesetChanges.isEmpty()) {
            rulesetChanges = Optional.of(NetworkChanges.ofRuleset(watcher, disturbed));
        }
        boolean servesDns = NetworkTool.DNSMASQ.isInstalled()
                && attempt(
                        () -> dns.converge(plan, disturbed), "The names of Services are only in /etc/hosts", warnings);
        Frontends frontends = Frontends.of(plan.services(), usedPorts(plan), machineAddresses);
        NftRules rules = new NftRules(plan, frontends.open(), servesDns, LocalPorts.ephemeral());
        boolean repaired = table.converge(rules, runtimeDir.create().resolve("services.nft"));
        if (repaired) {
            flows.rulesWereLost();
        }
        attempt(
                () -> flows.clearStale(frontends.open(), machineAddresses),
                "A UDP client that keeps its port may go on sending to a pod that has left",
                warnings);
        return new Proxy.Result(
                Optional.of(ServiceAllocator.machineAddress(plan.range())).filter(any -> servesDns),
                frontends.problems(),
                warnings,
                repaired);
    }

    private static boolean attempt(Io.Task work, String consequence, List<String> warnings) {
        try {
            work.run();
            return true;
        } catch (IOException e) {
            warnings.add(consequence + ": " + Failures.describe(e));
            return false;
        }
    }

    /** Listing sockets is slow on a busy machine, so it is done only for a Service that wants one of its ports. */
    private static List<Frontends.UsedPort> usedPorts(ProxyPlan plan) throws IOException {
        List<Frontends.UsedPort> used = new ArrayList<>(plan.hostPorts());
        if (plan.services().stream()
                .flatMap(it -> Frontend.allOf(it).stream())
                .anyMatch(it -> it.kind() != Frontend.Kind.CLUSTER_IP)) {
            LocalPorts.listening()
                    .forEach(it -> used.add(new Frontends.UsedPort(it.protocol(), it.address(), it.port())));
        }
        return used;
    }

    void remove() throws IOException {
        rulesetChanges.ifPresent(Watch::close);
        rulesetChanges = Optional.empty();
        dns.remove();
        // Without either program nothing was set up. The address goes first, since the table guards it.
        if (NetworkTool.NFT.isInstalled() && NetworkTool.IP.isInstalled()) {
            address.remove();
            table.remove();
        }
    }
}
