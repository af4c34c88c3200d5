package io.cglet.agent.resources;

import static io.cglet.cgroupfs.CgroupVersion.V1;
import static io.cglet.cgroupfs.CgroupVersion.V2;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.config.ConfigReader;
import io.cglet.agent.config.NodeConfig;
import io.cglet.agent.document.Problem;
import io.cglet.agent.manifest.ManifestReader;
import io.cglet.agent.manifest.Manifests;
import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.IoLimit;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.WeightCurve;
import java.io.IOException;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The rules that the kubelet's recordings do not reach. */
class ResourcePlannerTest {
    private static final long MI = 1 << 20;
    private static final NodeResources NODE = new NodeResources(
            OptionalLong.of(2000), OptionalLong.of(1000 * MI), OptionalLong.of(1000), new Bytes(4096));
    private static final BlockDevice DISK = new BlockDevice(8, 0);
    private static final String LIMITED = "containers: [{name: a, resources: {limits: {cpu: 500m, memory: 100Mi}}}]";

    private static NodeConfig config(String yaml) {
        return ConfigReader.read("config.yaml", yaml.getBytes(UTF_8)).config().orElseThrow();
    }

    private static PodPlan plan(CgroupVersion version, String config, String annotations, String spec) {
        String text = "{apiVersion: v1, kind: Pod, metadata: {name: p, annotations: {%s}}, spec: {%s}}"
                .formatted(annotations, spec);
        Manifests manifests = new ManifestReader(true).read("pod.yaml", text.getBytes(UTF_8));
        assertThat(manifests.problems()).noneMatch(Problem::isError);
        DiskResolver disks = path -> {
            if (path.startsWith("/tmp")) {
                throw new IOException(path + " has no disk");
            }
            return DISK;
        };
        return new ResourcePlanner(config(config), NODE, version, disks)
                .planPod(manifests.workloads().get(0).template());
    }

    private static CgroupSettings first(PodPlan plan) {
        return plan.containers().get(0).cgroup().settings();
    }

    @Test
    void containersInheritPodLevelLimits() {
        PodPlan plan = plan(
                V2,
                "",
                "",
                "resources: {limits: {cpu: 1, memory: 200Mi}}, overhead: {memory: 10Mi}, containers: [{name: a}]");

        assertThat(plan.qosClass()).isEqualTo(QosClass.GUARANTEED);
        assertThat(plan.limits()).isEqualTo(new Amounts(1000, 210 * MI));
        assertThat(first(plan).memoryMax()).isEqualTo(Limit.of(200 * MI));
        assertThat(first(plan).cpuQuotaMicros()).isEqualTo(Limit.of(100_000));
        assertThat(first(plan).cpuShares().value()).isEqualTo(1024);
    }

    @Test
    void aPodLevelRequestDefaultsToTheContainersTotal() {
        PodPlan plan = plan(V2, "", "", "resources: {limits: {cpu: 1, memory: 200Mi}}, " + LIMITED);

        assertThat(plan.qosClass()).isEqualTo(QosClass.BURSTABLE);
        assertThat(plan.requests()).isEqualTo(new Amounts(500, 100 * MI));
    }

    @Test
    void containersShareWhatIsLeftOfAPodLevelRequestInTheirScores() {
        PodPlan plan = plan(
                V2,
                "",
                "",
                "resources: {requests: {memory: 300Mi}}, containers: [{name: a, resources: {requests: {memory: 100Mi}}}, {name: b}]");

        assertThat(plan.containers()).map(ContainerPlan::oomScoreAdj).containsExactly(800, 900);
    }

    @Test
    void anUnlimitedInitContainerLiftsThePodsLimitUnlessALimitedSidecarPrecedesIt() {
        String sidecar = "{name: s, restartPolicy: Always, resources: {limits: {cpu: 100m}}}";

        assertThat(plan(V2, "", "", "initContainers: [{name: i}, " + sidecar + "], " + LIMITED)
                        .limits())
                .isEqualTo(Amounts.NONE);
        assertThat(plan(V2, "", "", "initContainers: [" + sidecar + ", {name: i}], " + LIMITED)
                        .limits())
                .isEqualTo(new Amounts(600, 0));
    }

    @Test
    void onlyNodeCriticalPodsAreSparedByTheOomKiller() {
        String spec = "containers: [{name: a}], priorityClassName: system-%s-critical";

        assertThat(plan(V2, "", "", spec.formatted("node")).containers().get(0).oomScoreAdj())
                .isEqualTo(-997);
        assertThat(plan(V2, "", "", spec.formatted("cluster"))
                        .containers()
                        .get(0)
                        .oomScoreAdj())
                .isEqualTo(1000);
    }

