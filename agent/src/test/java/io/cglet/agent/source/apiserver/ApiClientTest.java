package io.cglet.agent.source.apiserver;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsExchange;
import com.sun.net.httpserver.HttpsParameters;
import com.sun.net.httpserver.HttpsServer;
import io.cglet.agent.base.Futures;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.base.Threads;
import io.cglet.agent.report.measure.Measurements;
import io.cglet.testing.ManualClock;
import io.netty.handler.ssl.JdkSslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.PrivateKey;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import javax.net.ssl.SSLPeerUnverifiedException;
import org.bouncycastle.asn1.pkcs.PrivateKeyInfo;
import org.bouncycastle.asn1.sec.ECPrivateKey;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Kubeconfigs of each kind, against the JDK's HTTPS server on loopback. */
class ApiClientTest {
    @TempDir
    Path folder;

    private final ManualClock clock = new ManualClock();
    private final List<Integer> clientPorts = new CopyOnWriteArrayList<>();
    private HttpsServer server;

    private static String selfSigned(String name, String address) throws IOException {
        return Pem.selfSigned(name, address, Instant.EPOCH, Instant.parse("2200-01-01T00:00:00Z"));
    }

    @BeforeEach
    void serve() throws Exception {
        Path own = Files.writeString(folder.resolve("server.pem"), selfSigned("api.test", "192.0.2.1"));
        Path client = Files.writeString(folder.resolve("client.pem"), selfSigned("client", "192.0.2.2"));
        var tls = (JdkSslContext) SslContextBuilder.forServer(Certificates.privateKey(own), Certificates.in(own))
                .sslProvider(SslProvider.JDK)
                .trustManager(Certificates.in(client))
                .build();
        server = HttpsServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.setHttpsConfigurator(new HttpsConfigurator(tls.context()) {
            @Override
            public void configure(HttpsParameters parameters) {
                var wanted = getSSLContext().getDefaultSSLParameters();
                wanted.setWantClientAuth(true);
                parameters.setSSLParameters(wanted);
            }
        });
        server.createContext("/base/who", call -> answer(call, 200, '"' + callerOf((HttpsExchange) call) + '"'));
        server.createContext("/base/401", call -> answer(call, 401, "not JSON"));
        server.createContext("/base/429", call -> {
            call.getResponseHeaders().add("Retry-After", "7");
            answer(call, 429, "{\"message\": \"slow down\"}");
        });
        server.createContext("/base/watch", call -> answer(call, 200, "1\n\"" + "x".repeat(100_000) + "\"\n3\n"));
        server.createContext("/base/hang", call -> call.sendResponseHeaders(200, 0));
        server.start();
    }

    @AfterEach
    void stop() {
        server.stop(0);
    }

    private static String callerOf(HttpsExchange call) {
        try {
            return call.getSSLSession().getPeerPrincipal().getName();
        } catch (SSLPeerUnverifiedException none) {
            return String.valueOf(call.getRequestHeaders().getFirst("Authorization"));
        }
    }

    private void answer(HttpExchange call, int status, String body) throws IOException {
        clientPorts.add(call.getRemoteAddress().getPort());
        call.getRequestBody().readAllBytes();
        call.sendResponseHeaders(status, 0);
        call.getResponseBody().write(body.getBytes(UTF_8));
        call.close();
    }

    private ApiClient client(String cluster, String user) throws IOException {
        Path file = Files.writeString(
                folder.resolve("kubeconfig"), """
                current-context: c
                contexts: [{name: c, context: {cluster: c, user: u}}]
                clusters: [{name: c, cluster: {server: 'https://127.0.0.1:%d/base/', %s}}]
                users: [{name: u, user: {%s}}]
                """.formatted(server.getAddress().getPort(), cluster, user));
        return new ApiClient(KubeconfigReader.read(file), "1", clock, new Measurements());
    }

