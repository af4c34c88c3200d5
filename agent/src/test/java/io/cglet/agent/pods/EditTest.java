package io.cglet.agent.pods;

import static io.cglet.agent.pods.TestNode.MI;
import static io.cglet.agent.pods.TestNode.pod;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.linux.KernelException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class EditTest {
    private static final String RESOURCES = "/containerStatuses/0/resources";

    private TestNode node = new TestNode();

    private static String web(String resources) {
        return web("", "resources: {" + resources + "}");
    }

    private static String web(String annotations, String fields) {
        return pod("web", annotations, "containers: [{name: app, command: [x], " + fields + "}]");
    }

    private CgroupPath leaf() {
        return node.run("web/app").launch.cgroup();
    }

    private void uses(long anonymousMebibytes, long cacheMebibytes) {
        node.kernel.setMemoryUse(leaf(), new Bytes(anonymousMebibytes * MI), new Bytes(cacheMebibytes * MI));
    }

    @ParameterizedTest
    @CsvSource({"V2, cpu.max, 200000 100000, 10000 100000", "V1, cpu.cfs_quota_us, 200000, 10000"})
    void theSameProcessGetsHigherAndLowerLimits(CgroupVersion version, String file, String high, String low)
            throws KernelException {
        node = new TestNode(version);
        node.want(web("limits: {cpu: 500m, memory: 64Mi}"));
        node.want(web("limits: {cpu: 2, memory: 128Mi}"));
        assertThat(node.read(leaf(), file)).isEqualTo(high);
        node.want(web("limits: {cpu: 100m, memory: 32Mi}"));
        assertThat(node.read(leaf(), file)).isEqualTo(low);
        assertThat(node.read(leaf().parent(), file)).isEqualTo(low);
        assertThat(node.done()).containsExactly("start web/app");
        assertThat(node.status("web", RESOURCES + "/limits/memory")).isEqualTo("32Mi");
        assertThat(node.status("web", "/observedGeneration")).isEqualTo("3");
        assertThat(node.messages("Resized")).hasSize(2);
        assertThat(node.messages("DriftRepaired")).isEmpty();
    }

    @Test
    void aResizePolicyRestartsForItsOwnResourceOnly() {
        String policy = "resizePolicy: [{resourceName: memory, restartPolicy: RestartContainer}], resources: {limits: ";
        node.want(web("", policy + "{cpu: 1, memory: 64Mi}}"));
        node.want(web("", policy + "{cpu: 2, memory: 64Mi}}"));
        assertThat(node.done()).containsExactly("start web/app");
        node.want(web("", policy + "{cpu: 2, memory: 96Mi}}"));
        assertThat(node.done()).containsExactly("SIGTERM web/app", "start web/app");
        assertThat(node.status("web", RESOURCES + "/limits/memory")).isEqualTo("96Mi");
    }

    @Test
    void aResizeThatDoesNotFitIsDeferredOrInfeasible() {
        String other = pod("other", "containers: [{name: app, command: [x], resources: {requests: {cpu: 2}}}]");
        node.want(web("requests: {cpu: 1}"), other);
        node.want(web("requests: {cpu: 9}"), other);
        assertThat(node.condition("web", "PodResizePending")).isEqualTo("True Infeasible");
        node.want(web("requests: {cpu: 3}"), other);
        assertThat(node.condition("web", "PodResizePending")).isEqualTo("True Deferred");
        assertThat(node.status("web", "/containerStatuses/0/allocatedResources/cpu"))
                .isEqualTo("1");
        node.want(web("requests: {cpu: 3}"));
        assertThat(node.condition("web", "PodResizePending")).isEmpty();
        assertThat(node.status("web", RESOURCES + "/requests/cpu")).isEqualTo("3");
    }

    @ParameterizedTest
    @CsvSource({"V2, memory.max", "V1, memory.limit_in_bytes"})
    void aMemoryCutReclaimsCacheAndWaitsForTheRest(CgroupVersion version, String file) throws KernelException {
        node = new TestNode(version);
        node.want(web("limits: {memory: 256Mi}"));
        uses(100, 100);
        node.want(web("limits: {memory: 128Mi}"));
        assertThat(node.read(leaf(), file)).isEqualTo(Long.toString(128 * MI));

        node.want(web("limits: {memory: 64Mi}"));
        node.advanceSeconds(30);
        assertThat(node.read(leaf(), file)).isEqualTo(Long.toString(128 * MI));
        assertThat(node.condition("web", "PodResizeInProgress")).isEqualTo("True MemoryInUse");
        assertThat(node.status("web", RESOURCES + "/limits/memory")).isEqualTo("128Mi");

        uses(40, 0);
        node.advanceSeconds(1);
        assertThat(node.read(leaf(), file)).isEqualTo(Long.toString(64 * MI));
        assertThat(node.condition("web", "PodResizeInProgress")).isEmpty();
        assertThat(node.done()).containsExactly("start web/app");
    }

    @Test
    void annotationsApplyAndGoAwayInPlace() throws KernelException {
        node.want(web(""));
        node.want(web("cglet/pids: '40'", ""));
        assertThat(node.read(leaf().parent(), "pids.max")).isEqualTo("40");
        node.want(web(""));
        assertThat(node.read(leaf().parent(), "pids.max")).isEqualTo("max");
        assertThat(node.done()).containsExactly("start web/app");
    }

    @Test
    void otherChangesRestartOnlyTheContainersThatTheyTouch() {
        node.want(pod("p", "containers: [{name: a, command: [x]}, {name: b, command: [x]}, {name: c, command: [x]}]"));
        node.done();
        node.want(
                pod("p", "containers: [{name: a, command: [x]}, {name: b, command: [new]}, {name: d, command: [x]}]"));
        assertThat(node.done()).containsExactlyInAnyOrder("SIGTERM p/b", "SIGTERM p/c", "start p/b", "start p/d");
    }

    @Test
    void anEditThatCannotBeEnforcedChangesNothing() {
        node.want(web(""));
        node.want(pod("web", "hostUsers: false, containers: [{name: app, command: [new]}]"));
        assertThat(node.done()).containsExactly("start web/app");
        assertThat(node.messages("InvalidManifest")).singleElement().asString().contains("spec.hostUsers");
    }
}
