package io.cglet.agent.app.observe;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import io.cglet.agent.model.config.Observing;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.util.Base64;
import java.util.Map;
import java.util.Optional;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Against a server on loopback that, like a kubelet's secure port, has its own certificate and wants a token. */
class KubeletApiTest {
    private static final String PASSWORD = "throwaway";

    @TempDir
    static Path folder;

    private static HttpsServer server;
    private static Path ca;

    @BeforeAll
    static void serve() throws Exception {
        Path keys = folder.resolve("keys.p12");
        Process keytool = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "keytool")
                                .toString(),
                        "-genkeypair",
                        "-keyalg",
                        "EC",
                        "-alias",
                        "k",
                        "-dname",
                        "CN=kubelet",
                        "-ext",
                        "san=ip:127.0.0.1",
                        "-storepass",
                        PASSWORD,
                        "-keystore",
                        keys.toString())
                .start();
        assertThat(keytool.waitFor()).isZero();
        KeyStore store = KeyStore.getInstance(keys.toFile(), PASSWORD.toCharArray());
        String encoded =
                Base64.getMimeEncoder().encodeToString(store.getCertificate("k").getEncoded());
        ca = Files.writeString(
                folder.resolve("ca.pem"), "-----BEGIN CERTIFICATE-----\n" + encoded + "\n-----END CERTIFICATE-----\n");
        KeyManagerFactory own = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
        own.init(store, PASSWORD.toCharArray());
        SSLContext tls = SSLContext.getInstance("TLS");
        tls.init(own.getKeyManagers(), null, null);

        server = HttpsServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        server.setHttpsConfigurator(new HttpsConfigurator(tls));
        server.createContext("/pods", exchange -> {
            try (exchange) {
                byte[] body = """
                        {"kind": "PodList", "items": [
                          {"metadata": {"name": "web", "uid": "u1"}, "spec": {"containers": [{"name": "app"}]}},
                          {"metadata": {"name": "odd", "uid": "u2"}, "spec": {"restartPolicy": "Sometimes"}}, 7]}
                        """.getBytes(UTF_8);
                boolean known =
                        "Bearer sesame".equals(exchange.getRequestHeaders().getFirst("Authorization"));
                exchange.sendResponseHeaders(known ? 200 : 401, body.length);
                exchange.getResponseBody().write(body);
            }
        });
        server.start();
    }

    @AfterAll
    static void stop() {
        server.stop(0);
    }

    private static Map<String, KubeletApi.Reported> ask(String token, Optional<Path> caFile) throws IOException {
        return KubeletApi.pods(new Observing.Kubelet(
                URI.create("https://127.0.0.1:" + server.getAddress().getPort()),
                Optional.of(Files.writeString(folder.resolve("token"), token)),
                caFile));
    }

    @Test
    void listsThePodsThatItCanRepresent() throws IOException {
        assertThat(ask("sesame\n", Optional.of(ca))).containsOnlyKeys("u1");
    }

    @Test
    void anUnknownCertificateIsRefused() {
        assertThatThrownBy(() -> ask("sesame", Optional.empty())).isInstanceOf(SSLException.class);
    }

    @Test
    void badFilesAreNamedAndNeverQuoted() {
        assertThatThrownBy(() -> ask("wrong", Optional.of(ca)))
                .hasMessageContaining("401")
                .hasMessageContaining("tokenFile");
        assertThatThrownBy(() -> ask("two\nlines", Optional.of(ca)))
                .hasMessageEndingWith("token must hold one token and nothing else");
        assertThatThrownBy(() -> ask("sesame", Optional.of(folder.resolve("token"))))
                .hasMessageEndingWith("does not hold certificates in PEM");
    }
}
