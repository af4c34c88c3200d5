package io.cglet.agent.app.observe;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Json;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.config.Observing;
import io.cglet.agent.model.document.Documents;
import io.cglet.agent.source.apiserver.Certificates;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.cert.CertificateFactory;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManager;

/** Asks a kubelet for its pods. It blocks. */
final class KubeletApi {
    private static final int TIMEOUT_MILLIS = 10_000;
    private static final int MOST_BYTES = 32 << 20;

    /** A pod's spec, and apart from it the status, which changes much more often. */
    record Reported(Pod pod, JsonNode status) {}

    private KubeletApi() {}

    /** By UID. A pod that cglet cannot represent is left out, and is then known only by its cgroups. */
    static Map<String, Reported> pods(Observing.Kubelet kubelet) throws IOException {
        JsonNode list = get(kubelet);
        if (!list.path("kind").asText().equals("PodList")) {
            throw new IOException("the answer is not a PodList");
        }
        Map<String, Reported> pods = new HashMap<>();
        for (JsonNode item : list.path("items")) {
            if (item instanceof ObjectNode object && item.path("metadata") instanceof ObjectNode metadata) {
                JsonNode status = object.path("status");
                object.remove("status");
                metadata.remove(List.of("managedFields", "resourceVersion"));
                parse(object).ifPresent(pod -> pods.put(metadata.path("uid").asText(), new Reported(pod, status)));
            }
        }
        return Map.copyOf(pods);
    }

    private static Optional<Pod> parse(ObjectNode object) {
        try {
            return Optional.of(Pod.of(object));
        } catch (IllegalArgumentException | UnsupportedOperationException beyondCglet) {
            return Optional.empty();
        }
    }

    private static JsonNode get(Observing.Kubelet kubelet) throws IOException {
        HttpURLConnection connection =
                (HttpURLConnection) kubelet.url().resolve("/pods").toURL().openConnection(Proxy.NO_PROXY);
        try {
            connection.setConnectTimeout(TIMEOUT_MILLIS);
            connection.setReadTimeout(TIMEOUT_MILLIS);
            // A redirect could take the token elsewhere.
            connection.setInstanceFollowRedirects(false);
            if (connection instanceof HttpsURLConnection tls && kubelet.caFile().isPresent()) {
                tls.setSSLSocketFactory(trusting(kubelet.caFile().get()));
            }
            if (kubelet.tokenFile().isPresent()) {
                connection.setRequestProperty(
                        "Authorization", "Bearer " + token(kubelet.tokenFile().get()));
            }
            int code = connection.getResponseCode();
            if (code != HttpURLConnection.HTTP_OK) {
                boolean refused =
                        code == HttpURLConnection.HTTP_UNAUTHORIZED || code == HttpURLConnection.HTTP_FORBIDDEN;
                throw new IOException("status " + code
                        + (refused
                                ? "; cglet.kubelet.tokenFile must hold a token that may get nodes/pods or nodes/proxy"
                                : ""));
            }
            try (InputStream body = connection.getInputStream()) {
                return Json.MAPPER.readTree(body.readNBytes(MOST_BYTES));
            } catch (JacksonException e) {
                // The parser's message quotes the text, which may hold a pod's passwords.
                throw new IOException("the answer is not JSON, or is longer than " + (MOST_BYTES >> 20) + " MiB", e);
            }
        } finally {
            connection.disconnect();
        }
    }

    private static String token(Path file) throws IOException {
        String token = new String(Documents.load(file), UTF_8).strip();
        if (!token.matches("\\p{Graph}+")) {
            throw new IOException(file + " must hold one token and nothing else");
        }
        return token;
    }

    private static SSLSocketFactory trusting(Path file) throws IOException {
        try (InputStream pem = new ByteArrayInputStream(Documents.load(file))) {
            var authorities = CertificateFactory.getInstance("X.509").generateCertificates(pem);
            if (authorities.isEmpty()) {
                throw new IOException(file + " holds no certificate");
            }
            SSLContext tls = SSLContext.getInstance("TLS");
            tls.init(null, new TrustManager[] {Certificates.trusting(authorities)}, null);
            return tls.getSocketFactory();
        } catch (GeneralSecurityException e) {
            throw new IOException(file + " does not hold certificates in PEM", e);
        }
    }
}
