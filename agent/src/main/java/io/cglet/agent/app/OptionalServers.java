package io.cglet.agent.app;

import io.cglet.agent.model.config.ClusterConfig;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.pods.Dependencies;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.metrics.Routes;
import io.cglet.agent.server.kubelet.NodeServer;
import io.cglet.agent.source.apiserver.ClusterLink;
import io.cglet.agent.source.apiserver.LocalNode;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;

/** What an agent has besides its control socket, if it is asked to: metrics, the read-only port, and a cluster. */
final class OptionalServers {
    static final OptionalServers NONE = new OptionalServers();

    private volatile Optional<AgentMeters> meters = Optional.empty();
    private Optional<OptionalPort> readOnly = Optional.empty();
    private Optional<ClusterLink> cluster = Optional.empty();
    private Optional<NodeServer> httpsApi = Optional.empty();
    private ClusterConfig inForce = ClusterConfig.DEFAULTS;

    private OptionalServers() {}

    /** What must be closed is added to {@code opened}. A failure leaves no cgroup, unless pods run there. */
    static OptionalServers open(Assembly.Parts parts, AgentOptions options, Resources opened) throws IOException {
        NodeConfig config = parts.reconciler().policy().config();
        OptionalServers servers = new OptionalServers();
        try {
            OptionalPort port = opened.add(new OptionalPort(() -> servers.routes(parts)));
            port.open(config.readOnlyPort());
            servers.readOnly = Optional.of(port);
            if (options.cluster().isEmpty()) {
                return servers;
            }
            Dependencies deps = parts.deps();
            LocalNode node = new AgentAsNode(parts, servers.routes(parts));
            ClusterLink link = opened.add(new ClusterLink(
                    options.cluster().get(), node, config.cluster(), options.stateDir(), deps.clock(), deps.events()));
            NodeServer api = new NodeServer(config.cluster(), node, link.api(), options.stateDir(), deps.clock());
            opened.add(api);
            servers.httpsApi = Optional.of(api);
            parts.reconciler().afterEachSync(link::touch);
            if (deps.runtimes().images().isPresent() && !deps.runtimes().allHostPods()) {
                deps.runtimes().images().get().connect();
            }
            servers.cluster = Optional.of(link);
            servers.inForce = config.cluster();
            return servers;
        } catch (IOException e) {
            if (parts.reconciler().queries().views(key -> true, false).stream()
                    .noneMatch(pod -> pod.state().hasInstances())) {
                parts.deps().subtree().release();
            }
            throw e;
        }
    }

    private Routes routes(Assembly.Parts parts) {
        if (meters.isEmpty()) {
            meters = Optional.of(new AgentMeters(parts));
        }
        return meters.orElseThrow().routes();
    }

    Optional<ClusterLink> cluster() {
        return cluster;
    }

    /** Returns the configuration with what is in force on the two ports and in the cluster. Blocks briefly. */
    NodeConfig reload(NodeConfig wanted, ReloadReport report) {
        if (readOnly.isEmpty()) {
            return wanted;
        }
        var address = readOnly.get().reload(wanted.readOnlyPort(), report);
        inForce = httpsApi.isPresent() ? reload(httpsApi.get(), wanted.cluster(), report) : wanted.cluster();
        return wanted.withPorts(address, inForce);
    }

    private ClusterConfig reload(NodeServer api, ClusterConfig wanted, ReloadReport report) {
        api.useWebhooks(wanted.webhooks());
        var certificate = report.attempt(
                "tlsCertFile, with tlsPrivateKeyFile,",
                inForce.servingCertificate(),
                wanted.servingCertificate(),
                () -> api.useCertificate(wanted.servingCertificate()));
        var authority = report.attempt(
                "authentication.x509.clientCAFile",
                inForce.clientAuthority(),
                wanted.clientAuthority(),
                () -> api.useClientAuthority(wanted.clientAuthority()));
        ClusterConfig listening = report.attempt(
                "port, with its address,", inForce, wanted, () -> api.listen(wanted.address(), wanted.port()));
        if (!wanted.providerId().equals(inForce.providerId())) {
            report.note("providerID", "the Node is deleted and registers again");
        }
        return new ClusterConfig(
                listening.address(),
                listening.port(),
                certificate,
                authority,
                wanted.webhooks(),
                report.untilRestart("rotateCertificates", inForce.rotatesCertificate(), wanted.rotatesCertificate()),
                wanted.allowsHostPods(),
                wanted.ignoredPodFields(),
                report.untilRestart("nodeLeaseDurationSeconds", inForce.lease(), wanted.lease()),
                wanted.statusReport(),
                inForce.providerId());
    }

    void passTook(Duration duration) {
        meters.ifPresent(it -> it.passTook(duration));
    }

    /** On any thread. */
    void heard(Event event) {
        meters.ifPresent(it -> it.heard(event));
        cluster.ifPresent(it -> it.heard(event));
    }
}
