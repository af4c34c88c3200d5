package io.cglet.agent.app;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.model.config.ClusterConfig;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.pods.Dependencies;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.metrics.Routes;
import io.cglet.agent.server.kubelet.NodeServer;
import io.cglet.agent.server.kubelet.TlsFiles;
import io.cglet.agent.source.apiserver.ClusterClaims;
import io.cglet.agent.source.apiserver.ClusterLink;
import io.cglet.agent.source.apiserver.LocalNode;
import io.cglet.agent.source.apiserver.ServingCertificate;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** What an agent has besides its control socket, if it is asked to: metrics, the read-only port, and a cluster. */
final class OptionalServers {
    static final OptionalServers NONE = new OptionalServers();

    private volatile Optional<AgentMeters> meters = Optional.empty();
    private Optional<OptionalPort> readOnly = Optional.empty();
    private Optional<OptionalPort> healthz = Optional.empty();
    private Optional<TlsFiles> tlsFiles = Optional.empty();
    private Optional<ClusterLink> cluster = Optional.empty();
    private Optional<NodeServer> httpsApi = Optional.empty();
    private ClusterConfig inForce = ClusterConfig.DEFAULTS;

    private OptionalServers() {}

    /** What must be closed is added to {@code opened}. A failure leaves no cgroup, unless pods run there. */
    static OptionalServers open(AgentParts parts, AgentOptions options, Resources opened) throws IOException {
        NodeConfig config = parts.reconciler().policy().config();
        OptionalServers servers = new OptionalServers();
        try {
            OptionalPort port = opened.add(new OptionalPort(() -> servers.routes(parts)));
            port.open(config.readOnlyPort());
            servers.readOnly = Optional.of(port);
            servers.openHealthz(parts, opened);
            if (options.cluster().isEmpty()) {
                return servers;
            }
            List<String> unsupported = config.cluster().restrictions().unsupported();
            if (!unsupported.isEmpty()) {
                throw Refusal.ofBadInput(
                        String.join("; ", unsupported) + "; remove that from the configuration to join");
            }
            Dependencies deps = parts.deps();
            LocalNode node = new AgentAsNode(parts, servers.routes(parts));
            ClusterLink link = opened.add(new ClusterLink(
                    options.cluster().get(), node, config.cluster(), options.stateDir(), deps.clock(), deps.events()));
            parts.plugins().join(new ClusterClaims(link.api(), parts.identity().name()));
            NodeServer api = new NodeServer(config.cluster(), node, link.api(), options.stateDir(), deps.clock());
            opened.add(api);
            servers.httpsApi = Optional.of(api);
            TlsFiles tls = new TlsFiles(
                    api,
                    config.cluster(),
                    Optional.of(ServingCertificate.fileIn(options.stateDir()))
                            .filter(any -> config.cluster().requestsServingCertificate()),
                    deps.events());
            tls.refresh();
            link.onCertificateCheck(tls::refresh);
            parts.volumes().csi().ifPresent(csi -> csi.join(link.storage()));
            servers.tlsFiles = Optional.of(tls);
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

    /** As with the kubelet, the pods are run even if this port cannot be had. */
    private void openHealthz(AgentParts parts, Resources opened) {
        OptionalPort port = opened.add(OptionalPort.forHealth(() -> routes(parts)));
        healthz = Optional.of(port);
        try {
            port.open(parts.reconciler().policy().config().network().healthzPort());
        } catch (Refusal e) {
            EventLog events = parts.deps().events();
            events.warning(events.node(), "ConfigWarning", Failures.describe(e));
        }
    }

    private Routes routes(AgentParts parts) {
        if (meters.isEmpty()) {
            meters = Optional.of(new AgentMeters(parts));
        }
        return meters.orElseThrow().routes();
    }

    Optional<ClusterLink> cluster() {
        return cluster;
    }

    /** Returns the configuration with what is in force on the ports and in the cluster. Blocks briefly. */
    NodeConfig reload(NodeConfig wanted, ReloadReport report) {
        if (readOnly.isEmpty()) {
            return wanted;
        }
        var address = readOnly.get().reload(wanted.readOnlyPort(), report);
        inForce = httpsApi.isPresent() ? reload(httpsApi.get(), wanted.cluster(), report) : wanted.cluster();
        return wanted.withPorts(
                address, healthz.orElseThrow().reload(wanted.network().healthzPort(), report), inForce);
    }

    private ClusterConfig reload(NodeServer api, ClusterConfig wanted, ReloadReport report) {
        api.useWebhooks(wanted.webhooks());
        var certificate = report.attempt(
                "tlsCertFile, with tlsPrivateKeyFile,",
                inForce.servingCertificate(),
                wanted.servingCertificate(),
                () -> tlsFiles.orElseThrow().useCertificate(wanted.servingCertificate()));
        var authority = report.attempt(
                "authentication.x509.clientCAFile",
                inForce.clientAuthority(),
                wanted.clientAuthority(),
                () -> tlsFiles.orElseThrow().useClientAuthority(wanted.clientAuthority()));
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
                wanted.mostReportedImages(),
                inForce.providerId(),
                report.untilRestart(
                        "serverTLSBootstrap",
                        inForce.requestsServingCertificate(),
                        wanted.requestsServingCertificate()),
                report.untilRestart(
                        "cglet.cloudProvider", inForce.externalCloudProvider(), wanted.externalCloudProvider()),
                report.untilRestart(
                        "the fields that restrict a Node, such as enableDebuggingHandlers and tlsMinVersion,",
                        inForce.restrictions(),
                        wanted.restrictions()));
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
