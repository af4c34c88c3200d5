package io.cglet.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Json;
import io.cglet.cli.SimulatedNode.Result;
import io.cglet.testing.Await;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The commands that scripts rely on, against real processes on a simulated kernel. */
class WorkloadCommandsTest {
    private static final String WEB = """
            {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {replicas: 2,
             selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {runtimeClassName: host,
              containers: [{name: app, command: [sh, -c, 'echo %s; exec sleep 600']}]}}}}
            """;

    private static final String JOB = """
            {apiVersion: batch/v1, kind: Job, metadata: {name: shards}, spec: {completionMode: Indexed, completions: 3,
             parallelism: 2, backoffLimitPerIndex: 0, ttlSecondsAfterFinished: 0, template: {spec: {runtimeClassName: host,
              restartPolicy: Never, containers: [{name: app, command: [sh, -c, 'echo shard $0; test $0 != %s', $(JOB_COMPLETION_INDEX)]}]}}}}
            """;

    @TempDir
    Path folder;

    @AutoClose
    private SimulatedNode node;

    @BeforeEach
    void makeNode() throws IOException {
        node = new SimulatedNode(folder);
    }

    private String succeeds(String words) {
        Result result = node.cglet(words.split(" ", -1));
        assertThat(result.status()).as(words + ": " + result.err()).isZero();
        return result.out();
    }

    @Test
    void aScriptDeploysUpdatesAndStopsAWorkload() throws IOException {
        Process agent = node.start("daemon");
        assertThat(node.withInput(WEB.formatted("v1"), "apply", "-f", "-").out())
                .isEqualTo("deployment/web created\n");
        succeeds("-n shop wait --for=condition=Available deployment/web --timeout=60s");
        assertThat(node.withInput(WEB.formatted("v1"), "diff", "-f", "-")).isEqualTo(new Result(0, "", ""));

        Result diff = node.withInput(WEB.formatted("v2"), "diff", "-f", "-");
        assertThat(diff.status()).isOne();
        assertThat(diff.out())
                .contains(
                        "+ spec.template.spec.containers[0].command[2]: \"echo v2",
                        "replaces pods by RollingUpdate: web-0, web-1");
        node.withInput(WEB.formatted("v2"), "apply", "-f", "-");
        assertThat(succeeds("rollout status deploy web -n shop --timeout 60s")).endsWith("successfully rolled out\n");
        assertThat(succeeds("get pods -A -l app=web,!other").lines().skip(1))
                .map(line -> line.split(" +", -1)[1])
                .containsExactly("web-0", "web-1");
        assertThat(succeeds("get pods -A -l app!=web")).isEmpty();
        assertThat(succeeds("describe deploy/web -n shop")).contains("NewReplicaSetAvailable", "RolloutComplete");

        succeeds("stop deployment web -n shop");
        agent.destroyForcibly().onExit().join();
        node.start("daemon");
        assertThat(succeeds("get deploy -n shop")).containsPattern("web +0/2 .*stopped");
        assertThat(node.withInput(WEB.formatted("v2"), "apply", "-f", "-").out())
                .endsWith("unchanged\n");
        succeeds("start deployment web -n shop");
        succeeds("wait -n shop --for=jsonpath={.status.readyReplicas}=2 deploy/web --timeout=60s");

        Result late = node.cglet("wait", "--for=delete", "pod/web-0", "-n", "shop", "--timeout=0s");
        assertThat(late.status()).isOne();
        assertThat(late.err()).contains("timed out", "pod/web-0");
        assertThat(node.cglet("stop", "pod", "web-0", "-n", "shop").err()).contains("belongs to deployment/web");
    }

    @Test
    void aServiceIsShownWithItsEndpointsAndSaysThatASimulationDoesNotServeIt() throws IOException {
        node.start("daemon");
        String service =
                "---\n{apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop}, spec: {type: NodePort, selector: {app: web}, ports: [{port: 80, nodePort: 30080}]}}";
        assertThat(node.withInput(WEB.formatted("v1") + service, "apply", "-f", "-")
                        .out())
                .startsWith("service/web created\n");

        Await.until(() -> assertThat(succeeds("get svc -A -o wide"))
                .containsPattern(
                        "shop +web +NodePort +10\\.86\\.\\S+ +- +80:30080/TCP +NotServed +127.0.0.1:80 .* app=web"));
        assertThat(succeeds("describe service web -n shop"))
                .contains("Warning", "under --simulate no traffic is forwarded");
        assertThat(succeeds("delete svc web -n shop")).isEqualTo("service/web deleted\n");
        assertThat(node.cglet("get", "svc", "web", "-n", "shop").err()).contains("not found");
    }

