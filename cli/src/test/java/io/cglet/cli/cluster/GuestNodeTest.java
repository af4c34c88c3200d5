package io.cglet.cli.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.Programs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;

/** A guest with containerd as the one node of a real control plane. */
@Tag("cluster")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class GuestNodeTest implements GuestCsiTests {
    private static final String GUEST = "cluster-" + ProcessHandle.current().pid();
    private static final String NODE_VM = ControlPlane.CHECKOUT + "/test-fixtures/guest/node-vm";

    private ControlPlane cluster;

    @Override
    public ControlPlane cluster() {
        return cluster;
    }

    static String inGuest(String script) throws IOException {
        Programs.Result result =
                Programs.run(List.of(NODE_VM, "exec", "--name", GUEST, script), Map.of(), "", Duration.ofMinutes(5));
        assertThat(result.code()).as("%s%n%s", script, result.err()).isZero();
        return result.out().strip();
    }

    @BeforeAll
    void start(@TempDir Path folder) throws Exception {
        Runtime.getRuntime()
                .addShutdownHook(
                        new Thread(() -> Io.run(() -> ControlPlane.require(NODE_VM, "stop", "--name", GUEST))));
        cluster = new ControlPlane(folder);
        Files.writeString(
                folder.resolve("config.yaml"),
                "authentication: {x509: {clientCAFile: ca.crt}}\nclusterDNS: [10.96.0.10]\nclusterDomain: cluster.local\n");
        ControlPlane.require("sh", "-ec", """
                "$0" start --name "$1"
                "$0" link --name "$1"
                tar -cf - --exclude=cli/target/cglet/cache -C "$2" cli/target/cglet examples test-fixtures/guest agent/target/test-classes/io/cglet/agent/base/plugin agent/target/test-classes/io/cglet/agent/managers/volume -C "$3" config.yaml ca.crt localhost.kubeconfig | "$0" send --name "$1" /opt/node
                """, NODE_VM, GUEST, ControlPlane.CHECKOUT.toString(), folder.toString());
        inGuest(
                """
                set -e; cd /opt/node; mkdir -p /etc/cglet/pods; test-fixtures/guest/kubelet-node runtime cgroupfs
                systemd-run -q --unit cglet -p Restart=always -E CGLET_JAVA_OPTS="%s" cli/target/cglet/bin/cglet daemon --config $PWD/config.yaml --kubeconfig $PWD/localhost.kubeconfig --node-name localhost
                """.formatted(
                                "-XX:Tier3InvocationThreshold=5000 -XX:Tier3MinInvocationThreshold=2000 -XX:Tier3CompileThreshold=20000"));
        cluster.awaitNode("localhost");
        cluster.apply("""
                {apiVersion: v1, kind: List, items: [
                 {apiVersion: v1, kind: ConfigMap, metadata: {name: page}, data: {index.html: first}},
                 {apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /var/tmp/disk, type: DirectoryOrCreate}}},
                 {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: disk}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}},
                 {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {
                  volumes: [{name: page, configMap: {name: page}}, {name: disk, persistentVolumeClaim: {claimName: disk}}],
                  containers: [{name: app, image: "localhost/busybox:lab",
                   command: [sh, -c, 'httpd -p 80 -h /www; echo kept >/disk/file; while :; do echo tick $((n += 1)); sleep 2; done'],
                   volumeMounts: [{name: page, mountPath: /www}, {name: disk, mountPath: /disk}],
                   resources: {requests: {cpu: 100m}, limits: {cpu: 500m, memory: 64Mi}}}]}},
                 {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: net}, spec: {selector: {matchLabels: {app: net}}, template: {metadata: {labels: {app: net}}, spec: {
                  hostNetwork: true, volumes: [{name: modules, hostPath: {path: /lib/modules}}],
                  containers: [{name: app, image: "localhost/busybox:lab", securityContext: {privileged: true}, volumeMounts: [{name: modules, mountPath: /lib/modules, readOnly: true}],
                   command: [sh, -c, 'ip address add 192.0.2.7/32 dev lo && echo 1234 >/proc/sys/net/core/somaxconn && exec sleep inf']}]}}}}]}
                """);
        cluster.awaitPhase("web", "Running");
    }

    @AfterAll
    void stop() throws IOException {
        try {
            String journal = inGuest(
                    "journalctl -u cglet -o cat; grep VmRSS /proc/$(systemctl show cglet --value -p MainPID)/status");
            System.out.println(journal);
            assertThat(journal).doesNotContain("Exception", "internal error");
        } finally {
            ControlPlane.require(NODE_VM, "stop", "--name", GUEST);
            cluster.close();
        }
    }

    @Test
    void aScheduledPodsLimitsAreInTheKernel() throws Exception {
        JsonNode pod = cluster.get("pod web");
        String cgroup = "/sys/fs/cgroup/cglet.slice/cglet-pods.scope/pods/burstable/pod"
                + pod.at("/metadata/uid").asText() + "/"
                + pod.at("/status/containerStatuses/0/containerID").asText().replace("containerd://", "");

        assertThat(inGuest("cd " + cgroup + " && cat cpu.max cpu.weight memory.max ../memory.max /var/tmp/disk/file")
                        .lines())
                .containsExactly("50000 100000", "4", "67108864", "67108864", "kept");
        assertThat(cluster.kubectl("describe pod web"))
                .contains("containerd://", "IP:", "10.87.", "Started container app");
    }

    @Test
    void kubectlFollowsLogsExecutesAndForwards() throws Exception {
        Process logs = new ProcessBuilder(cluster.command("logs", "-f", "--tail=1", "--timestamps", "web"))
                .redirectErrorStream(true)
                .start();
        Process forward = new ProcessBuilder(cluster.command("port-forward", "--address=127.0.0.1", "web", ":80"))
                .redirectErrorStream(true)
                .start();
        try {
            assertThat(logs.inputReader().lines().limit(3))
                    .hasSize(3)
                    .allMatch(line -> line.matches("20\\S+Z tick \\d+"));
            String address = forward.inputReader().readLine().replaceFirst("Forwarding from (\\S+) .*", "$1");
            assertThat(curl("http://" + address)).isEqualTo("first 200");
        } finally {
            logs.destroy();
            forward.destroy();
        }
        Programs.Result typed = cluster.attempt(
                "typed", "exec", "-i", "web", "--", "sh", "-c", "cat; grep nameserver /etc/resolv.conf; exit 3");
        assertThat(typed.out()).isEqualTo("typednameserver 10.96.0.10\n");
        assertThat(typed.code()).isEqualTo(3);
    }

    @Test
    void kubectlDebugSeesItsTargetsProcessesAndMayBePrivileged() throws Exception {
        Programs.Result typed = cluster.attempt(
                "ps; ip link set lo mtu 9000 && echo changed; exit\n",
                "debug",
                "-i",
                "web",
                "--image=localhost/busybox:lab",
                "--target=app",
                "--profile=sysadmin",
                "--",
                "sh");

        JsonNode pod = cluster.await(
                "pod web",
                it -> it.at("/status/ephemeralContainerStatuses/0/state").has("terminated"));
        // From the log, since containerd ends an attach when its input ends, whatever output is still to come.
        assertThat(cluster.kubectl("logs web -c "
                        + pod.at("/status/ephemeralContainerStatuses/0/name").asText()))
                .as(typed.err())
                .contains("httpd -p 80", "changed");
        assertThat(pod.at("/status/containerStatuses/0/restartCount").asInt()).isZero();
    }

    @Test
    void cgletDebugAttachesToAPodFromAFile() throws Exception {
        String output = inGuest("""
                PATH=/opt/node/cli/target/cglet/bin:$PATH
                cglet apply -f - >&2 <<'END'
                {apiVersion: v1, kind: Pod, metadata: {name: own}, spec: {hostnameOverride: own.example, terminationGracePeriodSeconds: 0,
                 containers: [{name: app, image: "localhost/busybox:lab", command: [sleep, "777"]}]}}
                END
                cglet wait --for=condition=Ready pod/own --timeout=200s >&2
                echo 'ps; hostname; exit 4' | cglet debug -i own --image localhost/busybox:lab --target app -- sh
                echo "exit code $?"
                while echo; do sleep 1; done | timeout 200 script -qec "cglet debug -it own --image localhost/busybox:lab -- sh -c 'read line; tty; exit 5'" /dev/null
                echo "exit code $?"
                cglet delete pod own >&2
                """);

        assertThat(output).contains("sleep 777", "own.example", "exit code 4", "/dev/pts/0", "exit code 5");
    }

    @Test
    void theMetricsHaveTheNetworkTheClaimsAndTheRuntimesCalls() throws Exception {
        String admin = "Authorization: Bearer " + cluster.token("admin");

        assertThat(curl("https://127.0.0.1:10250/metrics/cadvisor", "-H", admin).lines())
                .filteredOn(line -> line.startsWith("container_network_transmit_bytes_total"))
                .anyMatch(line -> line.matches(".*interface=\"eth0\".*pod=\"web\"} [1-9].*"))
                .noneMatch(line -> line.contains("pod=\"net-"));
        assertThat(curl("https://127.0.0.1:10250/metrics", "-H", admin))
                .contains("kubelet_runtime_operations_total{operation_type=\"run_podsandbox\"}")
                .containsPattern(
                        "kubelet_volume_stats_used_bytes\\{namespace=\"default\",persistentvolumeclaim=\"disk\"} [1-9]");
    }

    @Test
    void aPodHasAWorkingTokenAndFollowsItsConfigMap() throws Exception {
        String token = cluster.kubectl("exec web -- cat /var/run/secrets/kubernetes.io/serviceaccount/token");
        assertThat(cluster.kubectl("auth whoami --token " + token))
                .contains("system:serviceaccount:default:default", "[web]");

        cluster.kubectl("patch configmap page -p {\"data\":{\"index.html\":\"second\"}}");
        ControlPlane.await("the new page", () -> cluster.kubectl("exec web -- cat /www/index.html"), "second"::equals);
        cluster.kubectl("patch configmap page -p {\"data\":{\"index.html\":\"first\"}}");
        ControlPlane.await("the old page", () -> cluster.kubectl("exec web -- cat /www/index.html"), "first"::equals);
    }

    private static String localClaim(String name) {
        return """
                {apiVersion: v1, kind: List, items: [
                 {apiVersion: v1, kind: PersistentVolume, metadata: {name: NAME}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], storageClassName: NAME, local: {path: /srv/NAME},
                  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/os, operator: Exists}]}]}}}},
                 {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: NAME}, spec: {storageClassName: NAME, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}
                """.replace("NAME", name);
    }

    private void runWithClaim(String name, String security, String claim) throws Exception {
        cluster.apply("""
                {apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {hostNetwork: true, terminationGracePeriodSeconds: 0,
                 securityContext: {%s}, volumes: [{name: d, persistentVolumeClaim: {%s}}],
                 containers: [{name: app, image: "localhost/busybox:lab", command: [sleep, inf], volumeMounts: [{name: d, mountPath: /d}]}]}}
                """.formatted(name, security, claim));
        cluster.awaitPhase(name, "Running");
    }

    @Test
    void fsGroupChangesOnlyAClaimThatThePodAloneWritesToAndTheTokenIsTheUsers() throws Exception {
        inGuest("cd /srv; mkdir ro rw; echo k >ro/key; echo k >rw/key; chmod 400 ro/key rw/key");
        cluster.apply(localClaim("ro"));
        cluster.apply(localClaim("rw"));
        String token = " -- stat -Lc %a,%u:%g /var/run/secrets/kubernetes.io/serviceaccount/token";

        runWithClaim("reader", "runAsUser: 1000, fsGroup: 1001", "claimName: ro, readOnly: true");
        runWithClaim("writer", "fsGroup: 2000", "claimName: rw");
        runWithClaim("second", "fsGroup: 3000", "claimName: rw");
        runWithClaim("user", "runAsUser: 1000", "claimName: rw");

        assertThat(inGuest("cd /srv; stat -c %a,%u:%g ro ro/key rw rw/key").lines())
                .containsExactly("755,0:0", "400,0:0", "2775,0:2000", "660,0:2000");
        assertThat(cluster.kubectl("exec user" + token)).isEqualTo("600,1000:0");
        assertThat(cluster.kubectl("exec reader" + token)).isEqualTo("640,1000:1001");
        ControlPlane.await(
                "the warning", () -> cluster.kubectl("describe pod second"), it -> it.contains("AlreadyMountedVolume"));
        cluster.kubectl("delete pod reader writer second user");
    }

    @Test
    void aBlankDeviceIsFormattedOnce() throws Exception {
        String device = inGuest("truncate -s 32M /srv/device; losetup --find --show /srv/device");
        cluster.apply(localClaim("device").replace("/srv/device", device));

        runWithClaim("formats", "fsGroup: 2000", "claimName: device");
        cluster.kubectl("exec formats -- touch /d/kept");
        cluster.kubectl("delete pod formats");
        runWithClaim("finds", "", "claimName: device");

        assertThat(cluster.kubectl("exec finds -- stat -c %g /d/kept")).isEqualTo("2000");
        assertThat(cluster.kubectl("exec finds -- grep " + device + " /proc/mounts"))
                .contains(" /d ext4 ");
        cluster.kubectl("delete pod finds");
        ControlPlane.await("the unmount", () -> inGuest("cat /proc/mounts"), it -> !it.contains(device));
    }

    @Test
    void aTokenIsOnlyOnTmpfs() throws Exception {
        String token = cluster.kubectl("exec web -- cat /var/run/secrets/kubernetes.io/serviceaccount/token");

        assertThat(inGuest("find /var/lib/cglet /run/cglet -xdev -type f -exec grep -lF " + token + " {} +"))
                .isEqualTo("/run/cglet/cluster.json");
        assertThat(inGuest("stat -fc %T /run/cglet; stat -c %a /run/cglet").lines())
                .containsExactly("tmpfs", "700");
    }

    @Test
    void aPrivilegedDaemonSetChangesTheNodesNetwork() throws Exception {
        cluster.await("daemonset net", it -> it.at("/status/numberReady").asInt() == 1);

        ControlPlane.await(
                "its work",
                () -> inGuest("ip -br address show lo; cat /proc/sys/net/core/somaxconn"),
                seen -> seen.contains("192.0.2.7") && seen.endsWith("1234"));
    }

    @Test
    void aCallerGetsOnlyWhatItHasTheRightTo() throws Exception {
        String nobody = "Authorization: Bearer " + cluster.token("nobody");
        cluster.apply(
                "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: scrape}, rules: [{apiGroups: [''], resources: [nodes/metrics], verbs: [get]}]}");
        cluster.kubectl("create clusterrolebinding scrape --clusterrole=scrape --user=nobody");

        assertThat(curl("https://127.0.0.1:10250/healthz")).endsWith(" 401");
        assertThat(curl("https://127.0.0.1:10250/pods", "-H", "Authorization: Bearer guessed"))
                .endsWith(" 401");
        assertThat(curl("https://127.0.0.1:10250/pods", "-H", nobody))
                .contains("subresource(s)=[pods, proxy]")
                .endsWith(" 403");
        assertThat(curl(
                        "https://127.0.0.1:10250/metrics/../exec/default/web/app?command=id",
                        "--path-as-is",
                        "-H",
                        nobody))
                .endsWith(" 404");
        assertThat(curl("https://127.0.0.1:10250/exec/default/web/app?command=id", "-H", nobody))
                .contains("verb=create")
                .endsWith(" 403");

        // What metrics-server reads (pkg/scraper/client/resource/decode.go). It drops a zero, and needs a sample's own
        // time.
        String positive = " (?!0\\.0 )[0-9.E-]+ \\d{13}";
        String web = "\\{container=\"app\",namespace=\"default\",pod=\"web\"}";
        List<String> lines = curl("https://127.0.0.1:10250/metrics/resource", "-H", nobody)
                .lines()
                .toList();
        for (String series : List.of(
                "node_cpu_usage_seconds_total" + positive,
                "node_memory_working_set_bytes" + positive,
                "container_cpu_usage_seconds_total" + web + positive,
                "container_memory_working_set_bytes" + web + positive,
                "container_start_time_seconds" + web + " 1.*")) {
            assertThat(lines).anyMatch(line -> line.matches(series), series);
        }
    }

    /** The body, and then the status. */
    static String curl(String... args) throws IOException {
        List<String> command = new ArrayList<>(List.of("curl", "-sSk", "--noproxy", "*", "-w", " %{http_code}"));
        command.addAll(List.of(args));
        return Programs.run(command, Map.of(), "", Duration.ofMinutes(2)).out();
    }
}
