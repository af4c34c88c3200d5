package io.cglet.agent.policy.resources;

import static io.cglet.cgroupfs.CgroupVersion.V1;
import static io.cglet.cgroupfs.CgroupVersion.V2;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.model.config.ConfigReader;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.model.document.Problem;
import io.cglet.agent.model.manifest.ManifestReader;
import io.cglet.agent.model.manifest.Manifests;
import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.CgroupVersion;
import io.cglet.cgroupfs.IoLimit;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.WeightCurve;
import io.cglet.cgroupfs.machine.Topology;
import java.io.IOException;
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
            OptionalLong.of(2000),
            OptionalLong.of(1000 * MI),
            OptionalLong.of(1000),
            new Bytes(4096),
            OptionalLong.empty(),
            new Hardware(
                    "amd64",
                    new Bytes(400 * MI),
                    Optional.of(Map.of(new Bytes(2 * MI), new Bytes(10 * MI))),
                    Topology.UNKNOWN));
    private static final BlockDevice DISK = new BlockDevice(8, 0);
    private static final String LIMITED = "containers: [{name: a, resources: {limits: {cpu: 500m, memory: 100Mi}}}]";

    private static NodeConfig config(String yaml) {
        return ConfigReader.read("config.yaml", yaml.getBytes(UTF_8)).config().orElseThrow();
    }

    private static PodPlan plan(CgroupVersion version, String config, String annotations, String spec) {
        return plan(NODE, version, config, annotations, spec);
    }

    private static PodPlan plan(
            NodeResources node, CgroupVersion version, String config, String annotations, String spec) {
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
        return new ResourcePlanner(config(config), node, version, disks)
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

    @ParameterizedTest
    @CsvSource({"V2, true, 8", "V2, false, 0", "V1, true, 0"})
    void memoryLimitsHaveRoomForHugePagesWhereThoseCountAsMemory(CgroupVersion version, boolean counted, long roomMi) {
        NodeResources node = NODE.with(
                NODE.storageBytes(),
                new Hardware("amd64", Bytes.ZERO, NODE.hardware().hugePages(), Topology.UNKNOWN, counted, Map.of()));
        PodPlan plan = plan(node, version, "featureGates: {MemoryQoS: true}", "", """
        containers: [{name: a, resources: {requests: {memory: 10Mi}, limits: {memory: 20Mi, hugepages-2Mi: 8Mi}}},
          {name: b, resources: {limits: {memory: 30Mi}}}]""");

        assertThat(first(plan).memoryMax()).isEqualTo(Limit.of((20 + roomMi) * MI));
        assertThat(first(plan).memoryHigh()).isEqualTo(version == V2 ? Limit.of((19 + roomMi) * MI) : Limit.UNLIMITED);
        assertThat(plan.containers().get(1).cgroup().settings().memoryMax()).isEqualTo(Limit.of(30 * MI));
        assertThat(plan.cgroup().settings().memoryMax()).isEqualTo(Limit.of((50 + roomMi) * MI));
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
    void memoryLowProtectsRequestsWithoutThrottling() {
        CgroupSettings settings = first(plan(V2, "cglet: {memoryLow: true}", "", LIMITED));

        assertThat(settings.memoryLow()).isEqualTo(new Bytes(100 * MI));
        assertThat(settings.memoryMin()).isEqualTo(Bytes.ZERO);
        assertThat(first(plan(V1, "cglet: {memoryLow: true}", "", LIMITED)).memoryLow())
                .isEqualTo(Bytes.ZERO);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            V2 | containers: [{name: a, resources: {requests: {memory: 250Mi}}}] | 100
            V1 | containers: [{name: a, resources: {requests: {memory: 250Mi}}}] | 0
            V2 | containers: [{name: a, resources: {limits: {memory: 250Mi}}}]   | 0
            V2 | containers: [{name: a, resources: {requests: {cpu: 1}}}]        | 0
            V2 | priorityClassName: system-cluster-critical, containers: [{name: a, resources: {requests: {memory: 250Mi}}}] | 0
            """)
    void limitedSwapGoesToBurstableContainersByTheirRequest(CgroupVersion version, String spec, long swapMi) {
        assertThat(first(plan(version, "memorySwap: {swapBehavior: LimitedSwap}", "", spec))
                        .swapMax())
                .isEqualTo(Limit.of(swapMi * MI));
    }

    @Test
    void anAnnotationReplacesOnlyTheRatesOfTheDefaultIoLimitThatItNames() {
        PodPlan plan = plan(V2, "cglet: {defaultIo: /dev/sda wbps=100 riops=50}", "cglet/io: /data wbps=900", LIMITED);

        assertThat(plan.cgroup().settings().ioLimits())
                .isEqualTo(Map.of(DISK, new IoLimit(Limit.UNLIMITED, Limit.of(900), Limit.of(50), Limit.UNLIMITED)));
    }

    @Test
    void hugePagesAreLimitedToWhatIsAskedFor() {
        PodPlan plan = plan(
                V2, "", "", "containers: [{name: a}, {name: b, resources: {limits: {hugepages-2048Ki: 4Mi, cpu: 1}}}]");

        assertThat(plan.requested()).containsEntry("hugepages-2Mi", 4 * MI);
        assertThat(plan.cgroup().settings().hugePagesMax()).isEqualTo(Map.of(new Bytes(2 * MI), new Bytes(4 * MI)));
        assertThat(first(plan).hugePagesMax()).isEqualTo(Map.of(new Bytes(2 * MI), Bytes.ZERO));
        assertThat(NODE.allocatable(config("")).memoryBytes()).hasValue(890 * MI);
    }

    @Test
    void qosReservedKeepsLowerTiersFromWhatHigherOnesRequest() {
        PodPlan burstable = plan(V2, "", "", "containers: [{name: a, resources: {requests: {memory: 200Mi}}}]");
        TierPlan tiers = new ResourcePlanner(config("qosReserved: {memory: 50%}"), NODE, V2, path -> DISK)
                .planTiers(List.of(plan(V2, "", "", LIMITED), burstable));

        assertThat(tiers.burstable().settings().memoryMax()).isEqualTo(Limit.of(950 * MI));
        assertThat(tiers.bestEffort().settings().memoryMax()).isEqualTo(Limit.of(850 * MI));
    }

    @Test
    void reservationsMustLeaveSomethingForPods() {
        assertThat(NODE.overReservation(config("kubeReserved: {cpu: 1}"))).isEmpty();
        assertThat(NODE.overReservation(config("kubeReserved: {cpu: 1}\nsystemReserved: {cpu: 1}")))
                .isPresent();
    }

    @Test
    void tieredReservationIsFirmForGuaranteedPodsAndSoftForBurstableOnes() {
        String tiered = "memoryReservationPolicy: TieredReservation";
        PodPlan guaranteed = plan(V2, tiered, "", LIMITED);
        PodPlan burstable = plan(V2, tiered, "", "containers: [{name: a, resources: {requests: {memory: 200Mi}}}]");
        TierPlan tiers =
                new ResourcePlanner(config(tiered), NODE, V2, path -> DISK).planTiers(List.of(guaranteed, burstable));

        assertThat(List.of(
                        first(guaranteed),
                        guaranteed.cgroup().settings(),
                        first(burstable),
                        burstable.cgroup().settings(),
                        tiers.burstable().settings(),
                        tiers.root().settings()))
                .map(it -> it.memoryMin().value() / MI + "/" + it.memoryLow().value() / MI)
                .containsExactly("100/0", "100/0", "0/200", "0/200", "0/200", "300/200");
        assertThat(first(plan(V2, "{memoryReservationPolicy: None, featureGates: {MemoryQoS: true}}", "", LIMITED))
                        .memoryMin())
                .isEqualTo(Bytes.ZERO);
    }
}
