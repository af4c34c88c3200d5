package io.cglet.agent.source.apiserver;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.FileStamps;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.source.JoinOptions;
import io.cglet.cgroupfs.time.Clock;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.cert.X509Certificate;
import java.util.Optional;
import java.util.Set;

/** The node's right to talk to the API server: from its kubeconfig, or a certificate that it asks for and renews. */
final class Credentials {
    private final JoinOptions membership;

    private final Path own;
    private final boolean rotates;
    private final Clock clock;
    private final SigningRequests requests;

    /** Whether the kubeconfig has been found to be of no use, as one that a kubelet left may be. */
    private boolean replacesKubeconfig;

    private Kubeconfig config;
    private FileStamps stamps;
    private final ApiClient api;

    /** Reads files, and asks nobody. */
    Credentials(
            JoinOptions membership, String nodeName, StateDir stateDir, boolean rotates, Clock clock, EventLog events)
            throws IOException {
        this.membership = membership;

        this.own = stateDir.certificates().resolve("client.pem");
        this.rotates = rotates || membership.bootstrap().isPresent();
        this.clock = clock;

        this.replacesKubeconfig = canBootstrap() && !isUsable();
        this.config = choose();
        this.stamps = FileStamps.of(config.files());
        this.api = new ApiClient(config, membership.release(), clock, events.measurements());
        this.requests = new SigningRequests(SigningRequests.Kind.CLIENT, api, nodeName, events);
    }

    ApiClient api() {
        return api;
    }

    /** The client certificate, if cglet is the one to renew it. */
    Optional<X509Certificate> rotated() {
        return rotates ? config.certificate() : Optional.empty();
    }

    private boolean hasOwn() throws IOException {
        return Files.exists(own)
                && clock.now()
                        .wall()
                        .isBefore(Certificates.after(Certificates.in(own).get(0), 1));
    }

    /** Whether the client has only the right to ask for a certificate. */
    boolean isBootstrapping() throws IOException {
        if (membership.bootstrap().isEmpty()) {
            return false;
        }
        // The kubeconfig that bootstrapping writes names the node's own certificate.
        return replacesKubeconfig
                || Files.notExists(membership.kubeconfig())
                || (!hasOwn() && Files.readString(membership.kubeconfig()).contains(own.toString()));
    }

    /** kubeadm deletes that file once the node has joined, and leaves the flag. */
    private boolean canBootstrap() {
        return membership.bootstrap().filter(Files::exists).isPresent();
    }

    private boolean isUsable() {
        try {
            return !hasExpired(choose());
        } catch (IOException e) {
            return false;
        }
    }

    private boolean hasExpired(Kubeconfig used) {
        return used.certificate()
                .filter(it -> !clock.now().wall().isBefore(Certificates.after(it, 1)))
                .isPresent();
    }

    private Kubeconfig choose() throws IOException {
        if (isBootstrapping()) {
            return KubeconfigReader.read(membership.bootstrap().orElseThrow());
        }
        Kubeconfig read = KubeconfigReader.read(membership.kubeconfig());
        return rotates
                        && hasOwn()
                        && read.certificate().filter(this::isOlderThanOwn).isPresent()
                ? read.withKeyIn(own)
                : read;
    }

    private boolean isOlderThanOwn(X509Certificate given) {
        return Certificates.after(given, 0)
                .isBefore(Certificates.after(Io.get(() -> Certificates.in(own)).get(0), 0)
                        .plusSeconds(1));
    }

    /** Takes the next step toward a new certificate if one is due, and says whether a request is waiting. */
    boolean keepValid() throws IOException {
        if (requests.isWaiting()) {
            boolean first = isBootstrapping();
            if (requests.collect(own)) {
                if (first) {
                    Certificates.store(membership.kubeconfig(), kubeconfig());
                    replacesKubeconfig = false;
                }
                reconnect();
            }
        } else if (isBootstrapping()) {
            reconnect();
            requests.ask(Set.of());
        } else if (!stamps.equals(FileStamps.of(config.files()))) {
            reconnect(); // another program has renewed the certificate
        } else if (canBootstrap() && hasExpired(config)) {
            replacesKubeconfig = true;
        } else if (rotates
                && config.certificate()
                        .filter(it -> requests.isRenewalDue(it, clock.now()))
                        .isPresent()) {
            requests.ask(Set.of());
        }
        return requests.isWaiting();
    }

    private void reconnect() throws IOException {
        Kubeconfig next = choose();
        FileStamps read = FileStamps.of(next.files());
        api.use(next);
        config = next;
        stamps = read;
    }

    private String kubeconfig() {
        ObjectNode file = Api.object("v1", "Config").put("current-context", "node");
        file.putArray("contexts")
                .addObject()
                .put("name", "node")
                .putObject("context")
                .put("cluster", "cluster")
                .put("user", "node");
        file.putArray("users")
                .addObject()
                .put("name", "node")
                .putObject("user")
                .put("client-certificate", own.toString())
                .put("client-key", own.toString());
        ObjectNode cluster = file.putArray("clusters")
                .addObject()
                .put("name", "cluster")
                .putObject("cluster")
                .put("server", api.server());
        Kubeconfig.Cluster used = config.cluster();
        used.authority().ifPresent(pem -> cluster.put("certificate-authority-data", pem.getBytes(UTF_8)));
        used.serverName().ifPresent(name -> cluster.put("tls-server-name", name));
        used.proxy().ifPresent(url -> cluster.put("proxy-url", url.toString()));
        if (used.insecure()) {
            cluster.put("insecure-skip-tls-verify", true);
        }
        return file.toPrettyString() + "\n";
    }
}
