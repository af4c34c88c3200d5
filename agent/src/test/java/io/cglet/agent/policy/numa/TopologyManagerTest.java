package io.cglet.agent.policy.numa;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.config.ConfigReader;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.model.manifest.ManifestReader;
import io.cglet.agent.policy.cpu.CpuPool;
import io.cglet.agent.policy.cpu.PinningException;
import io.cglet.agent.policy.resources.Assignment;
import io.cglet.agent.policy.resources.DeviceInventory;
import io.cglet.agent.policy.resources.Hardware;
import io.cglet.agent.policy.resources.NumaBlock;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.Cpuset;
import io.cglet.cgroupfs.IdSet;
import io.cglet.cgroupfs.machine.NumaMemory;
import io.cglet.cgroupfs.machine.Topology;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Two NUMA nodes with 4 CPUs and 4 GiB each, of which node 0 reserves one CPU and 1 GiB. Node 0 has one device, and node 1 two. */
class TopologyManagerTest {
    private static final String GPU = "example.com/gpu";
    private static final Bytes GI = new Bytes(1L << 30);
    private static final Hardware HARDWARE = Hardware.UNKNOWN
            .withTopology(Topology.uniform(2, 4, 1))
            .withNumaMemory(Map.of(
                    0,
                    new NumaMemory(new Bytes(4L << 30), Map.of()),
                    1,
                    new NumaMemory(new Bytes(5L << 30), Map.of(GI, GI))));
    private static final DeviceInventory DEVICES = new DeviceInventory(Map.of(
            GPU, new DeviceInventory.Listing(true, List.of(device("a", "0"), device("b", "1"), device("c", "1")))));
    private static final Map<String, Pod> PODS = new HashMap<>();

    private static DeviceInventory.Device device(String id, String node) {
        return new DeviceInventory.Device(id, true, IdSet.parse(node));
    }

    private static TopologyManager manager(String policy, String scope) {
        NodeConfig config = ConfigReader.read(
                        "config.yaml", """
                {cpuManagerPolicy: static, reservedSystemCPUs: '0', memoryManagerPolicy: Static, topologyManagerPolicy: %s,
                 topologyManagerScope: %s, reservedMemory: [{numaNode: 0, limits: {memory: 1Gi}}]}""".formatted(policy, scope).getBytes(UTF_8))
                .config()
                .orElseThrow();
        return new TopologyManager(config, HARDWARE, DEVICES, new CpuPool(config, HARDWARE.topology()));
    }

    /** Such as {@code i1/2/0 .5/1/1h}: an init container with 1 CPU and 2 GiB, and one with half a CPU, 1 GiB, a device and a huge page. */
    private static Pod pod(String shape) {
        return PODS.computeIfAbsent(shape, it -> {
            StringBuilder inits = new StringBuilder();
            StringBuilder apps = new StringBuilder();
            int count = 0;
            for (String word : it.split(" ", -1)) {
                String[] parts = word.replaceAll("[ih]", "").split("/", -1);
                (word.startsWith("i") ? inits : apps)
                        .append("{name: c%d, resources: {limits: {cpu: '%s', memory: %sGi, %s: %s, %s}}},"
                                .formatted(
                                        count++,
                                        parts[0],
                                        parts[1],
                                        GPU,
                                        parts[2],
                                        word.endsWith("h") ? "hugepages-1Gi: 1Gi" : ""));
            }
            String text =
                    "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {initContainers: [%s], containers: [%s]}}";
            return new ManifestReader(true)
                    .read("pod.yaml", text.formatted(inits, apps).getBytes(UTF_8))
                    .workloads()
                    .get(0)
                    .template();
        });
    }

    /** For each container, its CPUs, the nodes of its memory, and those of its devices. */
    private static String admit(TopologyManager manager, String shape) {
        try {
            Assignment given = manager.assign(pod(shape), Assignment.NONE);
            manager.count(pod(shape), given);
            return pod(shape).spec().allContainers().stream()
                    .map(Container::name)
                    .map(name ->
                            given.pins().getOrDefault(name, Cpuset.INHERITED).cpus() + "/" + given.memoryNodesOf(name)
                                    + "/" + deviceNodes(given, name))
                    .collect(Collectors.joining(" "));
        } catch (PinningException e) {
            return e.statusReason().reason();
        }
    }

