package io.cglet.agent.inspect;

import static io.cglet.agent.inspect.TestHost.MI;
import static io.cglet.agent.inspect.TestHost.only;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.inspect.Diagnosis.Code;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Setting;
import io.cglet.testing.MachineFolder.Cgroup;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What other programs' cgroups are called, and what their records add. */
class InventoryTest {
    private static final String APP = "a1".repeat(32);
    private static final String PAUSE = "b2".repeat(32);
    private static final String UID = "0f1e-2d3c";
    private static final String BUNDLES = "/run/containerd/io.containerd.runtime.v2.task/k8s.io/";
    private static final String STATUS = "/var/lib/containerd/io.containerd.grpc.v1.cri/containers/" + APP + "/status";

    @TempDir
    Path folder;

    private TestHost host;

    private List<String> workloads() throws IOException {
        return new Selection(host.open().inventory(), Optional.empty())
                .workloads(CgroupPath.ROOT).stream()
                        .map(it -> it.manager() + " " + it.fullName())
                        .toList();
    }

    @ParameterizedTest
    @CsvSource({
        "V2, /kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod0f1e_2d3c.slice, cri-containerd-ID.scope, Burstable",
        "V1, /kubepods.slice/kubepods-pod0f1e_2d3c.slice, crio-ID.scope, Guaranteed",
        "V2, /kubepods/besteffort/pod0f1e-2d3c, ID, BestEffort",
        "V1, /kubepods/burstable/pod0f1e-2d3c, ID, Burstable",
        "V2, /kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-pod0f1e_2d3c.slice, cri-containerd-ID.scope, Guaranteed"
    })
    void aKubeletsPodsAreNamedUnderEitherDriver(CgroupVersion version, String pod, String leaf, String qos)
            throws IOException {
        host = new TestHost(folder, version);
        host.cgroup(pod + "/" + leaf.replace("ID", APP) + "/nested").process(70, "nginx");
        host.cgroup(pod + "/" + leaf.replace("ID", PAUSE));
        host.files().kubeletLogs("shop", "web", UID, "app", APP, 3);
        host.files().write(BUNDLES + PAUSE + "/config.json", """
                {"annotations": {"io.kubernetes.cri.container-type": "sandbox"}}""");

        assertThat(workloads()).containsExactly("kubelet shop/web");
        Inventory inventory = host.open().inventory();
        assertThat(new Selection(inventory, Optional.empty()).workloads(CgroupPath.of(pod)))
                .extracting(CgroupIdentity::name)
                .containsExactly("app", "(sandbox)");
        CgroupIdentity app = inventory.ofProcess(70).orElseThrow();
        assertThat(app.fullName()).isEqualTo("shop/web/app");
        assertThat(app.pod().orElseThrow().qos()).hasToString(qos);
        assertThat(inventory.restarts(app)).hasValue(3);
        for (String name : List.of("web", "shop/web", "pod/web", UID, pod)) {
            assertThat(host.find(name)).as(name).containsExactly("shop/web");
        }
        for (String name : List.of("web/app", "shop/web/app", "a1a1a1", "containerd://" + APP)) {
            assertThat(host.find(name)).as(name).containsExactly("shop/web/app");
        }
    }

    @ParameterizedTest
    @CsvSource({
        "/cglet_1a.slice/cglet_1a-pods.scope/pods/burstable/pod0f1e-2d3c, ID",
        "/cglet_1a.slice/cglet_1a-pods.slice/cglet_1a-pods-pod0f1e_2d3c.slice, cri-containerd-ID.scope"
    })
    void anotherAgentsImagePodIsNamedThroughItsSandbox(String pod, String leaf) throws IOException {
        host = new TestHost(folder, CgroupVersion.V2);
        host.cgroup(pod + "/" + leaf.replace("ID", APP));
        host.cgroup(pod + "/" + leaf.replace("ID", PAUSE));
        host.files().write("/srv/other/pod-state/" + UID + ".json", """
                {"data": {"pod": {"wish": {"desired": {"pod": {"metadata": {"name": "web"}}}}}}}""");
        assertThat(host.find("web")).isEmpty();

        host.files().write(BUNDLES + PAUSE + "/config.json", """
                {"annotations": {"io.kubernetes.cri.sandbox-log-directory": "/srv/other/sandboxes/0f1e-2d3c/containers"}}""");
        assertThat(host.find("web")).containsExactly("default/web");
    }

    @Test
    void aLogFolderInPodLogsDirNamesItsAgentsStateFolder() throws IOException {
        host = new TestHost(folder, CgroupVersion.V2);
        host.cgroup("/cglet_1a.slice/cglet_1a-pods.scope/pods/burstable/pod0f1e-2d3c/" + PAUSE);
        host.files().write("/srv/other/pod-state/" + UID + ".json", """
                {"data": {"pod": {"wish": {"desired": {"pod": {"metadata": {"name": "web"}}}}}}}""");
        host.files().write(BUNDLES + PAUSE + "/config.json", """
                {"annotations": {"io.kubernetes.cri.sandbox-log-directory": "/logs/web"}}""");
        host.files().write("/logs/web/" + StateDir.POINTER, "/srv/other");

        assertThat(host.find("web")).containsExactly("default/web");
    }

