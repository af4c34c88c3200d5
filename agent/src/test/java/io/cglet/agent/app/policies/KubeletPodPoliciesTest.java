package io.cglet.agent.app.policies;

import static io.cglet.agent.app.policies.PolicyNode.MI;
import static io.cglet.agent.app.policies.PolicyNode.policy;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import io.cglet.agent.app.observe.ObservedPod;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.policy.resources.QosClass;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.events.Subject;
import io.cglet.agent.report.history.Watched;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupTarget;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.Limit;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Policies and annotations for a kubelet's pods, under its cgroupfs driver. */
class KubeletPodPoliciesTest {
    private static final String UID = "11111111-2222-3333-4444-555555555555";
    private static final CgroupPath POD = CgroupPath.of("/kubepods/burstable/pod" + UID);
    private static final CgroupPath APP = POD.child("a".repeat(64));
    private static final String WEB = "pods: {namespace: shop, matchLabels: {app: web}}";

    @TempDir
    Path root;

    private PolicyNode node;

    @BeforeEach
    void boot() throws IOException {
        node = new PolicyNode(root, CgroupVersion.V2);
        node.kernel
                .cgroups()
                .converge(List.of(
                        new CgroupTarget(POD, CgroupSettings.DEFAULTS.withPidsMax(Limit.of(1000))),
                        new CgroupTarget(APP, CgroupSettings.DEFAULTS)));
        node.run(APP);
    }

    /** What the kubelet's API says. */
    private void report(String app, String annotations, String resources) throws IOException {
        report(Optional.of(Pod.of((ObjectNode) new YAMLMapper()
                .readTree(
                        "{metadata: {name: web, namespace: shop, labels: {app: %s}, annotations: {%s}}, spec: {containers: [{name: app, resources: {%s}}]}}"
                                .formatted(app, annotations, resources)))));
    }

    private void report(Optional<Pod> spec) {
        NamespacedName key = new NamespacedName("shop", "web");
        Watched app = new Watched(
                new Subject("Pod", key, UID, "app", false),
                POD,
                Optional.of(new Watched.Running(APP, Optional.empty())),
                0,
                Amounts.NONE,
                Amounts.NONE,
                spec,
                Optional.empty());
        node.pods.clear();
        node.pods.add(new ObservedPod(
                new Subject("Pod", key, UID, "", false),
                QosClass.BURSTABLE,
                POD,
                spec,
                MissingNode.getInstance(),
                List.of(APP),
                List.of(app)));
        node.manager.noteChange();
        node.advance(Duration.ofMillis(100));
    }

    private void resize(long quotaMicros) throws IOException {
        for (CgroupPath path : List.of(APP, POD)) {
            node.kernel.write(path, "cpu.max", quotaMicros + " 100000");
        }
    }

    @Test
    void annotationsWorkOnlyWhenAskedForAndNeverPastTheKubeletsPidsLimit() throws IOException {
        report("web", "cglet/pids: '64'", "");
        assertThat(node.read(POD, "pids.max")).isEqualTo("1000");
        node.configure("cglet: {enforceAnnotations: true}");
        assertThat(node.read(POD, "pids.max")).isEqualTo("64");
        report("web", "cglet/pids: many, cglet/backoff: max=1s", "");
        node.advanceSeconds(5);
        assertThat(node.read(POD, "pids.max")).isEqualTo("64");
        assertThat(node.messages("FailedAnnotation"))
                .satisfiesExactly(
                        it -> assertThat(it).contains("many"),
                        it -> assertThat(it).startsWith("cglet/backoff"));
        report("web", "cglet/pids: '5000'", "");
        assertThat(node.read(POD, "pids.max")).isEqualTo("1000");
    }

    @Test
    void aBurstMakesWayForAResize() throws IOException {
        resize(100_000);
        node.configure("cglet: {enforceAnnotations: true}");
        report("web", "cglet/cpu-burst: 50%", "limits: {cpu: 1}");
        assertThat(List.of(node.read(POD, "cpu.max.burst"), node.read(APP, "cpu.max.burst")))
                .containsOnly("50000");
        report("web", "cglet/cpu-burst: 50%", "limits: {cpu: 100m}");
        resize(10_000);
        node.advanceSeconds(60);
        assertThat(node.files(APP)).containsEntry("cpu.max", "10000 100000").containsEntry("cpu.max.burst", "5000");
        report("web", "", "limits: {cpu: 100m}");
        assertThat(List.of(node.read(POD, "cpu.max.burst"), node.read(APP, "cpu.max.burst")))
                .containsOnly("0");
        assertThat(node.events.all()).noneMatch(Event::warning);
    }

    @Test
    void aPolicyLeavesToTheKubeletWhatThePodsSpecHas() throws IOException {
        report("web", "", "requests: {cpu: 100m}");
        node.want(policy("cap", "", WEB, "limits: {cpu: 2, memory: 1Gi}"));
        assertThat(node.files(POD))
                .containsEntry("cpu.max", "200000 100000")
                .containsEntry("memory.max", Long.toString(1024 * MI))
                .containsEntry("cpu.weight", "100");
        assertThat(node.status("cap")).isEqualTo("Ready");

        resize(50_000);
        node.settle();
        report("web", "", "requests: {cpu: 100m}, limits: {cpu: 500m}");
        assertThat(node.read(POD, "cpu.max")).isEqualTo("50000 100000");
        assertThat(node.status("cap"))
                .startsWith("Failed: shop/web: limits.cpu is not in force")
                .contains("kubelet");
        resize(70_000);
        node.advanceSeconds(120);
        assertThat(node.read(POD, "cpu.max")).isEqualTo("70000 100000");
    }

    @Test
    void aPolicyGoesBeforeAnAnnotationAndFollowsLabelsButNotASilentKubelet() throws IOException {
        node.configure("cglet: {enforceAnnotations: true}");
        report("web", "cglet/pids: '64'", "");
        node.want(policy("cap", "cglet/pids: '32'", WEB, ""));
        assertThat(node.read(POD, "pids.max")).isEqualTo("32");
        node.pods.clear();
        node.restartAgent();
        report(Optional.empty());
        assertThat(node.read(POD, "pids.max")).isEqualTo("32");
        report("other", "cglet/pids: '64'", "");
        assertThat(node.read(POD, "pids.max")).isEqualTo("64");
        report("other", "", "");
        assertThat(node.read(POD, "pids.max")).isEqualTo("1000");
    }

    @Test
    void theAgentsOwnPodIsNoTarget() throws IOException {
        node.kernel.cgroups().attach(APP, node.ownPid);
        node.configure("cglet: {enforceAnnotations: true}");
        report("web", "cglet/pids: '2'", "");
        node.want(policy("cap", "", "pods: {namespace: '*'}", "limits: {memory: 8Mi}"));
        assertThat(node.files(POD)).containsEntry("pids.max", "1000").containsEntry("memory.max", "max");
        assertThat(node.status("cap")).isEqualTo("TargetRefused: shop/web: cglet itself runs in it");
    }
}
