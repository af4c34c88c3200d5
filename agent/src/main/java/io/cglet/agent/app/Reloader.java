package io.cglet.agent.app;

import io.cglet.agent.inspect.PolicyRecord;
import io.cglet.agent.model.config.ImageConfig;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.policy.admission.NodePolicy;
import io.cglet.agent.policy.resources.NodeResources;
import io.cglet.agent.report.events.EventLog;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.subtree.Reservation;
import java.io.IOException;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/**
 * Reads the configuration again. What the agent is then given is what is in force: a field that cannot change keeps its old
 * value, so the next reload finds the same difference and names it again.
 */
final class Reloader {
    private final AgentParts parts;
    private final AgentOptions options;
    private final OptionalServers servers;
    private final ServiceReports service;
    private final NodeConfig atStart;

    /** Such as "the memory limit of /system.slice". Nothing takes one back, since the value before it is not known. */
    private final Set<String> everReserved = new TreeSet<>();

    /** Before the loop runs. */
    Reloader(AgentParts parts, AgentOptions options, OptionalServers servers, ServiceReports service) {
        this.parts = parts;
        this.options = options;
        this.servers = servers;
        this.service = service;
        this.atStart = parts.reconciler().policy().config();
        everReserved.addAll(reserved(atStart));
    }

    /** Blocks briefly. */
    synchronized void reload() {
        parts.loop().execute(service::reloading);
        EventLog events = parts.deps().events();
        try {
            ReloadReport report = new ReloadReport();
            NodeConfig wanted = withFixedFields(parts.configFile().read(NodeResources.of(parts.machine())), report);
            NodePolicy checked = policy(wanted); // a file that is refused must move no port
            NodeConfig inForce = servers.reload(wanted, report);
            noteReservationsLeft(inForce, report);
            NodePolicy policy = inForce.equals(wanted) ? checked : policy(inForce);
            PolicyRecord.keep(options.stateDir(), policy, events::stateWarning);
            report.untilRestart(
                    "cglet.hostRoot",
                    atStart.observing().hostRoot(),
                    inForce.observing().hostRoot());
            parts.policies().reconfigure(inForce);
            parts.loop().execute(() -> {
                // A cloud controller may have given the Node other addresses meanwhile.
                parts.reconciler()
                        .reconfigure(
                                options.cluster().isPresent()
                                        ? policy.withAddresses(parts.identity().addresses())
                                        : policy);
                report.publish(events);
            });
        } catch (IOException e) {
            parts.configFile().reportInvalid(e);
        } finally {
            parts.loop().execute(service::reloaded);
        }
    }

    private NodePolicy policy(NodeConfig config) throws IOException {
        return Assembly.policy(
                config,
                parts.machine(),
                parts.deps().subtree(),
                options.stateDir(),
                parts.identity().name());
    }

    private void noteReservationsLeft(NodeConfig config, ReloadReport report) {
        Set<String> wanted = reserved(config);
        everReserved.addAll(wanted);
        everReserved.stream()
                .filter(value -> !wanted.contains(value))
                .forEach(
                        value -> report.note("the removal of " + value + " (enforceNodeAllocatable)", "the next boot"));
    }

    private static Set<String> reserved(NodeConfig config) {
        Set<String> values = new HashSet<>();
        for (Reservation each : config.reservations().ofOutside()) {
            Map.of(
                            "CPU weight", each.cpuShares().isPresent(),
                            "memory limit", !each.memoryBytes().equals(Limit.UNLIMITED),
                            "pid limit", !each.pids().equals(Limit.UNLIMITED))
                    .forEach((what, isSet) -> {
                        if (isSet) {
                            values.add("the " + what + " of " + each.cgroup());
                        }
                    });
        }
        return values;
    }

    /** A field that a flag overrides would not be in force after a restart either, so nothing is said of it. */
    private NodeConfig withFixedFields(NodeConfig file, ReloadReport report) {
        if (options.cluster().isPresent()
                && !file.admission().taints().equals(atStart.admission().taints())) {
            report.note("registerWithTaints", "the Node is deleted and registers again");
        }
        ImageConfig images = file.images();
        return file.withStartUpFields(
                options.paths().isEmpty()
                        ? report.untilRestart("staticPodPath", atStart.staticPodPath(), file.staticPodPath())
                        : file.staticPodPath(),
                options.runtime().isEmpty()
                        ? report.untilRestart("cglet.runtime", atStart.runtime(), file.runtime())
                        : file.runtime(),
                new ImageConfig(
                        report.untilRestart(
                                "containerRuntimeEndpoint", atStart.images().endpoint(), images.endpoint()),
                        report.untilRestart("cgroupDriver", atStart.images().systemdDriver(), images.systemdDriver()),
                        images.requestTimeout(),
                        images.podLogsDir(),
                        images.dns(),
                        images.collection(),
                        images.allowedUnsafeSysctls(),
                        images.seccompDefault(),
                        images.credentialProviders(),
                        images.verification()),
                report.untilRestart(
                        "cglet.nodeIP",
                        atStart.network().addresses(),
                        file.network().addresses()),
                report.untilRestart("cglet.staticPods", atStart.staticPods(), file.staticPods()));
    }
}
