package io.cglet.agent.source.apiserver;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.FileStamps;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.source.JoinOptions;
import io.cglet.cgroupfs.time.Clock;
import io.fabric8.kubernetes.client.Config;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.cert.X509Certificate;
import java.util.Base64;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** The node's right to talk to the API server: from its kubeconfig, or a certificate that it asks for and renews. */
final class Credentials {
    private final JoinOptions membership;

    private final Path own;
    private final boolean rotates;
    private final Clock clock;
    private final SigningRequests requests;

    private Config config;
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

        this.config = choose();
        this.stamps = stampsOf(config);
        this.api = new ApiClient(config, events.measurements());
        this.requests = new SigningRequests(SigningRequests.Kind.CLIENT, api, nodeName, events);
    }

    ApiClient api() {
        return api;
    }

    /** The client certificate, if cglet is the one to renew it. */
    Optional<X509Certificate> rotated() throws IOException {
        return rotates ? certificateOf(config) : Optional.empty();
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
        return Files.notExists(membership.kubeconfig())
                || (!hasOwn() && Files.readString(membership.kubeconfig()).contains(own.toString()));
    }

    private Config choose() throws IOException {
        if (isBootstrapping()) {
            return ApiClient.read(membership.bootstrap().orElseThrow(), membership.release());
        }
        Config read = ApiClient.read(membership.kubeconfig(), membership.release());
        if (rotates
                && hasOwn()
                && certificateOf(read).filter(given -> isOlderThanOwn(given)).isPresent()) {
            read.setClientCertData(null);
            read.setClientKeyData(null);
            read.setClientCertFile(own.toString());
            read.setClientKeyFile(own.toString());
            read.setClientKeyAlgo("RSA");
        }
        return read;
    }

    private boolean isOlderThanOwn(X509Certificate given) {
        return Certificates.after(given, 0)
                .isBefore(Certificates.after(Io.get(() -> Certificates.in(own)).get(0), 0)
                        .plusSeconds(1));
    }

    private static Optional<X509Certificate> certificateOf(Config config) throws IOException {
        if (config.getClientCertData() != null) {
            return Optional.of(
                    Certificates.in(new String(Base64.getMimeDecoder().decode(config.getClientCertData()), UTF_8))
                            .get(0));
        }
        return config.getClientCertFile() == null
                ? Optional.empty()
                : Optional.of(
                        Certificates.in(Path.of(config.getClientCertFile())).get(0));
    }

    /** Takes the next step toward a new certificate if one is due, and says whether a request is waiting. */
    boolean keepValid() throws IOException {
        if (requests.isWaiting()) {
            boolean first = isBootstrapping();
            if (requests.collect(own)) {
                if (first) {
                    Certificates.store(membership.kubeconfig(), kubeconfig());
                }
                reconnect();
            }
        } else if (isBootstrapping()) {
            reconnect();
            requests.ask(Set.of());
        } else if (!stamps.equals(stampsOf(config))) {
            reconnect(); // another program has renewed the certificate
        } else if (rotates
                && certificateOf(config)
                        .filter(it -> requests.isRenewalDue(it, clock.now()))
                        .isPresent()) {
            requests.ask(Set.of());
        }
        return requests.isWaiting();
    }

    private void reconnect() throws IOException {
        Config next = choose();
        FileStamps read = stampsOf(next);
        api.use(next);
        config = next;
        stamps = read;
    }

    private FileStamps stampsOf(Config used) {
        return FileStamps.of(Stream.of(
                        membership.kubeconfig().toString(),
                        used.getClientCertFile(),
                        used.getClientKeyFile(),
                        used.getCaCertFile())
                .filter(Objects::nonNull)
                .map(Path::of)
                .toList());
    }

    private String kubeconfig() throws IOException {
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
        if (config.getCaCertData() != null) {
            cluster.put("certificate-authority-data", config.getCaCertData());
        } else if (config.getCaCertFile() != null) {
            cluster.put("certificate-authority-data", Files.readAllBytes(Path.of(config.getCaCertFile())));
        } else if (config.isTrustCerts()) {
            cluster.put("insecure-skip-tls-verify", true);
        }
        return file.toPrettyString() + "\n";
    }
}
