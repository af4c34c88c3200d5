package io.cglet.agent.server.kubelet;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Json;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.net.StalledClients;
import io.cglet.agent.model.config.ClusterConfig;
import io.cglet.agent.model.config.ConfigReader;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.status.PodJson;
import io.cglet.agent.source.apiserver.Api;
import io.cglet.agent.source.apiserver.Certificates;
import io.cglet.agent.source.apiserver.LocalNode;
import io.cglet.agent.source.apiserver.Pem;
import io.cglet.testing.Await;
import io.cglet.testing.ManualClock;
import io.netty.handler.ssl.JdkSslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocket;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The HTTPS API on loopback, with an API server that knows every token and allows everything. */
class NodeServerTest {
    private static final String TOKEN = "Authorization: Bearer t\r\n";

    private final Path folder;
    private final Path serving;
    private final Path authority;
    private final ManualClock clock = new ManualClock();
    private final AtomicInteger reviews = new AtomicInteger();
    private NodeServer server;
    private final Api api;
    private final LocalNode node;

    NodeServerTest(@TempDir Path folder) throws IOException {
        this.folder = folder;
        serving = certificate("serving");
        authority = Files.copy(certificate("alice"), folder.resolve("ca.pem"));
        JsonNode yes = Json.MAPPER.readTree(
                "{\"status\": {\"allowed\": true, \"authenticated\": true, \"user\": {\"username\": \"u\"}}}");
        api = proxy(Api.class, (self, method, arguments) -> {
            if (method.isDefault()) {
                return InvocationHandler.invokeDefault(self, method, arguments);
            }
            reviews.incrementAndGet();
            return CompletableFuture.completedFuture(yes);
        });
        node = proxy(
                LocalNode.class,
                (self, method, arguments) ->
                        method.getName().equals("identity") ? new PodJson.Node("n", "127.0.0.1", true) : yes);
        int port;
        try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            port = free.getLocalPort();
        }
        server = new NodeServer(
                config(
                        "{port: %d, tlsCertFile: %s, tlsPrivateKeyFile: %2$s, authentication: {x509: {clientCAFile: %s}}}"
                                .formatted(port, serving, authority)),
                node,
                api,
                new StateDir(folder),
                clock);
    }

    @AfterEach
    void close() {
        server.close();
    }

    private static <T> T proxy(Class<T> type, InvocationHandler handler) {
        return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
    }

    private static ClusterConfig config(String yaml) {
        return ConfigReader.read("config.yaml", yaml.getBytes(UTF_8))
                .config()
                .orElseThrow()
                .cluster();
    }

    /** With its key, and its own authority. */
    private Path certificate(String name) throws IOException {
        Duration day = Duration.ofDays(1);
        return Files.writeString(
                folder.resolve(name + ".pem"),
                Pem.selfSigned(
                        name,
                        "127.0.0.1",
                        Instant.now().minus(day),
                        Instant.now().plus(day)));
    }

    /** It trusts the serving certificate that is in the file now. */
    private SSLContext client(String name) throws IOException {
        SslContextBuilder tls =
                SslContextBuilder.forClient().sslProvider(SslProvider.JDK).trustManager(Certificates.in(serving));
        if (!name.isEmpty()) {
            Path own = folder.resolve(name + ".pem");
            tls.keyManager(Certificates.privateKey(own), Certificates.in(own));
        }
        return ((JdkSslContext) tls.build()).context();
    }

    private Socket send(SSLContext client, String headers) throws IOException {
        Socket socket = client.getSocketFactory()
                .createSocket("127.0.0.1", server.address().getPort());
        socket.setSoTimeout(60_000);
        socket.getOutputStream().write(("GET /configz HTTP/1.1\r\n" + headers + "\r\n").getBytes(UTF_8));
        return socket;
    }

    private static String statusOn(Socket socket) throws IOException {
        return new String(socket.getInputStream().readNBytes(12), UTF_8).substring(9);
    }

    private String status(SSLContext client, String headers) throws IOException {
        try (Socket socket = send(client, headers)) {
            return statusOn(socket);
        }
    }

    @Test
    void clientsThatStallInTheHandshakeMakeWayForANewOne() throws IOException {
        byte[] halfAHello = {22, 3, 1, 2, 0, 1};
        try (StalledClients stalled = new StalledClients(server.address(), 700, halfAHello)) {
            assertThat(status(client("alice"), "")).isEqualTo("200");
            Await.until(() -> assertThat(stalled.stillConnected()).isBetween(500, 512));
        }
    }

    @Test
    void aNewAuthorityEndsTheOldOnesConnectionsAndSessions() throws IOException {
        SSLContext alice = client("alice");
        try (Socket keptAlive = send(alice, "")) {
            assertThat(statusOn(keptAlive)).isEqualTo("200");
            Files.writeString(authority, Files.readString(certificate("bob")));
            server.useClientAuthority(Optional.of(authority));
            assertThat(keptAlive.getInputStream().readAllBytes()).isNotEmpty();
        }
        assertThatThrownBy(() -> status(alice, "")).isInstanceOf(IOException.class);
        assertThat(status(client("bob"), "")).isEqualTo("200");
        server.useClientAuthority(Optional.empty());
        assertThat(status(client("bob"), "")).isEqualTo("401");
    }

    @Test
    void aRenewedCertificateIsServedAndFilesThatAreWrongChangeNothing() throws IOException {
        certificate("serving");
        server.useCertificate(Optional.of(new ClusterConfig.KeyPairFiles(serving, serving)));
        assertThat(status(client("alice"), "")).isEqualTo("200");

        Path other = certificate("other");
        assertThatThrownBy(() -> server.useCertificate(Optional.of(new ClusterConfig.KeyPairFiles(other, serving))))
                .hasMessageContaining("is not the key of");
        Files.writeString(authority, "");
        assertThatThrownBy(() -> server.useClientAuthority(Optional.of(authority)))
                .hasMessageContaining("ca.pem");
        assertThat(status(client("alice"), "")).isEqualTo("200");
    }

    @Test
    void theWebhooksSettingsAreHonoured() throws IOException {
        server.useWebhooks(config("{authentication: {webhook: {cacheTTL: 5s}}, "
                        + "authorization: {webhook: {cacheAuthorizedTTL: 9s, cacheUnauthorizedTTL: 0s}}}")
                .webhooks());
        assertThat(status(client(""), TOKEN)).isEqualTo("200");
        assertThat(reviews).hasValue(2);
        clock.advance(Duration.ofSeconds(6));
        status(client(""), TOKEN);
        assertThat(reviews).hasValue(3);
        clock.advance(Duration.ofSeconds(4));
        status(client(""), TOKEN);
        assertThat(reviews).hasValue(4);

        server.useWebhooks(config("authentication: {webhook: {enabled: false}}").webhooks());
        assertThat(status(client(""), TOKEN)).isEqualTo("401");
        assertThat(status(client("alice"), "")).isEqualTo("200");
    }

    @Test
    void filesThatChangeAreReadAgainAndABadOneIsReportedOnce() throws IOException {
        List<Event> events = new ArrayList<>();
        Path issued = folder.resolve("issued.pem");
        TlsFiles files = new TlsFiles(
                server,
                config("{tlsCertFile: %s, tlsPrivateKeyFile: %1$s, authentication: {x509: {clientCAFile: %s}}}"
                        .formatted(serving, authority)),
                Optional.of(issued),
                new EventLog(clock, "n", events::add));
        files.refresh();

        Files.move(certificate("next"), serving, StandardCopyOption.ATOMIC_MOVE);
        Files.writeString(authority, Files.readString(certificate("bob")), StandardOpenOption.APPEND);
        files.refresh();
        assertThat(status(client("bob"), "")).isEqualTo("200");

        Files.writeString(authority, "");
        files.refresh();
        files.refresh();
        assertThat(status(client("bob"), "")).isEqualTo("200");
        assertThat(events).singleElement().asString().contains("client CA stays as it was");

        // The client trusts the new certificate alone, which the server can have only from the cluster's file.
        Files.copy(certificate("issued"), serving, StandardCopyOption.REPLACE_EXISTING);
        SSLContext trustsIssued = client("bob");
        certificate("serving");
        files.refresh();
        assertThat(status(trustsIssued, "")).isEqualTo("200");
    }

    private void restartWith(String fields) throws IOException {
        int port = server.address().getPort();
        server.close();
        server = new NodeServer(
                config("{port: %1$d, tlsCertFile: %2$s, tlsPrivateKeyFile: %2$s, %3$s}"
                        .formatted(port, serving, fields)),
                node,
                api,
                new StateDir(folder),
                clock);
    }

    private String suiteOverTls12() throws IOException {
        try (SSLSocket socket = (SSLSocket) client("")
                .getSocketFactory()
                .createSocket("127.0.0.1", server.address().getPort())) {
            socket.setEnabledProtocols(new String[] {"TLSv1.2"});
            return socket.getSession().getCipherSuite();
        }
    }

    @Test
    void keepsToTheVersionsAndSuitesOfTlsThatAreConfigured() throws IOException {
        restartWith("tlsCipherSuites: [TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305]");
        assertThat(suiteOverTls12()).isEqualTo("TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256");

        restartWith("tlsMinVersion: VersionTLS13");
        assertThat(suiteOverTls12()).isEqualTo("SSL_NULL_WITH_NULL_NULL");
    }

    @Test
    void withoutDebuggingHandlersNoCallerReachesAContainer() throws IOException {
        restartWith("enableDebuggingHandlers: false");
        for (String route : List.of("containerLogs/a/b/c", "exec/a/b/c", "attach/a/b/c", "portForward/a/b")) {
            try (Socket socket = client("")
                    .getSocketFactory()
                    .createSocket("127.0.0.1", server.address().getPort())) {
                socket.getOutputStream().write(("GET /" + route + " HTTP/1.1\r\n" + TOKEN + "\r\n").getBytes(UTF_8));
                assertThat(socket.getInputStream().readNBytes(12))
                        .asString(UTF_8)
                        .isEqualTo("HTTP/1.1 405");
            }
        }
    }
}
