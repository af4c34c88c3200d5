package io.cglet.cli.images;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.report.status.ServiceJson;
import io.cglet.agent.server.control.ControlClient;
import io.cglet.agent.server.control.Operation;
import io.cglet.cli.kernel.Containerd;
import io.cglet.cli.kernel.TestAgent;
import io.cglet.cli.kernel.TestPod;
import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import io.cglet.testing.RealKernel;
import java.io.IOException;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;

/** Services in a real kernel. Two pods from an image serve TCP and UDP, and a network namespace is another machine. */
@Tag("images")
@Tag("smoke")
@RealKernel
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class ServicesKernelTest {
    private static final String DB = """
            {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, namespace: shop}, spec: {serviceName: peers, replicas: 2,
              podManagementPolicy: Parallel, selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: {
              terminationGracePeriodSeconds: 1, containers: [{name: app, image: '%s', ports: [{name: web, containerPort: 8080}],
              command: [sh, -c, 'hostname >/tmp/index.html; exec httpd -f -p 8080 -h /tmp']}]}}}}
            """;
    private static final String SERVICE =
            "{apiVersion: v1, kind: Service, metadata: {name: %s, namespace: %s}, spec: {%s}}";
    private static final String TO_DB = "selector: {app: db}, ports: [{port: 80, targetPort: web%s}]";

    /** Answers each datagram, and each HTTP request, with its name. */
    private static final String SERVER = """
            import http.server, socket, sys, threading
            name, port = sys.argv[1].encode(), int(sys.argv[2])
            class Page(http.server.BaseHTTPRequestHandler):
                def do_GET(self): self.wfile.write(b"HTTP/1.0 200 OK\\r\\n\\r\\n" + name + b" " + self.client_address[0].encode())
            udp = socket.socket(type=socket.SOCK_DGRAM)
            udp.bind(("", port))
            threading.Thread(target=http.server.HTTPServer(("", port), Page).serve_forever, daemon=True).start()
            print("listens", flush=True)
            while True: udp.sendto(name, udp.recvfrom(9)[1])
            """;

    private static final String MACHINE = "192.0.2.1";
    private static final String NEIGHBOUR = "192.0.2.2";

    private TestAgent agent;

    @BeforeAll
    void startClientsBeforeAnyService() throws Exception {
        Guest.sh("""
                ip netns add neighbour; ip link add lan type veth peer eth0 netns neighbour
                ip address add $1/24 dev lan; ip link set lan up
                ip -n neighbour address add $2/24 dev eth0; ip -n neighbour link set eth0 up; ip -n neighbour route add default via $1
                """, MACHINE, NEIGHBOUR);
        agent = Containerd.agent("cgroupfs", "").start();
        agent.write("db", DB.formatted(Containerd.IMAGE));
        agent.run(TestPod.ofImage("client", Containerd.IMAGE).running(TestPod.IDLE));
        agent.run(TestPod.onHost("host").running(TestPod.IDLE));
        agent.exec("client", "echo '192.0.2.9 mine' >>/etc/hosts");
    }

    @AfterAll
    void nothingStays() throws Exception {
        try {
            agent.stop();
            assertThat(Guest.sh("nft list tables; ip address show lo; ls /run; pgrep -a dnsmasq || true"))
                    .doesNotContain("cglet_");
        } finally {
            agent.close();
            Guest.sh("ip netns delete neighbour");
        }
    }

    /** Waits until it has this many endpoints, and returns its cluster IP. */
    private String serve(String namespace, String name, int endpoints, String spec) throws Exception {
        agent.write("service-" + name, SERVICE.formatted(name, namespace, spec));
        return Await.value(
                        name,
                        () -> service(name),
                        it -> it.findPath(ServiceJson.ENDPOINTS)
                                        .asText()
                                        .chars()
                                        .filter(c -> c == ':')
                                        .count()
                                == endpoints)
                .at("/spec/clusterIP")
                .asText();
    }

    private JsonNode service(String name) throws IOException {
        return agent.ask(ControlClient.request(Operation.SERVICES).put("name", name))
                .at("/items/0/object");
    }

    /** The distinct answers to that many requests, where "failed" stands for none. */
    private static String asking(String url, int times) {
        return "for i in $(seq " + times + "); do timeout 30 busybox wget -qO- http://" + url
                + " 2>/dev/null || echo failed; done | sort -u | xargs";
    }

    private static String fromNeighbour(String url) throws Exception {
        return Guest.sh("ip netns exec neighbour curl -s --connect-timeout 3 \"http://$1\" || echo failed", url);
    }

    @Test
    @Order(1)
    void runningPodsFindAndReachAServiceThatIsAddedLater() throws Exception {
        String address = serve("shop", "db", 2, TO_DB.formatted(""));
        serve("shop", "peers", 2, "clusterIP: None, " + TO_DB.formatted(""));

        for (String client : List.of("client", "host")) {
            Await.until(() -> assertThat(agent.exec(client, asking("db-1.peers.shop:8080", 1)))
                    .isEqualTo("db-1"));
            assertThat(agent.exec(client, asking("db.shop", 24))).isEqualTo("db-0 db-1");
            assertThat(agent.exec(client, asking("db.shop.svc", 1) + "; " + asking("db.shop.svc.cluster.local", 1)))
                    .matches("db-.\ndb-.");
            assertThat(agent.exec(client, asking("db", 1)))
                    .as("in another namespace")
                    .isEqualTo("failed");
        }
        assertThat(agent.standardOutput(exec("db-0", asking("db", 24))))
                .as("to itself too")
                .isEqualTo("db-0 db-1");
        assertThat(agent.exec("client", "cat /etc/hosts; nslookup -type=a db.shop.svc.cluster.local"))
                .contains("192.0.2.9 mine", "Address: " + address);
        assertThat(Files.readString(Path.of("/etc/hosts"))).doesNotContain("db.shop");
        assertThat(Guest.sh("curl -sS $1:22 2>&1 || true", address))
                .as("a port that the machine has")
                .contains("Failed to connect");
        assertThat(fromNeighbour(address)).isEqualTo("failed");

        Guest.sh("sed -i '$a 192.0.2.8 new-on-machine' /etc/hosts");
        Await.until(() -> assertThat(agent.exec("host", "cat /etc/hosts")).contains("new-on-machine", "db.shop"));
        Guest.sh("sed -i /new-on-machine/d /etc/hosts");
    }

    private static ObjectNode exec(String pod, String script) {
        ObjectNode request = TestAgent.request(Operation.EXEC, pod).put("namespace", "shop");
        request.putArray("command").add("sh").add("-ec").add(script);
        return request;
    }

    @Test
    @Order(2)
    void theMachinesPortsOpenOnlyAsAsked() throws Exception {
        serve(
                "shop",
                "sticky",
                2,
                "type: NodePort, sessionAffinity: ClientIP, " + TO_DB.formatted(", nodePort: 30080"));
        String chosen = Guest.sh(asking("127.0.0.1:30080", 12));
        assertThat(chosen).matches("db-.");
        assertThat(fromNeighbour(MACHINE + ":30080")).matches("db-.");

        serve(
                "shop",
                "open",
                2,
                "type: LoadBalancer, loadBalancerSourceRanges: [192.0.2.0/24], " + TO_DB.formatted(""));
        serve(
                "shop",
                "fenced",
                2,
                "type: LoadBalancer, loadBalancerSourceRanges: [198.51.100.0/24], "
                        + TO_DB.formatted("").replace("80", "81"));
        serve("shop", "ssh", 2, "type: LoadBalancer, " + TO_DB.formatted("").replace("80", "22"));

        assertThat(fromNeighbour(MACHINE)).matches("db-.");
        assertThat(fromNeighbour(MACHINE + ":81")).isEqualTo("failed");
        assertThat(service("ssh").at("/status/conditions/0/message").asText()).contains("port 22/TCP is not opened");
        assertThat(Guest.sh("ip netns exec neighbour busybox nc -w 20 $1 22 </dev/null | head -1", MACHINE))
                .startsWith("SSH-");
        assertThat(Guest.sh(asking("127.0.0.1:30080", 12)))
                .as("after other rules have changed")
                .isEqualTo(chosen);
    }

    @Test
    @Order(3)
    void hostPodsServeAndAUdpClientMovesToTheNextOne() throws Exception {
        Path server = Files.writeString(agent.folder().resolve("server.py"), SERVER);
        for (String name : List.of("one", "two")) {
            int port = name.equals("one") ? 7001 : 7002;
            agent.write(name, """
                    {apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {app: %1$s}}, spec: {runtimeClassName: host, containers: [{name: app,
                      command: [python3, '%s', %1$s, '%d'], ports: [{name: u, protocol: UDP, containerPort: %3$d}, {name: t, containerPort: %3$d}]}]}}
                    """.formatted(name, server, port));
        }
        Await.until(() -> assertThat(agent.logs("one") + agent.logs("two")).isEqualTo("listenslistens"));
        String spec =
                "type: NodePort, selector: {app: %s}, ports: [{name: u, protocol: UDP, port: 53, targetPort: u}, {name: t, port: 80, targetPort: t, nodePort: 30081}]";
        InetAddress address = InetAddress.getByName(serve("default", "echo", 1, spec.formatted("one")));

        Await.until(() -> assertThat(agent.exec("client", asking("echo", 1))).startsWith("one 10.87."));
        assertThat(fromNeighbour(MACHINE + ":30081")).isEqualTo("one " + NEIGHBOUR);
        assertThat(Guest.get(30081, "/")).startsWith("one");
        try (DatagramSocket client = new DatagramSocket()) {
            client.connect(address, 53);
            client.setSoTimeout(5000);
            assertThat(ask(client)).isEqualTo("one");
            serve("default", "echo", 1, spec.formatted("two"));
            Await.until(() -> assertThat(ask(client)).isEqualTo("two"));
        }
    }

    private static String ask(DatagramSocket client) throws IOException {
        DatagramPacket packet = new DatagramPacket(new byte[3], 3);
        client.send(packet);
        client.receive(packet);
        return new String(packet.getData(), UTF_8);
    }

    @Test
    @Order(4)
    void whatOthersRemoveComesBack() throws Exception {
        Guest.sh("nft delete table ip $(nft list tables | grep -o 'cglet_.*'); kill $(cat /run/cglet_*.dns/pid)");

        agent.awaitOutput("DriftRepaired.*nftables");
        Await.until(() -> assertThat(agent.exec(
                        "client", "nslookup -type=a db-0.peers.shop.svc.cluster.local; " + asking("db.shop", 1)))
                .matches("(?s).*Address: 10.87.*db-."));
        assertThat(Guest.sh("stat -c %U /dev/null")).isEqualTo("root");
    }

    @Test
    @Order(4)
    void aUdpClientOutlivesAFirewallsReload() throws Exception {
        InetAddress address =
                InetAddress.getByName(service("echo").at("/spec/clusterIP").asText());
        try (DatagramSocket client = new DatagramSocket()) {
            client.setSoTimeout(2000);
            agent.signal("STOP");
            try {
                Guest.sh("""
                        nft "delete table ip $(nft list tables | grep -o 'cglet_.*'); table ip wall { chain in { type filter hook input priority 0; ct state invalid drop; }; }"
                        """);
                client.send(new DatagramPacket(new byte[3], 3, address, 53));
            } finally {
                agent.signal("CONT");
            }
            Await.until(() -> assertThatCode(() -> {
                        client.send(new DatagramPacket(new byte[3], 3, address, 53));
                        client.receive(new DatagramPacket(new byte[3], 3));
                    })
                    .doesNotThrowAnyException());
        } finally {
            Guest.sh("nft delete table ip wall");
        }
    }

    @Test
    @Order(4)
    void aNewDefaultRouteMovesTheNodesAddressAndAnOverlapStopsNothing() throws Exception {
        Guest.sh("ip route prepend default via $1 dev lan; ip address add 10.86.200.1/24 dev lan", NEIGHBOUR);
        try {
            Await.until(() -> assertThat(service("open")
                            .at("/status/loadBalancer/ingress/0/ip")
                            .asText())
                    .isEqualTo(MACHINE));
            String address = serve("shop", "late", 2, TO_DB.formatted(""));

            agent.awaitOutput("ServicesDegraded.*overlaps 10.86.200.1");
            assertThat(Guest.sh(asking(address, 1))).matches("db-.");
        } finally {
            Guest.sh("ip route delete default via $1 dev lan; ip address delete 10.86.200.1/24 dev lan", NEIGHBOUR);
        }
    }

    @Test
    @Order(5)
    void trafficAndNamesOutliveTheAgent() throws Exception {
        long client = agent.pid("client", "app");
        long host = agent.pid("host", "app");
        JsonNode before = service("open").path("spec");
        agent.signal("KILL");
        agent.awaitExit();

        String inClient = "nsenter -a -t " + client + " /bin/sh -c \"$1\"";
        assertThat(Guest.sh(inClient, "nslookup -type=a db.shop.svc.cluster.local; " + asking("db.shop", 1)))
                .matches("(?s).*Address: 10.86.*db-.");
        assertThat(Guest.sh("nsenter -m -t $1 curl -fsS db.shop", host)).matches("db-.");
        assertThat(fromNeighbour(MACHINE + ":30080")).matches("db-.");

        Files.delete(agent.pods().resolve("service-sticky.json"));
        agent.start();
        Await.condition(
                "its port to close", () -> fromNeighbour(MACHINE + ":30080").equals("failed"));
        Await.until(() -> assertThat(agent.exec("client", "cat /etc/hosts") + agent.exec("host", "cat /etc/hosts"))
                .doesNotContain("sticky"));
        assertThat(service("open").path("spec")).isEqualTo(before);
    }
}
