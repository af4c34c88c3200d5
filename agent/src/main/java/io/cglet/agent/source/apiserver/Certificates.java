package io.cglet.agent.source.apiserver;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.base.StoredFiles;
import io.cglet.agent.model.api.IpAddresses;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.security.spec.PKCS8EncodedKeySpec;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;

/** Reads and stores certificates and keys. */
public final class Certificates {
    private Certificates() {}

    /** The blocks whose label matches this expression. */
    static String blocks(String pem, String label) {
        return Pattern.compile("-----BEGIN (" + label + ")-----[^-]*-----END \\1-----")
                .matcher(pem)
                .results()
                .map(MatchResult::group)
                .collect(Collectors.joining("\n", "", "\n"));
    }

    /** Passes over a key in the same text. */
    static List<X509Certificate> in(String pem) throws IOException {
        try {
            String only = blocks(pem, "CERTIFICATE");
            List<X509Certificate> found =
                    CertificateFactory.getInstance("X.509")
                            .generateCertificates(new ByteArrayInputStream(only.getBytes(UTF_8)))
                            .stream()
                            .map(X509Certificate.class::cast)
                            .toList();
            if (found.isEmpty()) {
                throw new IOException("it holds no certificate");
            }
            return found;
        } catch (CertificateException e) {
            throw new IOException("it holds a damaged certificate", e);
        }
    }

    public static List<X509Certificate> in(Path file) throws IOException {
        String pem = Files.readString(file);
        try {
            return in(pem);
        } catch (IOException e) {
            throw new IOException(file + ": " + e.getMessage(), e);
        }
    }

    /** From PKCS#8, PKCS#1 or SEC 1. Passes over certificates in the same text. */
    static PrivateKey privateKey(String pem) throws IOException {
        Matcher pkcs8 =
                Pattern.compile("-----BEGIN PRIVATE KEY-----([^-]*)-----END").matcher(pem);
        byte[] encoded = pkcs8.find()
                ? Base64.getMimeDecoder().decode(pkcs8.group(1))
                : EncoderLoader.encode(encoder -> encoder.toPkcs8(blocks(pem, "(?:RSA|EC) PRIVATE KEY")));
        for (String algorithm : List.of("EC", "RSA", "EdDSA")) {
            try {
                return KeyFactory.getInstance(algorithm).generatePrivate(new PKCS8EncodedKeySpec(encoded));
            } catch (GeneralSecurityException ofAnotherAlgorithm) {
                // The next one may fit.
            }
        }
        throw new IOException("it holds a damaged private key");
    }

    public static PrivateKey privateKey(Path file) throws IOException {
        String pem = Files.readString(file);
        try {
            return privateKey(pem);
        } catch (IOException | IllegalArgumentException e) {
            throw new IOException(file + ": " + e.getMessage(), e);
        }
    }

    /** The names and the IP addresses that it is for. */
    static Set<String> hostsOf(X509Certificate certificate) throws IOException {
        try {
            return Stream.ofNullable(certificate.getSubjectAlternativeNames())
                    .flatMap(Collection::stream)
                    .map(name -> canonicalHost(String.valueOf(name.get(1))))
                    .collect(Collectors.toSet());
        } catch (CertificateException e) {
            throw new IOException("the certificate is damaged", e);
        }
    }

    static String canonicalHost(String host) {
        return IpAddresses.parse(host).map(IpAddresses::format).orElse(host);
    }

    /** The time at which this share of its life is over. */
    public static Instant after(X509Certificate certificate, double share) {
        Instant from = certificate.getNotBefore().toInstant();
        return from.plusSeconds((long)
                (Duration.between(from, certificate.getNotAfter().toInstant()).toSeconds() * share));
    }

    /** For its owner alone, whole or not at all, and on the disk when this returns. */
    public static void store(Path file, String content) throws IOException {
        Path folder = Files.createDirectories(file.toAbsolutePath().resolveSibling(""));
        Path draft = Files.createTempFile(folder, ".", ".new");
        try {
            StoredFiles.flush(Files.writeString(draft, content));
            StoredFiles.flush(Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE));
        } finally {
            Files.deleteIfExists(draft);
        }
    }

    /** Trusts the certificates that these authorities have signed. */
    public static X509TrustManager trusting(Collection<? extends Certificate> authorities)
            throws IOException, GeneralSecurityException {
        KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
        store.load(null, null);
        for (Certificate authority : authorities) {
            store.setCertificateEntry("authority-" + store.size(), authority);
        }
        TrustManagerFactory factory = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        factory.init(store);
        return (X509TrustManager) factory.getTrustManagers()[0];
    }
}
