package io.cglet.cli.images;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.cli.kernel.Containerd;
import io.cglet.cli.kernel.SharedImageAgentTest;
import io.cglet.testing.Await;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What only a real runtime shows of controllers and claims: a pull ahead of a stop, and data in a real mount. */
@Tag("images")
class RolloutKernelTest extends SharedImageAgentTest {
    private static final String DB = """
            {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {serviceName: db,
             selector: {matchLabels: {app: db}},
             volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}],
             template: {metadata: {labels: {app: db}}, spec: {hostNetwork: true, terminationGracePeriodSeconds: 1,
              securityContext: {runAsUser: 1000, fsGroup: 2000},
              containers: [{name: app, image: '%s', volumeMounts: [{name: data, mountPath: /data}],
               command: [sh, -c, 'echo %s >>/data/versions; echo $(cat /data/versions); exec sleep 999']}]}}}}
            """;

    @BeforeAll
    void start() throws Exception {
        agent = Containerd.agent("cgroupfs", "").start();
    }

    @Test
    void aBadTagStopsNothingAndTheNextVersionFindsItsData() throws Exception {
        agent.write("db", DB.formatted(Containerd.IMAGE, "one"));
        Await.until(() -> assertThat(agent.logs("db-0")).isEqualTo("one"));
        long pid = agent.pid("db-0", "app");

        // Nothing listens on this port of loopback.
        agent.write("db", DB.formatted("127.0.0.1:9/absent:2", "two"));
        agent.awaitOutput("nothing is stopped for it: Failed to pull image");
        assertThat(agent.pid("db-0", "app")).isEqualTo(pid);

        agent.write("db", DB.formatted(Containerd.IMAGE, "three"));
        Await.until(() -> assertThat(agent.logs("db-0")).isEqualTo("one three"));
    }
}