    @Test
    void dockerPodmanAndSystemdAreNamedAndAnUnreadableRecordLeavesTheId() throws IOException {
        host = new TestHost(folder, CgroupVersion.V2);
        String rootless = "c3".repeat(32);
        String unknown = "d4".repeat(32);
        host.cgroup("/docker/" + unknown);
        host.cgroup("/machine.slice/libpod-" + PAUSE + ".scope/container").memoryLimit(48 * MI);
        host.cgroup("/machine.slice/libpod-conmon-" + PAUSE + ".scope");
        host.cgroup("/system.slice/docker-" + APP + ".scope");
        host.cgroup("/system.slice/idle.mount").set("pids.current", 0);
        host.cgroup("/system.slice/ssh.service/inner");
        host.cgroup("/user.slice/user-1000.slice/user@1000.service/user.slice/libpod-" + rootless + ".scope");
        host.files().write("/etc/docker/daemon.json", "{\"data-root\": \"/data\"}");
        host.files().write("/data/containers/" + APP + "/config.v2.json", "{\"Name\": \"/db\", \"RestartCount\": 2}");
        host.files().write("/data/containers/" + unknown + "/config.v2.json", "{\"Name\": \"/half writ");
        String index = "/containers/storage/overlay-containers/containers.json";
        host.files().write("/var/lib" + index, "[{\"id\": \"" + PAUSE + "\", \"names\": [\"cache\"]}]");
        host.files().write("/etc/passwd", "ann:x:1000:1000::/home/ann:/bin/sh\n");
        host.files().write("/home/ann/.local/share" + index, "[{\"id\": \"" + rootless + "\", \"names\": [\"blog\"]}]");

        assertThat(workloads())
                .containsExactly(
                        "docker d4d4d4d4d4d4", "podman cache", "docker db", "systemd ssh.service", "podman blog");
        assertThat(TestHost.value(host.explain("cache").sections().get(0), Setting.MEMORY_MAX)
                        .effective())
                .contains("48Mi");
        assertThat(host.find("ssh")).containsExactly("ssh.service");
        assertThat(host.explain("db").sections().get(0).restarts()).hasValue(2);
    }

    @Test
    void aPodWinsOverAUnitAndANamespaceSettlesWhichPod() throws IOException {
        host = new TestHost(folder, CgroupVersion.V2);
        host.cgroup("/system.slice/web.service");
        host.cgroup("/kubepods/pod1-1");
        host.cgroup("/kubepods/pod2-2");
        host.files().kubeletLogs("live", "web", "1-1", "app", APP, 0);
        host.files().kubeletLogs("test", "web", "2-2", "app", PAUSE, 0);

        assertThat(host.find("web")).containsExactly("live/web", "test/web");
        assertThat(host.open().inventory().find("web", Optional.of("test")))
                .extracting(CgroupIdentity::name)
                .containsExactly("test/web");
        assertThat(host.find("/../../proc")).isEmpty();
    }

    @Test
    void aStaticPodIsCheckedAgainstItsManifest() throws IOException {
        host = new TestHost(folder, CgroupVersion.V2);
        host.files().write("/etc/kubernetes/manifests/web.yaml", """
                apiVersion: v1
                kind: Pod
                metadata: {name: web, namespace: shop}
                spec:
                  containers:
                  - {name: app, image: nginx, resources: {requests: {cpu: 250m}, limits: {memory: 64Mi}}}
                """);
        host.files().kubeletLogs("shop", "web-box", "0f1e", "app", APP, 0);
        host.cgroup("/kubepods/burstable/pod0f1e").weight(10).memoryLimit(64 * MI);
        Cgroup app = host.cgroup("/kubepods/burstable/pod0f1e/" + APP).memoryLimit(64 * MI);

        // Runtimes turn 256 shares into either weight.
        for (int weight : List.of(10, 35)) {
            app.weight(weight);
            assertThat(host.explain("shop/web-box").diagnoses()).isEmpty();
        }
        app.memoryLimit(32 * MI);
        Explanation explanation = host.explain("shop/web-box");
        assertThat(only(Code.DIFFERS_FROM_SPEC, explanation))
                .contains("web.yaml", "memory.max is \"33554432\", and should be \"67108864\"");
        assertThat(TestHost.value(explanation.sections().get(1), Setting.MEMORY_MAX)
                        .field())
                .contains("resources.limits.memory: 64Mi");
    }

    @Test
    void anyOtherPodIsCheckedAgainstTheRuntimesRecord() throws IOException {
        host = new TestHost(folder, CgroupVersion.V2);
        host.files().kubeletLogs("shop", "web", UID, "app", APP, 0);
        host.files().write(STATUS, """
                {"Resources": {"linux": {"cpu_shares": 256, "cpu_quota": 50000, "cpu_period": 100000}}}""");
        host.cgroup("/kubepods/burstable/pod" + UID + "/" + APP).weight(10).quota(10_000);

        Explanation explanation = host.explain("shop/web");
        assertThat(only(Code.DIFFERS_FROM_SPEC, explanation))
                .contains("the runtime's record", "should be \"50000 100000\"");
        assertThat(explanation.caveats()).singleElement().asString().contains("does not store this pod's spec on disk");
        assertThat(host.open()
                        .inventory()
                        .demand(explanation.subject())
                        .requests()
                        .cpuMillis())
                .isEqualTo(250);
    }

    @Test
    void aKubeletsContainerInBackOffIsFoundWithoutACgroup() throws IOException {
        host = new TestHost(folder, CgroupVersion.V2);
        host.cgroup("/kubepods/besteffort/pod" + UID + "/" + PAUSE);
        host.files().kubeletLogs("shop", "web", UID, "app", APP, 3);
        host.files().write(STATUS, "{\"FinishedAt\": " + TestHost.NOW.getEpochSecond() + "000000000, \"ExitCode\": 7}");

        for (String name : List.of("shop/web", "shop/web/app", "a1a1a1a1")) {
            assertThat(only(Code.BACK_OFF, host.explain(name)))
                    .contains("until about 2025-01-01T12:00:40Z", "exit code 7", "kubectl logs -n shop web -c app");
        }
    }
}