    private static IdSet deviceNodes(Assignment given, String container) {
        return given.blocksOf(container, GPU).stream().map(NumaBlock::nodes).reduce(IdSet.EMPTY, IdSet::plus);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            single-numa-node | container | 1/1/1; 1/1/1; 3/1/1; 1/1/3   | 1/0/0; 4/1/1; 5-7/1/1; TopologyAffinityError
            single-numa-node | container | 1/1/2; 1/4/0; .5/1/0h        | 4/1/1; TopologyAffinityError; /1/
            single-numa-node | container | 1/1/1 1/1/1                  | 1/0/0 4/1/1
            single-numa-node | pod       | 1/1/1 1/1/1; 1/2/0 1/2/0     | 4/1/1 5/1/1; TopologyAffinityError
            single-numa-node | container | i1/3/1 1/3/1; 1/3/2          | 1/0/0 1/0/0; 4/1/1
            single-numa-node | container | i1/1/1 1/1/2                 | TopologyAffinityError
            restricted       | container | 5/5/3                        | 1,4-7/0-1/0-1
            restricted       | container | 5/1/1                        | TopologyAffinityError
            best-effort      | container | 5/1/1                        | 1,4-7/0/0
            best-effort      | container | 1/1/2; 1/3/0; 1/3/1          | 4/1/1; 1/0/; 2/1/0
            best-effort      | pod       | .5/1/0 .5/4/0                | /0-1/ /0-1/
            none             | container | .5/4/1; .5/3/0; .5/1/0       | /1/; /0/; UnexpectedAdmissionError
            none             | container | .5/1/0; .5/5/0               | /0/; UnexpectedAdmissionError
            none             | container | .5/5/0; .5/1/0; .5/2/0       | /0-1/; /0-1/; UnexpectedAdmissionError
            """)
    void places(String policy, String scope, String pods, String expected) {
        TopologyManager manager = manager(policy, scope);

        assertThat(Stream.of(pods.split("; ", -1))
                        .map(shape -> admit(manager, shape))
                        .collect(Collectors.joining("; ")))
                .isEqualTo(expected);
    }

    @Test
    void underSingleNumaNodeEachContainerIsOnOneNodeAndNoNodeIsOverbooked() {
        List<String> shapes = List.of("1/1/0", "1/1/1", "2/2/1", ".5/3/0", "1/1/2", "i2/2/1 1/1/1", "1/1/1 .5/1/0");
        int admitted = 0;
        for (long seed = 0; seed < 200; seed++) {
            Random random = new Random(new SplittableRandom(seed).nextLong());
            TopologyManager manager = manager("single-numa-node", random.nextBoolean() ? "pod" : "container");
            Map<String, Long> left =
                    new HashMap<>(Map.of("memory0", 3L << 30, "memory1", 4L << 30, GPU + 0, 1L, GPU + 1, 2L));
            for (int step = 0; step < 8; step++) {
                Pod pod = pod(shapes.get(random.nextInt(shapes.size())));
                try {
                    Assignment given = manager.assign(pod, Assignment.NONE);
                    assertThat(manager.assign(pod, given))
                            .as("seed %d: asked again", seed)
                            .isEqualTo(given);
                    manager.count(pod, given);
                    admitted++;
                    for (Container app : pod.spec().containers()) {
                        IdSet cpuNodes = HARDWARE.topology()
                                .nodesOf(given.pins()
                                        .getOrDefault(app.name(), Cpuset.INHERITED)
                                        .cpus());
                        assertThat(given.memoryNodesOf(app.name())
                                        .plus(cpuNodes)
                                        .plus(deviceNodes(given, app.name()))
                                        .size())
                                .as("seed %d", seed)
                                .isOne();
                        given.blocksOf(app.name())
                                .forEach(it -> left.merge(it.resource() + it.nodes(), -it.amount(), Long::sum));
                    }
                } catch (PinningException refused) {
                    assertThat(refused.statusReason().reason()).isEqualTo(PinningException.TOPOLOGY);
                }
            }
            assertThat(left.values()).as("seed %d", seed).allMatch(amount -> amount >= 0);
        }
        assertThat(admitted).isGreaterThan(500);
    }

    @Test
    void aMachineOfManyNodesHasOnlyItsNarrowestSetsTried() {
        assertThat(Hints.masks(IdSet.parse("0,2-3")))
                .map(IdSet::toString)
                .containsExactly("0", "2", "3", "0,2", "0,3", "2-3", "0,2-3");
        assertThat(Hints.masks(IdSet.parse("0-63"))).hasSize(1024).endsWith(IdSet.parse("0-63"));
    }
}
