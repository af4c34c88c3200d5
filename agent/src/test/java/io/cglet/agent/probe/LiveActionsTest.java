package io.cglet.agent.probe;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import io.cglet.agent.api.Container;
import io.cglet.agent.manifest.ManifestReader;
import io.cglet.agent.manifest.Manifests;
import io.cglet.agent.runtime.Run;
import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Against a server of its own on loopback. */
class LiveActionsTest {
    private static final Run PLAIN_PROCESS = (Run) Proxy.newProxyInstance(
            Run.class.getClassLoader(), new Class<?>[] {Run.class}, InvocationHandler::invokeDefault);

    private final List<String> hosts = new CopyOnWriteArrayList<>();
    private final LiveActions actions = new LiveActions();
    private HttpServer server;

    @BeforeEach
    void serve() throws IOException {
        server = HttpServer.create(new InetSocketAddress(InetAddress.getByName("127.0.0.1"), 0), 0);
        server.createContext("/", exchange -> {
            hosts.add(exchange.getRequestHeaders().getFirst("Host"));
            String[] path = exchange.getRequestURI().getPath().split("/", 3);
            if (path.length > 2) {
                exchange.getResponseHeaders().add("Location", path[2].equals("again") ? "again" : "/" + path[2]);
            }
            exchange.sendResponseHeaders(Integer.parseInt(path[1]), -1);
            exchange.close();
        });
        server.start();
    }

    @AfterEach
    void stop() {
        server.stop(0);
    }

    private Outcome probe(String handler) {
        Manifests manifests = new ManifestReader(true)
                .read("pod.yaml", """
                apiVersion: v1
                kind: Pod
                metadata: {name: web}
                spec:
                  containers:
                  - {name: app, ports: [{name: http, containerPort: %d}], livenessProbe: {%s}}
                """.formatted(server.getAddress().getPort(), handler)
                        .getBytes(UTF_8));
        Container container =
                manifests.workloads().get(0).template().spec().containers().get(0);
        return actions.run(container.livenessProbe().orElseThrow().action(), container, PLAIN_PROCESS)
                .join();
    }

    @ParameterizedTest
    @CsvSource({
        "200, true",
        "/204?q=a b, true",
        "/304, true",
        "/404, false",
        "/500, false",
        "/302/200, true",
        "/302/503, false",
        "/302/again, false"
    })
    void httpPassesFrom200To399AfterRedirects(String path, boolean passes) {
        assertThat(probe("httpGet: {port: http, path: \"" + path + "\"}").passed())
                .isEqualTo(passes);
    }

    @Test
    void httpSendsTheHostThatTheManifestNames() {
        probe("httpGet: {port: http, path: /200, httpHeaders: [{name: Host, value: shop.example}]}");

        assertThat(hosts).containsExactly("shop.example");
    }

    @Test
    void bothFailWithACauseWhenNothingListens() {
        assertThat(probe("tcpSocket: {port: http}").passed()).isTrue();
        server.stop(0);

        assertThat(probe("tcpSocket: {port: http}").detail()).contains("dial tcp 127.0.0.1:", "refused");
        assertThat(probe("httpGet: {port: http}").detail()).contains("cannot connect");
        assertThat(probe("tcpSocket: {port: other}"))
                .isEqualTo(Outcome.failed("the container has no port named other"));
    }
}
