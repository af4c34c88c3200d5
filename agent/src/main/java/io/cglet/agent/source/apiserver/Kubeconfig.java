package io.cglet.agent.source.apiserver;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.PrivateKey;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The cluster and the user of a kubeconfig's current context, with the files that they name read.
 *
 * @param files the kubeconfig, and those that it names but the token's, which is read for each request
 */
record Kubeconfig(Cluster cluster, User user, List<Path> files) {
    /**
     * Where the API server is, and how it is recognised.
     *
     * @param authority in PEM; without one, those of the JDK are trusted
     * @param serverName what the server's certificate is for, if not its address
     */
    record Cluster(
            URI server,
            Optional<String> authority,
            boolean insecure,
            Optional<String> serverName,
            Optional<URI> proxy) {}

    /** The header is a fixed value for {@code Authorization}. */
    record User(Optional<ClientKey> key, Optional<String> header, Optional<Path> tokenFile, Optional<ExecPlugin> exec) {
        @Override
        public String toString() {
            return "User";
        }
    }

    record ClientKey(List<X509Certificate> chain, PrivateKey key) {
        static ClientKey of(String certificatePem, String keyPem) throws IOException {
            return new ClientKey(Certificates.in(certificatePem), Certificates.privateKey(keyPem));
        }
    }

    /** With the certificate and the key in this file. */
    Kubeconfig withKeyIn(Path file) throws IOException {
        String both = Files.readString(file);
        return new Kubeconfig(
                cluster,
                new User(Optional.of(ClientKey.of(both, both)), user.header, user.tokenFile, user.exec),
                Stream.concat(files.stream(), Stream.of(file)).toList());
    }

    Optional<X509Certificate> certificate() {
        return user.key.map(it -> it.chain.get(0));
    }
}
