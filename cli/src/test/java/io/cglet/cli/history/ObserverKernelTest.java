package io.cglet.cli.history;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.events.EventStore;
import io.cglet.cli.kernel.TestAgent;
import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import io.cglet.testing.RealKernel;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * {@code daemon --observe} on either cgroup version, beside cgroups and an API that this test makes as a kubelet would.
 * Unlike a kubelet without a cluster, it can change a pod's annotations in place.
 */
@RealKernel
@Tag("inspect")
class ObserverKernelTest {
    private static final String UID = "11111111-2222-3333-4444-555555555555";
    private static final String POD = "/kubepods/burstable/pod" + UID;

    /** Makes container $2 of pod $1, limited to 8 MiB, as the shell's own cgroup; {@code $made} lists its folders. */
    private static final String MAKE = """
            cd /sys/fs/cgroup
            touch "/var/log/containers/web_shop_app-$2.log"
            if [ -e cgroup.controllers ]; then
              made=.$1/$2 limit=memory.max
              mkdir -p $made
              for up in . kubepods kubepods/burstable .$1; do echo +memory +io +cpu > $up/cgroup.subtree_control; done
            else
              made="memory$1/$2 cpu$1/$2 blkio$1/$2" limit=memory.limit_in_bytes
              mkdir -p $made
            fi
            echo 8M > ${made%% *}/$limit
            """;

    private static final String FILL = """
            sh -c 'for at; do echo $$ > $at/cgroup.procs; done; exec dd if=/dev/zero of=/dev/null bs=256M count=1' - $made || true
            """;

    private volatile String annotations = "\"cglet/io\": \"/dev/vdb wbps=2Mi\"";
    private HttpServer kubelet;
    private TestAgent agent;

    @BeforeEach
    void start() throws Exception {
        kubelet = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        kubelet.createContext("/pods", exchange -> {
            try (exchange) {
                byte[] body = """
                        {"kind": "PodList", "items": [{
                          "metadata": {"name": "web", "namespace": "shop", "uid": "%s", "annotations": {%s}},
                          "spec": {"containers": [{"name": "app", "resources": {"limits": {"memory": "8Mi"}}}]}}]}
                        """.formatted(UID, annotations).getBytes(UTF_8);
                exchange.sendResponseHeaders(200, body.length);
                exchange.getResponseBody().write(body);
            }
        });
        kubelet.start();
        Guest.sh("mkdir -p /var/log/containers /var/log/pods/shop_web_$1", UID);
        agent = new TestAgent("cglet: {enforceIo: true, kubelet: {url: 'http://127.0.0.1:"
                + kubelet.getAddress().getPort() + "'}}");
    }

    @AfterEach
    void stop() throws Exception {
        agent.close();
        kubelet.stop(0);
        Guest.sh("""
                find /sys/fs/cgroup -depth -type d -path '*/kubepods*' -delete
                rm -r /var/log/containers /var/log/pods
                """);
    }

    private List<Event> awaitKills(int count) throws Exception {
        return Await.value(
                count + " kills",
                () -> EventStore.read(new StateDir(agent.stateDir())).stream()
                        .map(EventStore.Stored::event)
                        .filter(event -> event.kill().isPresent())
                        .toList(),
                kills -> kills.size() >= count);
    }

    @Test
    void recordsKillsAndKeepsTheIoLimitToTheAnnotation() throws Exception {
        String lasting = "a".repeat(64);
        Guest.sh(MAKE, POD, lasting);
        Path limit = Path.of(
                Guest.isV2()
                        ? "/sys/fs/cgroup" + POD + "/io.max"
                        : "/sys/fs/cgroup/blkio" + POD + "/" + lasting + "/blkio.throttle.write_bps_device");
        agent.launch(List.of(), "daemon", "--observe");
        agent.awaitOutput("IoLimited");
        assertThat(limit).content().contains("2097152");

        KillTimer timer = new KillTimer();
        Guest.sh(MAKE + FILL, POD, lasting);
        awaitKills(1);
        System.out.println("ms from an observed kill to its event: "
                + timer.until(new StateDir(agent.stateDir()).events()).toMillis());

        // Stopped, the observer is sure to miss the whole life of this one.
        agent.signal("STOP");
        try {
            Guest.sh(MAKE + FILL + "rmdir $made", POD, "b".repeat(64));
        } finally {
            agent.signal("CONT");
        }
        awaitKills(2);

        annotations = "";
        agent.awaitOutput("Lifted the IO limit");
        assertThat(limit).content().isBlank();
        assertThat(awaitKills(2)).hasSize(2).allSatisfy(kill -> {
            assertThat(kill.subject()).hasToString("shop/web/app");
            assertThat(kill.message()).contains("(dd", "the container hit its limit of 8Mi");
        });
        agent.stop();
    }
}