    @Test
    void aPolicyIsPlannedAppliedShownAndDeletedAndTouchesNothingUnderSimulation() throws IOException {
        String examples = System.getProperty("cglet.checkout") + "/examples/policies";
        assertThat(succeeds("plan --strict --cgroup v2 " + examples))
                .contains(
                        "default/database  ResourcePolicy  unit postgresql*.service", "cpu.weight=20", "pids.max=200");
        JsonNode planned = Json.MAPPER
                .readTree(succeeds("plan --cgroup v1 -o json " + examples))
                .at("/policies/0");
        assertThat(planned.at("/target/container").asText()).isEqualTo("ci-*");
        assertThat(planned.at("/files/cpu.cfs_burst_us").asText()).isEqualTo("50000");

        node.start("daemon");
        assertThat(succeeds("apply -f " + examples)).contains("resourcepolicy/ci created");
        assertThat(succeeds("get policies")).containsPattern("web +pods in shop with app In \\[web] +Simulated +0/0");
        assertThat(succeeds("describe resourcepolicy database"))
                .contains("cpu=2, memory=2Gi", "Warning", "under --simulate");
        assertThat(succeeds("delete policy ci")).isEqualTo("resourcepolicy/ci deleted\n");
        assertThat(node.cglet("get", "policy", "ci").err()).contains("not found");
    }

    @ParameterizedTest
    @CsvSource({"9, 0", "1, 1"})
    void runUntilDonePrintsAllOutputAndExitsAsTheWorkDid(int failingShard, int status) throws IOException {
        node.write("job", JOB.formatted(failingShard));

        assertThat(node.launch("run", "--until-done", "--for", "2m")
                        .onExit()
                        .join()
                        .exitValue())
                .as(node.output())
                .isEqualTo(status);

        assertThat(node.output())
                .contains("[shards-0/app] shard 0", "[shards-1/app] shard 1", "[shards-2/app] shard 2");
    }

    @Test
    void runUntilDoneDoesNotWaitForAPodThatCannotStart() throws IOException {
        node.write(
                "big", SimulatedNode.pod("big", "true", "restartPolicy: Never", "resources: {requests: {cpu: 9999}}"));

        assertThat(node.launch("run", "--until-done", "--for", "2m")
                        .onExit()
                        .join()
                        .exitValue())
                .isOne();

        assertThat(node.output()).contains("error: pod/big cannot start", "OutOfcpu");
    }

    @Test
    void planStrictFailsForWhatWouldOnlyWait() {
        String pod = SimulatedNode.pod(
                "web",
                "true",
                "",
                "envFrom: [{secretRef: {name: typo}}, {configMapRef: {name: extra, optional: true}}]");
        String secret = "---\n{apiVersion: v1, kind: Secret, metadata: {name: typo}}";

        assertThat(node.withInput(pod, "plan", "-", "--cgroup", "v2").status()).isZero();
        assertThat(node.withInput(pod + secret, "plan", "-", "--cgroup", "v2", "--strict")
                        .status())
                .isZero();
        Result strict = node.withInput(pod, "plan", "-", "--cgroup", "v2", "--strict");
        assertThat(strict.status()).isOne();
        assertThat(strict.err())
                .contains("secret \"typo\" is in none of these manifests")
                .doesNotContain("extra");
    }

    @Test
    void debugRunsACommandBesideAPodAndExitsAsItDoes() throws IOException {
        node.start("daemon");
        node.withInput(WEB.formatted("v1"), "apply", "-f", "-");
        succeeds("-n shop wait --for=condition=Available deployment/web --timeout=60s");

        Result debugged = node.cglet(
                "debug", "-n", "shop", "web-0", "-c", "look", "--", "sh", "-c", "echo $HOSTNAME $(echo '$$'); exit 3");

        assertThat(debugged).isEqualTo(new Result(3, "web-0 $$\n", ""));
        assertThat(succeeds("logs -n shop web-0 -c look")).isEqualTo("web-0 $$\n");
        assertThat(node.cglet("debug", "-n", "shop", "web-0", "-c", "typed", "-i", "--", "sh")
                        .err())
                .contains("ephemeralContainers[1].stdin");
        assertThat(node.cglet("debug", "-n", "shop", "web-0", "--target", "db", "--", "sh")
                        .err())
                .contains("no container \"db\" to target; it has app");
        assertThat(succeeds("describe pod web-0 -n shop"))
                .contains("Ephemeral Containers:", "look:")
                .doesNotContain("typed:");
    }
}