    @Test
    void theQuotaFollowsItsSettingsAndTheBurstFollowsTheQuota() {
        PodPlan plan = plan(V2, "cpuCFSQuotaPeriod: 10ms", "cglet/cpu-burst: 50%", LIMITED);

        for (CgroupSettings settings : List.of(plan.cgroup().settings(), first(plan))) {
            assertThat(settings.cpuQuotaMicros()).isEqualTo(Limit.of(5000));
            assertThat(settings.cpuPeriodMicros()).isEqualTo(10_000);
            assertThat(settings.cpuBurstMicros()).isEqualTo(2500);
        }
        assertThat(first(plan(V2, "cpuCFSQuota: false", "", LIMITED)).cpuQuotaMicros())
                .isEqualTo(Limit.UNLIMITED);
    }

    @Test
    void theQuadraticCurveIsForContainersOnly() {
        PodPlan plan = plan(V2, "cglet: {cpuWeight: quadratic}", "", LIMITED);

        assertThat(first(plan).weightCurve()).isEqualTo(WeightCurve.QUADRATIC);
        assertThat(plan.cgroup().settings().weightCurve()).isEqualTo(WeightCurve.LINEAR);
    }

    @ParameterizedTest
    @CsvSource({"64, 100, 64", "200, 100, 100", "200, -1, 200"})
    void thePidsAnnotationNeverPassesTheNodesLimit(int asked, int ofNode, long expected) {
        assertThat(plan(V2, "podPidsLimit: " + ofNode, "cglet/pids: '" + asked + "'", LIMITED)
                        .cgroup()
                        .settings()
                        .pidsMax())
                .isEqualTo(Limit.of(expected));
    }

    @Test
    void ioLimitsSitOnThePodOnV2AndOnContainersOnV1() {
        String io = "cglet/io: /dev/sda1 wbps=2Mi; /var wbps=1Mi riops=100";
        Map<BlockDevice, IoLimit> merged =
                Map.of(DISK, new IoLimit(Limit.UNLIMITED, Limit.of(MI), Limit.of(100), Limit.UNLIMITED));

        assertThat(plan(V2, "", io, LIMITED).cgroup().settings().ioLimits()).isEqualTo(merged);
        assertThat(first(plan(V2, "", io, LIMITED)).ioLimits()).isEmpty();
        assertThat(first(plan(V1, "", io, LIMITED)).ioLimits()).isEqualTo(merged);
        assertThat(plan(V2, "", "cglet/io: /tmp wbps=1Mi", LIMITED).refusals())
                .singleElement()
                .hasToString("metadata.annotations[cglet/io]: /tmp has no disk");
    }

    @ParameterizedTest
    @CsvSource({
        "V2, false, '', true, true", "V2, true, '', false, false", "V2, true, cglet/oom-kill: container, true, true",
        "V2, false, cglet/oom-kill: process, false, false", "V1, false, '', false, false",
                "V1, false, cglet/oom-kill: container, true, false"
    })
    void whatAnOomKillTakes(CgroupVersion version, boolean single, String annotation, boolean whole, boolean byKernel) {
        PodPlan plan = plan(version, "singleProcessOOMKill: " + single, annotation, LIMITED);

        assertThat(plan.containers().get(0).oomKillsContainer()).isEqualTo(whole);
        assertThat(first(plan).oomGroup()).isEqualTo(byKernel);
    }

    @Test
    void v1GetsNoMemoryQosButStillNoSwap() {
        CgroupSettings settings = first(plan(V1, "featureGates: {MemoryQoS: true}", "", LIMITED));

        assertThat(settings.memoryMin()).isEqualTo(Bytes.ZERO);
        assertThat(settings.swapMax()).isEqualTo(Limit.of(0));
    }

    @Test
    void admissionTellsNotNowFromNever() {
        PodPlan small = plan(V2, "", "", LIMITED);
        PodPlan large = plan(V2, "", "", LIMITED.replace("100Mi", "901Mi"));

        assertThat(admit(config(""), NODE, small, Collections.nCopies(3, small)))
                .isEmpty();
        assertThat(admit(config(""), NODE, small, Collections.nCopies(4, small)))
                .contains(new Admission.Rejection(
                        "OutOfcpu", "it requests 500m of cpu, but other pods hold 2 of the allocatable 2", false));
        assertThat(admit(config(""), NODE, large, List.of()))
                .contains(new Admission.Rejection(
                        "OutOfmemory", "it requests 901Mi of memory, but only 900Mi is allocatable", true));
        assertThat(admit(config("maxPods: 1"), NODE, small, List.of(small)).map(Admission.Rejection::reason))
                .contains("OutOfpods");
    }

    @Test
    void reservationsMustLeaveSomethingForPods() {
        assertThat(NODE.overReservation(config("kubeReserved: {cpu: 1}"))).isEmpty();
        assertThat(NODE.overReservation(config("kubeReserved: {cpu: 1}\nsystemReserved: {cpu: 1}")))
                .isPresent();
    }

    private static Optional<Admission.Rejection> admit(
            NodeConfig config, NodeResources node, PodPlan candidate, List<PodPlan> running) {
        Admission admission = new Admission(config, node);
        running.forEach(admission::count);
        return admission.admit(candidate);
    }
}
