package io.cglet.agent.source.apiserver;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.report.events.EventLog;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.nio.file.Path;
import java.security.KeyPair;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;

/** Gets certificates of one kind through CertificateSigningRequests, one at a time. Blocks. */
final class SigningRequests {
    private static final String PATH = "/apis/certificates.k8s.io/v1/certificatesigningrequests";

    /** The two that a node may ask for. */
    enum Kind {
        CLIENT("client", "kube-apiserver-client-kubelet", List.of("digital signature", "client auth")),
        SERVING("serving", "kubelet-serving", List.of("digital signature", "server auth"));

        private final String word;
        private final String signer;

        @SuppressWarnings("ImmutableEnumChecker") // List.of is
        private final List<String> usages;

        Kind(String word, String signer, List<String> usages) {
            this.word = word;
            this.signer = signer;
            this.usages = usages;
        }
    }

    private record Asked(String name, KeyPair key) {}

    private final Kind kind;
    private final Api api;
    private final String nodeName;
    private final EventLog events;
    /** As with a kubelet, and so that nodes which joined together do not renew together. */
    private final double renewalShare = 0.7 + 0.2 * ThreadLocalRandom.current().nextDouble();

    private Optional<Asked> asked = Optional.empty();

    SigningRequests(Kind kind, Api api, String nodeName, EventLog events) {
        this.kind = kind;
        this.api = api;
        this.nodeName = nodeName;
        this.events = events;
    }

    boolean isWaiting() {
        return asked.isPresent();
    }

    boolean isRenewalDue(X509Certificate certificate, Moment now) {
        return !now.wall().isBefore(Certificates.after(certificate, renewalShare));
    }

    /** Takes the place of a request that is waiting. The hosts are the names and addresses that a server has. */
    void ask(Set<String> hosts) throws IOException {
        KeyPair key = Pem.newKey();
        ObjectNode request = Api.object("certificates.k8s.io/v1", "CertificateSigningRequest");
        request.putObject("metadata").put("generateName", "csr-");
        ObjectNode spec = request.putObject("spec")
                .put("request", Pem.nodeRequest(key, nodeName, hosts).getBytes(UTF_8))
                .put("signerName", "kubernetes.io/" + kind.signer);
        kind.usages.forEach(spec.putArray("usages")::add);
        String name = api.write("POST", PATH, request).at("/metadata/name").asText();
        asked = Optional.of(new Asked(name, key));
        events.normal(
                events.node(),
                "CertificateRequested",
                "Requested a " + kind.word
                        + " certificate; if the cluster does not approve it automatically, run: kubectl certificate approve "
                        + name);
    }

    /** Stores the certificate and its key in the file, and says so, if the request that is waiting has been signed. */
    boolean collect(Path file) throws IOException {
        Asked request = asked.orElseThrow();
        JsonNode status;
        try {
            status = api.get(PATH + "/" + Api.escape(request.name())).path("status");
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
        if (!status.hasNonNull("certificate")) {
            return false;
        }
        String issued = new String(status.path("certificate").binaryValue(), UTF_8);
        Instant end = Certificates.after(Certificates.in(issued).get(0), 1);
        Certificates.store(file, issued + Pem.text(request.key()));
        asked = Optional.empty();
        events.normal(
                events.node(), "CertificateIssued", "The node's " + kind.word + " certificate lasts until " + end);
        return true;
    }
}
