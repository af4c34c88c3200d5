package io.cglet.agent.source.apiserver;

import io.cglet.agent.base.StateDir;
import io.cglet.cgroupfs.time.Clock;
import java.io.IOException;
import java.nio.file.Path;
import java.security.cert.X509Certificate;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** {@code serverTLSBootstrap}: keeps a certificate from the cluster, for all of the Node's addresses, in a file. Blocks. */
public final class ServingCertificate {
    private final SigningRequests requests;
    private final Reflector node;
    private final Path file;
    private final Clock clock;
    /** Not read back from the certificate each time, since a signer may add to them or leave some out. */
    private Set<String> askedFor = Set.of();

    private Optional<X509Certificate> current = Optional.empty();

    /** Unlike {@link #current}, it stays while the next one is asked for. */
    private Optional<X509Certificate> served = Optional.empty();

    ServingCertificate(SigningRequests requests, Reflector node, StateDir stateDir, Clock clock) {
        this.requests = requests;
        this.node = node;
        this.file = fileIn(stateDir);
        this.clock = clock;
        try {
            current = Optional.of(Certificates.in(file).get(0));
            served = current;
            askedFor = Certificates.hostsOf(current.get());
        } catch (IOException missingOrDamaged) {
            current = Optional.empty();
        }
    }

    /** It has the key too, and is missing until the first request has been approved. */
    public static Path fileIn(StateDir stateDir) {
        return stateDir.certificates().resolve("serving-issued.pem");
    }

    /** Takes the next step toward a new certificate if one is due, and says whether there is a new one. */
    boolean keepValid() throws IOException {
        // Approvers compare the request with the Node, where a cloud controller may have put other addresses.
        Set<String> hosts = node.objects().values().stream()
                .flatMap(it -> it.at("/status/addresses").findValuesAsText("address").stream())
                .map(Certificates::canonicalHost)
                .collect(Collectors.toSet());
        if (hosts.isEmpty()) {
            return false;
        }
        if (!hosts.equals(askedFor)
                || (!requests.isWaiting()
                        && current.filter(it -> !requests.isRenewalDue(it, clock.now()))
                                .isEmpty())) {
            requests.ask(hosts);
            askedFor = hosts;
            current = Optional.empty();
        } else if (requests.isWaiting() && requests.collect(file)) {
            current = Optional.of(Certificates.in(file).get(0));
            served = current;
            return true;
        }
        return false;
    }

    Optional<X509Certificate> served() {
        return served;
    }
}
