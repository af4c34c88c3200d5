package io.cglet.cli.policies;

import static io.cglet.cli.policies.TestPolicies.awaitFiles;
import static io.cglet.cli.policies.TestPolicies.awaitStatus;
import static io.cglet.cli.policies.TestPolicies.files;
import static io.cglet.cli.policies.TestPolicies.policy;
import static io.cglet.cli.policies.TestPolicies.send;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.server.control.ControlClient;
import io.cglet.agent.server.control.Operation;
import io.cglet.cli.kernel.Cgroup;
import io.cglet.cli.kernel.Kubelet;
import io.cglet.cli.kernel.TestPod;
import io.cglet.testing.Await;
import io.cglet.testing.Guest;
import io.cglet.testing.RealKernel;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * The image and the DaemonSet of {@code deploy/}, beside a real kubelet. The guest reaches no registry and the kubelet no
 * API server. So the image is built on BusyBox and given the guest's Java, and the DaemonSet's pod is a static one, which
 * has folders for ConfigMaps and asks the read-only port.
 */
@RealKernel
@Tag("kubelet")
class DaemonSetKernelTest {
    private static final Path DEPLOY = Guest.checkout().resolve("deploy");

    @TempDir
    Path folder;

    private Kubelet kubelet;

    @AfterEach
    void stop() throws Exception {
        Guest.sh(
                "mkdir -p /var/tmp/keep; cat /var/log/pods/*_cglet-node_*/cglet/*.log >/var/tmp/keep/daemonset.log || true; systemctl stop 'lab-*'");
        kubelet.remove("cglet");
        kubelet.remove("tenant");
        Await.condition("the agent's pod to end", () -> kubelet.pod("cglet").isMissingNode());
    }

    private ObjectNode staticPod() throws IOException {
        Map<String, JsonNode> byKind = new HashMap<>();
        new YAMLMapper()
                .readerFor(JsonNode.class)
                .<JsonNode>readValues(DEPLOY.resolve("daemonset.yaml").toFile())
                .forEachRemaining(it -> byKind.put(it.path("kind").asText(), it));
        JsonNode config = new YAMLMapper()
                .readTree(byKind.get("ConfigMap").at("/data/config.yaml").asText());
        config.withObjectProperty("cglet")
                .putObject("kubelet")
                .put("url", "http://127.0.0.1:" + Kubelet.READ_ONLY_PORT);
        Files.writeString(Files.createDirectories(folder.resolve("config")).resolve("config.yaml"), config.toString());

        ObjectNode spec = byKind.get("DaemonSet").withObject("/spec/template/spec");
        spec.remove("serviceAccountName");
        for (JsonNode volume : spec.path("volumes")) {
            String name = volume.path("name").asText();
            if (volume.has("configMap") || name.equals("state")) {
                ((ObjectNode) volume)
                        .retain("name")
                        .putObject("hostPath")
                        .put(
                                "path",
                                Files.createDirectories(folder.resolve(name)).toString());
            }
        }
        for (String path : List.of("/usr", "/lib", "/lib64", "/etc/alternatives", "/etc/java-17-openjdk")) {
            String name = path.replace("/", "");
            spec.withArrayProperty("volumes")
                    .addObject()
                    .put("name", name)
                    .putObject("hostPath")
                    .put("path", path);
            spec.withArray("/containers/0/volumeMounts")
                    .addObject()
                    .put("name", name)
                    .put("mountPath", path)
                    .put("readOnly", true);
        }
        spec.withArray("/containers/0/env")
                .addObject()
                .put("name", "CGLET_JAVA_OPTS")
                .put("value", System.getenv("CGLET_JAVA_OPTS"));
        return spec;
    }

    /** Its container's. */
    private Cgroup cgroupOf(String pod) throws Exception {
        String id = kubelet.awaitRunning(pod)
                .at("/status/containerStatuses/0/containerID")
                .asText()
                .replace("containerd://", "");
        return new Cgroup(Path.of(Guest.findCgroups("-name '*" + id + "*'")
                .lines()
                .findFirst()
                .orElseThrow()
                .replaceFirst(".*?(/kubepods)", "$1")));
    }

