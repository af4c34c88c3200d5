package io.cglet.agent.server.kubelet;

import io.cglet.agent.model.config.ClusterConfig;
import io.cglet.agent.model.config.NodeRestrictions;
import io.cglet.agent.report.status.PodJson;
import io.cglet.agent.source.apiserver.Certificates;
import io.cglet.agent.source.apiserver.Pem;
import io.netty.handler.ssl.ClientAuth;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import io.netty.handler.ssl.SupportedCipherSuiteFilter;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.PrivateKey;
import java.security.Signature;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import javax.net.ssl.X509TrustManager;

/**
 * The HTTPS API's certificate and the authorities of its callers, as they were when their files were read.
 *
 * @param authorities empty if no certificate is trusted
 */
record ServerTls(Keys keys, List<X509Certificate> authorities) {
    private static final Duration SELF_SIGNED_LASTS = Duration.ofDays(3650);
    /** As in Go, these cannot be configured. */
    private static final List<String> TLS_13_SUITES =
            List.of("TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256");

    private static final Map<String, String> SIGNATURES =
            Map.of("RSA", "SHA256withRSA", "EC", "SHA256withECDSA", "ECDSA", "SHA256withECDSA");

    /** A server's certificates, its own first, and a way to use them that needs no file. */
    record Keys(List<X509Certificate> chain, Supplier<SslContextBuilder> builder) {
        static Keys read(ClusterConfig.KeyPairFiles files) throws IOException {
            PrivateKey key = Certificates.privateKey(files.key());
            List<X509Certificate> chain = Certificates.in(files.certificate());
            if (!match(key, chain.get(0))) {
                throw new IOException(files.key() + " is not the key of " + files.certificate());
            }
            return new Keys(chain, () -> SslContextBuilder.forServer(key, chain));
        }

        /** Made once and kept in the file. */
        static Keys selfSigned(Path file, PodJson.Node node, Instant now) throws IOException {
            if (Files.notExists(file)) {
                Certificates.store(
                        file,
                        Pem.selfSigned(
                                node.name(),
                                node.address(),
                                now.minus(Duration.ofDays(1)),
                                now.plus(SELF_SIGNED_LASTS)));
            }
            byte[] pem = Files.readAllBytes(file);
            return new Keys(
                    Certificates.in(file),
                    () -> SslContextBuilder.forServer(new ByteArrayInputStream(pem), new ByteArrayInputStream(pem)));
        }

        /** Between the renewal of one file and that of the other they do not, and every handshake would fail. */
        private static boolean match(PrivateKey key, X509Certificate certificate) {
            try {
                Signature signature =
                        Signature.getInstance(SIGNATURES.getOrDefault(key.getAlgorithm(), key.getAlgorithm()));
                signature.initSign(key);
                byte[] signed = signature.sign();
                signature.initVerify(certificate.getPublicKey());
                return signature.verify(signed);
            } catch (GeneralSecurityException e) {
                return false;
            }
        }
    }

    boolean isSameAs(ServerTls other) {
        return keys.chain.equals(other.keys.chain) && authorities.equals(other.authorities);
    }

    SslContext context(NodeRestrictions restrictions) throws IOException {
        SslContextBuilder tls = keys.builder.get().sslProvider(SslProvider.JDK);
        tls.protocols(restrictions.onlyTls13() ? List.of("TLSv1.3") : List.of("TLSv1.3", "TLSv1.2"));
        if (!restrictions.cipherSuites().isEmpty()) {
            tls.ciphers(
                    Stream.concat(TLS_13_SUITES.stream(), restrictions.cipherSuites().stream())
                            .distinct()
                            .toList(),
                    SupportedCipherSuiteFilter.INSTANCE);
        }
        trust().ifPresent(trust -> tls.clientAuth(ClientAuth.OPTIONAL).trustManager(trust));
        return tls.build();
    }

    Optional<X509TrustManager> trust() throws IOException {
        try {
            return authorities.isEmpty() ? Optional.empty() : Optional.of(Certificates.trusting(authorities));
        } catch (GeneralSecurityException e) {
            throw new IOException(e.getMessage(), e);
        }
    }
}