    private ApiClient client(String user) throws IOException {
        return client("certificate-authority: server.pem, tls-server-name: api.test", user);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            token: abc                                              | Bearer abc
            username: a, password: b                                | Basic YTpi
            client-certificate: client.pem, client-key: client.pem  | CN=cglet
            ''                                                      | null
            """)
    void theServerLearnsWhoCallsOverOneConnection(String user, String seen) throws IOException {
        ApiClient api = client(user);

        assertThat(List.of(api.get("/who"), api.write("PATCH", "/who", Api.object("v1", "Pod"))))
                .map(JsonNode::asText)
                .containsOnly(seen);
        assertThat(Set.copyOf(clientPorts)).hasSize(1);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "certificate-authority: server.pem",
                "certificate-authority: client.pem, tls-server-name: api.test",
                "tls-server-name: api.test"
            })
    void aServerWithAnotherNameOrAuthorityIsSentNothing(String cluster) throws IOException {
        assertThatThrownBy(() -> client(cluster, "token: abc").get("/who"))
                .isInstanceOf(ApiFailure.class)
                .hasMessageStartingWith("cannot reach");
        assertThat(clientPorts).isEmpty();

        assertThat(client("insecure-skip-tls-verify: true", "token: abc")
                        .get("/who")
                        .asText())
                .isEqualTo("Bearer abc");
    }

    @Test
    void aTokensFileIsReadForEachRequest() throws IOException {
        Path token = Files.writeString(folder.resolve("token"), "one\n");
        ApiClient api = client("tokenFile: token");
        assertThat(api.get("/who").asText()).isEqualTo("Bearer one");
        Files.delete(token);
        assertThat(api.get("/who").asText()).isEqualTo("Bearer one");
        Files.writeString(token, "two");
        assertThat(api.get("/who").asText()).isEqualTo("Bearer two");
    }

    @Test
    void anExecPluginRunsAgainWhenItsTokenHasExpiredOrIsRefused() throws IOException {
        Files.writeString(
                folder.resolve("plugin"), """
                echo "$KUBERNETES_EXEC_INFO" >>"$LOG"
                printf '{"status": {"token": "t%%s", "expirationTimestamp": "%s"}}' "$(wc -l <"$LOG")"
                """.formatted(clock.now().wall().plusSeconds(60)));
        ApiClient api = client(
                "exec: {apiVersion: client.authentication.k8s.io/v1, command: sh, args: [%1$s/plugin], env: [{name: LOG, value: %1$s/log}]}"
                        .formatted(folder));

        assertThat(List.of(api.get("/who"), api.get("/who")))
                .map(JsonNode::asText)
                .containsOnly("Bearer t1");
        assertThatThrownBy(() -> api.get("/401")).hasMessage("the API server answered 401");
        assertThat(api.get("/who").asText()).isEqualTo("Bearer t2");
        clock.advance(Duration.ofSeconds(61));
        assertThat(api.get("/who").asText()).isEqualTo("Bearer t3");
        assertThat(folder.resolve("log")).content().contains("\"kind\":\"ExecCredential\"");
    }

    @Test
    void aWatchGivesEachLineAndARefusalItsReasonAndWait() throws IOException {
        ApiClient api = client("token: abc");
        List<Integer> lengths = new CopyOnWriteArrayList<>();

        api.watch("/watch", event -> lengths.add(event.asText().length())).join();

        assertThat(lengths).containsExactly(1, 100_000, 1);
        assertThatThrownBy(api.watch("/429", event -> lengths.clear())::join)
                .hasRootCauseMessage("the API server answered 429: slow down")
                .extracting(ApiFailure::retryAfter)
                .isEqualTo(Duration.ofSeconds(7));
    }

    @Test
    void anAnswerThatNeverEndsTimesOutAndHoldsUpNoOther() throws IOException {
        ApiClient api = client("token: abc");

        assertThatThrownBy(api.send("GET", "/hang", Optional.empty(), Duration.ofMillis(500))::join)
                .rootCause()
                .hasMessageEndingWith("no answer in time");
        assertThat(api.get("/who").asText()).isEqualTo("Bearer abc");
    }

    @Test
    void aProxyIsAskedForATunnel() throws Exception {
        try (ServerSocket proxy = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            var answer = client(
                            "insecure-skip-tls-verify: true, proxy-url: 'http://a:b@127.0.0.1:" + proxy.getLocalPort()
                                    + "'",
                            "token: abc")
                    .read("/who");
            try (Socket caller = proxy.accept();
                    Socket onward = new Socket(
                            InetAddress.getLoopbackAddress(),
                            server.getAddress().getPort())) {
                var head = new BufferedReader(new InputStreamReader(caller.getInputStream(), UTF_8))
                        .lines()
                        .takeWhile(it -> !it.isEmpty())
                        .toList();
                assertThat(head)
                        .startsWith("CONNECT 127.0.0.1:" + server.getAddress().getPort() + " HTTP/1.1")
                        .contains("proxy-authorization: Basic YTpi");
                caller.getOutputStream().write("HTTP/1.1 200 OK\r\n\r\n".getBytes(UTF_8));
                var unused = List.of(
                        Futures.submit(
                                Threads.pool("up", 1),
                                () -> caller.getInputStream().transferTo(onward.getOutputStream())),
                        Futures.submit(
                                Threads.pool("down", 1),
                                () -> onward.getInputStream().transferTo(caller.getOutputStream())));
                assertThat(answer.join().asText()).isEqualTo("Bearer abc");
            }
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            api.example.com | other.com, 10.0.0.0/8 | true
            api.example.com | x, example.com        | false
            api.example.com | *.example.com:443     | false
            api.example.com | example.com:6443      | true
            example.com     | .example.com          | true
            badexample.com  | example.com,          | true
            10.9.8.7        | 10.0.0.0/8            | false
            11.9.8.7        | 10.0.0.0/8,8.7        | true
            [fd00::1]       | fd00::/64             | false
            [fd00::1]       | fd00:0::1             | false
            127.0.0.2       | ''                    | false
            example.com     | *                     | false
            """)
    void theEnvironmentsProxyIsUsedUnlessTheServerIsExempt(String host, String exempt, boolean used)
            throws IOException {
        var cluster = new Kubeconfig.Cluster(
                URI.create("https://" + host), Optional.empty(), false, Optional.empty(), Optional.empty());

        assertThat(Proxies.choose(cluster, Map.of("https_proxy", "proxy:3128", "NO_PROXY", exempt))
                        .isPresent())
                .isEqualTo(used);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            client-certificate: client.pem                          | :4: users[0].user: needs both
            client-certificate: client.pem, client-key-data: hunter2 | :4: users[0].user.client-key-data: cannot be used
            client-certificate: gone, client-key: client.pem        | gone: no such file
            auth-provider: {name: oidc, config: {id-token: hunter2}} | auth-provider: is not supported
            token: "hunter2                                         | this is not a kubeconfig
            """)
    void aBadKubeconfigIsRefusedByLineAndFieldAndShowsNoSecret(String user, String message) {
        assertThatThrownBy(() -> client(user))
                .isInstanceOf(Refusal.class)
                .hasMessageContaining(message)
                .hasMessageNotContaining("hunter2");
    }

    @Test
    void readsTheKeyThatAKubeletLeftBesideItsCertificate() throws Exception {
        PrivateKey key = Pem.newKey().getPrivate();
        PrivateKeyInfo info = PrivateKeyInfo.getInstance(key.getEncoded());
        ECPrivateKey bare = ECPrivateKey.getInstance(info.parsePrivateKey());
        var sec1 = new ECPrivateKey(
                256, bare.getKey(), info.getPrivateKeyAlgorithm().getParameters());

        PrivateKey read = Certificates.privateKey(Certificates.blocks(selfSigned("a", "192.0.2.1"), "CERTIFICATE")
                + Pem.text("EC PRIVATE KEY", sec1.getEncoded()));

        assertThat(ECPrivateKey.getInstance(
                                PrivateKeyInfo.getInstance(read.getEncoded()).parsePrivateKey())
                        .getKey())
                .isEqualTo(bare.getKey());
    }

    @Test
    void credentialsAreNotSentToAnotherMachineInTheClear() throws IOException {
        Path file = Files.writeString(
                folder.resolve("kubeconfig"),
                "{current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}], clusters: [{name: c, cluster: {server: 'http://192.0.2.1'}}], users: [{name: u, user: {token: a}}]}");

        assertThatThrownBy(() -> KubeconfigReader.read(file)).hasMessageContaining("only over TLS");
    }
}
