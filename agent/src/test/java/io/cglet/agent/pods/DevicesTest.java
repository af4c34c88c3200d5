package io.cglet.agent.pods;

import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.model.api.ClusterNode;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.linux.KernelException;
import io.cglet.cgroupfs.machine.NumaMemory;
import io.cglet.cgroupfs.machine.Topology;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class DevicesTest {
    private static final String GPU = "example.com/gpu";
    private static final String WAITING = "/containerStatuses/0/state/waiting/message";
    private static final String HEALTH = "/containerStatuses/0/allocatedResourcesStatus/0/resources/0/health";

    private final TestNode node = new TestNode();
    private FakeDevicePlugin plugin = new FakeDevicePlugin(node, GPU, "a", "b", "c");

    private static String container(String name, int count) {
        return "{name: %s, command: [x], resources: {limits: {%s: %d}}}".formatted(name, GPU, count);
    }

    private static String wanting(String name, int count) {
        return TestNode.pod(name, "containers: [" + container("app", count) + "]");
    }

    private void list() {
        plugin.list();
        node.settle();
    }

    private List<String> devices(String run) {
        return FakeDevicePlugin.devicesOf(node.run(run).launch);
    }

    @Test
    void podsWaitForThePluginAndThenForEachOthersDevices() {
        node.want(wanting("one", 2), wanting("two", 2));
        assertThat(node.status("one", "/message")).contains("start its device plugin");

        list();
        assertThat(devices("one/app")).containsExactly("a", "b");
        assertThat(node.status("two", "/reason")).isEqualTo("OutOf" + GPU);

        node.want(wanting("two", 2));
        assertThat(devices("two/app")).containsExactly("a", "b");
        assertThat(node.messages("FailedAllocateDevices")).isEmpty();
    }

    @Test
    void anInitContainersDevicesAreReusedAndASidecarsAreNotAndThePluginsPreferenceCounts() {
        plugin = new FakeDevicePlugin(node, GPU, "a", "b", "c", "d", "e");
        plugin.prefers = true;
        list();

        node.want(TestNode.pod(
                "p",
                "initContainers: [%s, %s], containers: [%s]"
                        .formatted(
                                container("init", 2),
                                container("side", 1).replace("command", "restartPolicy: Always, command"),
                                container("app", 2))));
        node.exit("p/init", 0);

        assertThat(plugin.calls)
                .containsExactly(
                        "prefer 2 of [a, b, c, d, e] with []",
                        "allocate [e, d]",
                        "allocate [e]",
                        "prefer 2 of [d, a, b, c] with [d]",
                        "allocate [d, c]");
        assertThat(devices("p/app")).containsExactly("d", "c");
    }

    @Test
    void aRunningPodNeedsNoPluginAfterTheAgentsRestartAndANewOneWaitsForIt() {
        list();
        node.want(wanting("old", 1));
        node.restartAgent();
        node.want(wanting("old", 1), wanting("new", 1));
        node.exit("old/app", 1);

        assertThat(devices("old/app")).containsExactly("a");
        assertThat(node.status("old", HEALTH)).isEqualTo("Unknown");
        assertThat(node.status("new", "/message"))
                .isEqualTo("Pod waits: the device plugin for example.com/gpu is not registered");

        list();
        assertThat(devices("new/app")).containsExactly("b");
        assertThat(plugin.calls).containsExactly("allocate [a]", "allocate [b]");
    }

    @Test
    void afterARebootEachPodIsAllocatedItsOldDevicesAnew() {
        list();
        node.want(wanting("first", 1), wanting("second", 1));
        node.want(wanting("second", 1));
        node.reboot();
        node.want(wanting("second", 1), wanting("urgent", 2).replace("containers:", "priority: 5, containers:"));
        assertThat(node.running()).isEmpty();

        plugin.calls.clear();
        list();
        assertThat(plugin.calls).containsExactlyInAnyOrder("allocate [a, c]", "allocate [b]");
        assertThat(devices("second/app")).containsExactly("b");
    }

    @Test
    void anUnhealthyDeviceIsShownAndIsGivenToNobodyAndItsHolderRunsOn() {
        list();
        node.want(wanting("holder", 1));
        plugin.unhealthy.addAll(List.of("a", "b"));
        list();
        node.want(wanting("holder", 1), wanting("next", 1));

        assertThat(node.status("holder", HEALTH)).isEqualTo("Unhealthy");
        assertThat(node.messages("DeviceUnhealthy")).contains("Its device a of example.com/gpu is unhealthy");
        assertThat(node.status("next", "/reason")).isEqualTo("DevicesUnavailable");

        plugin.unhealthy.remove("a");
        list();
        assertThat(devices("next/app")).containsExactly("c");
    }

    @Test
    void aSlowOrFailingPluginHoldsUpOnlyItsOwnPodsAndSaysSo() {
        new FakeDevicePlugin(node, "example.com/nic", "n").list();
        plugin.hangs = true;
        list();
        node.want(
                wanting("slow", 1),
                wanting("other", 1).replace("gpu", "nic"),
                TestNode.pod("plain", "containers: [{name: app, command: [x]}]"));
        node.advanceSeconds(7);

        assertThat(node.running()).containsExactlyInAnyOrder("other/app", "plain/app");
        assertThat(node.status("slow", WAITING)).isEqualTo("Waiting for the device plugin for example.com/gpu for 7s");

        plugin.fails = true;
        plugin.goOn();
        node.settle();
        assertThat(node.status("slow", WAITING))
                .isEqualTo("the device plugin for example.com/gpu: the firmware is missing");

        plugin.fails = false;
        node.advanceSeconds(5);
        assertThat(devices("slow/app")).containsExactly("a");
    }

    @Test
    void aPluginThatAsksIsCalledBeforeEveryStart() {
        plugin.wantsPreStart = true;
        list();
        node.want(wanting("p", 1));
        plugin.die();
        node.settle();
        node.exit("p/app", 1);
        assertThat(node.status("p", WAITING)).contains("is not registered");

        list();
        assertThat(node.running()).containsExactly("p/app");
        assertThat(plugin.calls).containsExactly("allocate [a]", "preStart [a]", "preStart [a]");
    }

    @Test
    void nothingIsGivenOutThatCannotBeRecordedNorWhileAHoldersRecordIsLost() {
        list();
        node.store.full = true;
        node.want(wanting("one", 1));
        assertThat(node.status("one", WAITING)).contains("No space left");

        node.store.full = false;
        node.advanceSeconds(5);
        node.devices.disk.files.clear();
        node.restartAgent();
        list();
        node.want(wanting("one", 1), wanting("two", 1));
        assertThat(node.status("two", WAITING))
                .contains("no record of which devices of example.com/gpu pod default/one has");

        node.exit("one/app", 1);
        node.advanceSeconds(5);
        assertThat(List.of(devices("one/app"), devices("two/app")))
                .containsExactlyInAnyOrder(List.of("a"), List.of("b"));
    }

    @Test
    void anEditOfTheCountRestartsThePodAndAQuotaBoundsIt() {
        String quota =
                "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {requests.example.com/gpu: 2}}}";
        list();
        node.want(quota, wanting("p", 1));
        node.want(quota, wanting("p", 2));
        node.want(quota, wanting("p", 2), wanting("more", 1));

        assertThat(devices("p/app")).containsExactly("a", "b");
        assertThat(node.status("more", "/reason")).isEqualTo("ExceededQuota");
    }

    @Test
    void aClustersPodWaitsForAnAbsentPluginHoweverLongAndAResourceThatNobodyWantsIsWithdrawn() {
        new FakeDevicePlugin(node, "example.com/nic", "n").list();
        list();
        node.restartAgent();
        BoundPods.offer(
                node, ClusterNode.NONE, List.of(BoundPods.pod("p", "containers: [" + container("app", 1) + "]")));
        node.advanceSeconds(1000);

        assertThat(node.status("p", "/phase") + " " + node.status("p", "/reason"))
                .isEqualTo("Pending DevicesUnavailable");
        assertThat(node.reconciler.queries().devices().resources()).containsOnlyKeys(GPU);

        list();
        assertThat(devices("p/app")).containsExactly("a");
    }

    @Test
    void cpusMemoryAndDevicesLandOnOneNumaNodeAndStayThere() throws KernelException {
        NumaMemory each = new NumaMemory(new Bytes(2048 * TestNode.MI), Map.of());
        node.withHardware(TestNode.CAPACITY
                .hardware()
                .withTopology(Topology.uniform(2, 2, 1))
                .withNumaMemory(Map.of(0, each, 1, each)));
        node.reload(
                "{cpuManagerPolicy: static, reservedSystemCPUs: '0', memoryManagerPolicy: Static, topologyManagerPolicy: single-numa-node,"
                        + " reservedMemory: [{numaNode: 0, limits: {memory: 100Mi}}]}");
        node.restartAgent();
        plugin = new FakeDevicePlugin(node, GPU, "a@0", "b@1", "c@1");
        list();
        String aligned = wanting("aligned", 2).replace("limits: {", "limits: {cpu: 1, memory: 1Gi, ");
        String shared = TestNode.pod(
                "shared", "containers: [{name: app, command: [x], resources: {limits: {cpu: 100m, memory: 1500Mi}}}]");
        String split = wanting("split", 1).replace("limits: {", "limits: {cpu: 100m, memory: 600Mi, ");
        node.want(aligned, shared, split);
        node.restartAgent();
        list();

        assertThat(devices("aligned/app")).containsExactly("b", "c");
        assertThat(List.of(cpuset("aligned"), cpuset("shared"))).containsExactly("2 1", "0-1,3 0");
        assertThat(node.status("split", "/reason")).isEqualTo("TopologyAffinityError");
        assertThat(node.status("split", "/message"))
                .endsWith("600Mi of memory fit on 1; 1 of example.com/gpu fit on 0");

        node.want(aligned.replace("1Gi", "900Mi"), shared);
        assertThat(node.condition("aligned", "PodResizePending")).isEqualTo("True Infeasible");

        node.configure("{}");
        assertThat(cpuset("shared")).isEqualTo("0-3 0-1");
    }

    private String cpuset(String pod) throws KernelException {
        CgroupPath cgroup = node.run(pod + "/app").launch.cgroup();
        return node.read(cgroup, "cpuset.cpus") + " " + node.read(cgroup, "cpuset.mems");
    }

    @Test
    void aCallThatHangsHoldsUpNobodyOnceItsPodHasGone() {
        plugin.hangs = true;
        list();
        node.want(wanting("gone", 1));
        plugin.hangs = false;
        node.want(wanting("gone", 1), wanting("next", 1));
        assertThat(node.running()).isEmpty();

        node.want(wanting("next", 1));
        assertThat(devices("next/app")).containsExactly("a");

        plugin.goOn();
        node.settle();
        assertThat(node.running()).containsExactly("next/app");
    }
}