    @Test
    void givesAKubeletsPodsTheirAnnotationsAndPoliciesAndLimitsAUnitOfTheNode() throws Exception {
        kubelet = Kubelet.any();
        Guest.sh("""
            podman build -q --network host -f "$1/Containerfile" --build-arg BASE=oci-archive:/opt/images/busybox.tar -t localhost/cglet:local "$1/../cli/target/cglet"
            podman save -q localhost/cglet:local | ctr -n k8s.io images import -
            systemd-run -q --unit lab-backup -p MemoryMax=100M sleep 9999
            """, DEPLOY);
        ObjectNode spec = staticPod();
        Files.writeString(
                folder.resolve("policies/backup.yaml"),
                policy("backup", "cglet/io: /var/tmp wiops=50", "unit: lab-backup", "limits: {memory: 32Mi}"));
        kubelet.write(TestPod.ofImage("cglet", "").spec(it -> it.setAll(spec)));
        kubelet.write(TestPod.ofImage("tenant", Kubelet.IMAGE)
                .running(TestPod.IDLE)
                .limit("cpu", "200m")
                .annotation("cglet/pids", "40")
                .annotation("cglet/cpu-burst", "50%")
                .annotation("cglet/io", "/dev/vdb wbps=2Mi"));
        Cgroup tenant = cgroupOf("tenant");
        Cgroup free = cgroupOf(Kubelet.FREE).parent();
        Cgroup gold = cgroupOf(Kubelet.GOLD).parent();
        Map<String, String> freeBefore = files(free);
        ControlClient client = new ControlClient(new StateDir(folder.resolve("state")));
        Await.condition("the agent to listen", () -> Files.exists(new StateDir(folder.resolve("state")).socket()));

        awaitStatus(client, "backup", "Ready");
        assertThat(Guest.sh("systemctl show -p MemoryMax lab-backup")).isEqualTo("MemoryMax=33554432");
        String burst = Guest.isV2() ? "cpu.max.burst" : "cpu.cfs_burst_us";
        awaitFiles(tenant.parent(), Map.of("pids.max", "40", burst, "10000"));
        awaitFiles(tenant, Map.of(burst, "10000"));

        String policy = policy("cap", "", "pods: {}", "limits: {memory: 48Mi}");
        send(client, Operation.APPLY, policy);
        JsonNode status = awaitStatus(client, "cap", "Failed");
        assertThat(status.findValuesAsText("message"))
                .anyMatch(it -> it.contains("the kubelet's to write"))
                .contains("cglet itself runs in it");
        Guest.sh("systemctl daemon-reload");
        assertThat(free.read(Cgroup.memoryLimitFile())).isEqualTo("50331648");
        assertThat(gold.read(Cgroup.memoryLimitFile())).isEqualTo("67108864");
        assertThat(tenant.parent().read("pids.max")).isEqualTo("40");
        assertThat(Guest.isV2() ? tenant.parent().read("io.max") : tenant.read("blkio.throttle.write_bps_device"))
                .contains("2097152");

        send(client, Operation.DELETE, policy);
        assertThat(files(free)).isEqualTo(freeBefore);
        assertThat(kubelet.pod("tenant")
                        .at("/status/containerStatuses/0/restartCount")
                        .asInt())
                .isZero();
        kubelet.remove("tenant");
        Files.delete(folder.resolve("policies/backup.yaml"));
        Await.condition("the records to go", () -> Files.notExists(new StateDir(folder.resolve("state")).targets()));
        assertThat(Guest.sh("systemctl show -p MemoryMax lab-backup")).isEqualTo("MemoryMax=104857600");
        assertThat(Guest.sh("grep -rls 'written by cglet' /run/systemd/transient /run/systemd/system.control || true"))
                .isEmpty();
    }
}
