package io.cglet.agent.source.apiserver;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.source.JoinOptions;
import io.cglet.cgroupfs.time.Clock;
import io.fabric8.kubernetes.client.Config;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyPair;
import java.security.cert.X509Certificate;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;

/** The node's right to talk to the API server: from its kubeconfig, or a certificate that it asks for and renews. */
final class Credentials {
    private static final String REQUESTS = "/apis/certificates.k8s.io/v1/certificatesigningrequests";

    private record Asked(String name, KeyPair key) {}

    private final JoinOptions membership;
    private final String nodeName;
    private final Path own;
    private final boolean rotates;
    private final Clock clock;
    private final EventLog events;

    /** As with a kubelet, and so that nodes which joined together do not renew together. */
    private final double renewalShare = 0.7 + 0.2 * ThreadLocalRandom.current().nextDouble();

    private Optional<Asked> asked = Optional.empty();
    private Config config;
    private final ApiClient api;

    /** Reads files, and asks nobody. */
    Credentials(
            JoinOptions membership, String nodeName, StateDir stateDir, boolean rotates, Clock clock, EventLog events)
            throws IOException {
        this.membership = membership;
        this.nodeName = nodeName;
        this.own = stateDir.certificates().resolve("client.pem");
        this.rotates = rotates || membership.bootstrap().isPresent();
        this.clock = clock;
        this.events = events;
        this.config = choose();
        this.api = new ApiClient(config, events.measurements());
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
        if (asked.isPresent()) {
            collect(asked.get());
        } else if (isBootstrapping()) {
            config = choose();
            api.use(config);
            ask();
        } else if (rotates
                && certificateOf(config)
                        .filter(it -> !clock.now().wall().isBefore(Certificates.after(it, renewalShare)))
                        .isPresent()) {
            ask();
        }
        return asked.isPresent();
    }

    private void ask() throws IOException {
        KeyPair key = Pem.newKey("RSA");
        ObjectNode request = Api.object("certificates.k8s.io/v1", "CertificateSigningRequest");
        request.putObject("metadata").put("generateName", "csr-");
        request.putObject("spec")
                .put("request", Pem.nodeRequest(key, nodeName).getBytes(UTF_8))
                .put("signerName", "kubernetes.io/kube-apiserver-client-kubelet")
                .putArray("usages")
                .add("digital signature")
                .add("key encipherment")
                .add("client auth");
        String name = api.write("POST", REQUESTS, request).at("/metadata/name").asText();
        asked = Optional.of(new Asked(name, key));
        events.normal(
                events.node(),
                "CertificateRequested",
                "Requested a client certificate; if the cluster does not approve it automatically, run: kubectl certificate approve "
                        + name);
    }

    private void collect(Asked request) throws IOException {
        JsonNode status;
        try {
            status = api.get(REQUESTS + "/" + Api.escape(request.name())).path("status");
        } catch (ApiFailure e) {
            // One that has been deleted, or that the old certificate has expired on, is asked for anew.
            asked = asked.filter(any -> e.isTransient() && e.code() != 401);
            throw e;
        }
        if (status.path("conditions").findValuesAsText("type").stream()
                .anyMatch(List.of("Denied", "Failed")::contains)) {
            throw new IOException("the request " + request.name()
                    + " was denied; to make cglet send a new one, run: kubectl delete csr " + request.name());
        }
        if (status.hasNonNull("certificate")) {
            boolean first = isBootstrapping();
            Certificates.store(
                    own, new String(status.path("certificate").binaryValue(), UTF_8) + Pem.text(request.key()));
            if (first) {
                Certificates.store(membership.kubeconfig(), kubeconfig());
            }
            asked = Optional.empty();
            config = choose();
            api.use(config);
            events.normal(
                    events.node(),
                    "CertificateIssued",
                    "The node's certificate lasts until "
                            + Certificates.after(Certificates.in(own).get(0), 1));
        }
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
