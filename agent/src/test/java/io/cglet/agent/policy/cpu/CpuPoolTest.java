package io.cglet.agent.policy.cpu;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.config.ConfigReader;
import io.cglet.agent.model.config.CpuManagerConfig;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.model.manifest.ManifestReader;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.cgroupfs.Cpuset;
import io.cglet.cgroupfs.IdSet;
import io.cglet.cgroupfs.machine.Topology;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CpuPoolTest {
    /** NUMA nodes 0-7 and 8-15. */
    private static final Topology TWO_SOCKETS = Topology.uniform(2, 4, 2);

    private static final Map<String, Pod> PODS = new HashMap<>();

    private static NodeConfig config(String fields) {
        return ConfigReader.read("config.yaml", ("{cpuManagerPolicy: static, " + fields + "}").getBytes(UTF_8))
                .config()
                .orElseThrow();
    }

    /** Such as {@code i2 s1 3}: an init container of 2 CPUs, a sidecar of 1, and an app container of 3. */
    private static Pod pod(String shape) {
        return PODS.computeIfAbsent(shape, it -> {
            StringBuilder inits = new StringBuilder();
            StringBuilder apps = new StringBuilder();
            int count = 0;
            for (String word : it.split(" ", -1)) {
                (Character.isDigit(word.charAt(0)) ? apps : inits)
                        .append("{name: c%d, %s resources: {limits: {cpu: %s, memory: 8Mi}}},"
                                .formatted(
                                        count++,
                                        word.startsWith("s") ? "restartPolicy: Always," : "",
                                        word.replaceFirst("^[is]", "")));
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

    private static String admit(CpuPool pool, String shape) {
        try {
            Map<String, Cpuset> pins = pool.assign(pod(shape), Map.of());
            pool.count(pod(shape), pins);
            return pins.values().stream()
                    .map(pin -> pin.cpus() + (pin.memoryNodes().isEmpty() ? "" : "@" + pin.memoryNodes()))
                    .collect(Collectors.joining(" "));
        } catch (PinningException e) {
            return e.statusReason().reason();
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            kubeReserved: {cpu: 500m}                  | 1; 2; 8; 500m; 5 | 1; 2-3; 8-15; ; UnexpectedAdmissionError
            kubeReserved: {cpu: 1100m}                 | 3; 1; 10         | 2-4; 5; 6-15
            reservedSystemCPUs: '0'                    | i4 s1 2; 1       | 2-5 1 2-3; 6
            reservedSystemCPUs: '0', cpuManagerPolicyOptions: {full-pcpus-only: 'true'} | 3; 2; 12; 2 | SMTAlignmentError; 2-3; 4-15; UnexpectedAdmissionError
            reservedSystemCPUs: '0', cpuManagerPolicyOptions: {distribute-cpus-across-numa: 'true'} | 10 | 1-5,8-12
            reservedSystemCPUs: '0', cpuManagerPolicyOptions: {strict-cpu-reservation: 'true'} | 500m; 15; 14 | ; UnexpectedAdmissionError; 2-15
            reservedSystemCPUs: '0', topologyManagerPolicy: best-effort      | 5; 5; 5  | 1-5@0; 8-12@1; 6-7,13-15@0-1
            reservedSystemCPUs: '0', topologyManagerPolicy: restricted       | 5; 5; 5  | 1-5@0; 8-12@1; TopologyAffinityError
            reservedSystemCPUs: '0', topologyManagerPolicy: restricted       | 10       | 2-3,8-15@0-1
            reservedSystemCPUs: '0', topologyManagerPolicy: single-numa-node | 10; 4 4  | TopologyAffinityError; 2-5@0 8-11@1
            reservedSystemCPUs: '0', topologyManagerPolicy: single-numa-node, topologyManagerScope: pod | 4 4 | 8-11@1 12-15@1
            """)
    void picks(String fields, String pods, String expected) {
        CpuPool pool = new CpuPool(config(fields), TWO_SOCKETS);

        assertThat(Arrays.stream(pods.split("; "))
                        .map(shape -> admit(pool, shape))
                        .collect(Collectors.joining("; ")))
                .isEqualTo(expected);
    }

    @Test
    void aContainerIsKeptToOneCacheOnRequest() {
        Topology flat = Topology.uniform(1, 8, 1);
        Topology twoCaches = new Topology(
                flat.sockets(),
                flat.numaNodes(),
                List.of(IdSet.parse("0-3"), IdSet.parse("4-7")),
                flat.cores(),
                flat.memoryNodes());
        String reserved = "reservedSystemCPUs: 0-1,";
        String option = "cpuManagerPolicyOptions: {prefer-align-cpus-by-uncorecache: 'true'}";

        assertThat(admit(new CpuPool(config(reserved), twoCaches), "3")).isEqualTo("2-4");
        assertThat(admit(new CpuPool(config(reserved + option), twoCaches), "3"))
                .isEqualTo("4-6");
    }

    @Test
    void exclusiveSetsNeverOverlapAndEveryCpuComesBack() {
        int admitted = 0;
        for (long seed = 0; seed < 300; seed++) {
            admitted += play(seed);
        }
        assertThat(admitted).isGreaterThan(1000);
    }

    private record Holder(Pod pod, Map<String, Cpuset> pins) {}

    private static int play(long seed) {
        Random random = new Random(new SplittableRandom(seed).nextLong());
        Topology whole = Topology.uniform(1 + random.nextInt(4), 1 + random.nextInt(6), 1 + random.nextInt(2));
        IdSet online = IdSet.of(whole.cpus().stream().filter(cpu -> cpu == 0 || random.nextInt(12) > 0));
        Topology topology = whole.within(new Cpuset(online, IdSet.EMPTY));
        String spread = List.of("distribute-cpus-across-numa", "prefer-align-cpus-by-uncorecache")
                .get(random.nextInt(2));
        NodeConfig config = config("""
                reservedSystemCPUs: '0', topologyManagerPolicy: %s, topologyManagerScope: %s,
                cpuManagerPolicyOptions: {full-pcpus-only: '%s', strict-cpu-reservation: '%s', %s: '%s'}""".formatted(
                List.of("none", "best-effort", "restricted", "single-numa-node").get(random.nextInt(4)),
                random.nextBoolean() ? "pod" : "container",
                random.nextBoolean(),
                random.nextBoolean(),
                spread,
                random.nextBoolean()));
        List<String> shapes = List.of("1", "2", "3", "4", "6", "2 2", "i4 2", "s2 i2 2", "i2 s1 1 500m");
        List<Holder> holders = new ArrayList<>();
        int admitted = 0;
        for (int step = 0; step < 30; step++) {
            CpuPool pool = new CpuPool(config, topology);
            holders.forEach(holder -> pool.count(holder.pod(), holder.pins()));
            IdSet held = holders.stream()
                    .flatMap(holder -> holder.pins().values().stream())
                    .map(Cpuset::cpus)
                    .reduce(IdSet.EMPTY, IdSet::plus);
            IdSet withheld = config.cpuManager().has(CpuManagerConfig.Option.STRICT_CPU_RESERVATION)
                            && held.size() < online.size() - 1
                    ? IdSet.parse("0")
                    : IdSet.EMPTY;
            assertThat(pool.shared())
                    .as("seed %d", seed)
                    .isEqualTo(online.minus(held).minus(withheld));
            if (!holders.isEmpty() && random.nextInt(3) == 0) {
                holders.remove(random.nextInt(holders.size()));
                continue;
            }
            Pod pod = pod(shapes.get(random.nextInt(shapes.size())));
            try {
                Holder holder = new Holder(pod, pool.assign(pod, Map.of()));
                check(
                        holder,
                        pool.due(pod),
                        online.minus(held).minus(IdSet.parse("0")),
                        topology,
                        config.cpuManager(),
                        seed);
                holders.add(holder);
                admitted++;
            } catch (PinningException refused) {
                assertThat(refused.statusReason().message()).isNotEmpty();
            }
        }
        return admitted;
    }

    private static void check(
            Holder holder,
            Map<String, Integer> due,
            IdSet free,
            Topology topology,
            CpuManagerConfig policy,
            long seed) {
        IdSet left = free;
        for (Map.Entry<String, Integer> container : due.entrySet()) {
            IdSet cpus = holder.pins().get(container.getKey()).cpus();
            assertThat(cpus.size()).as("seed %d", seed).isEqualTo(container.getValue());
            assertThat(left.containsAll(cpus))
                    .as("seed %d: %s within %s", seed, cpus, left)
                    .isTrue();
            if (policy.has(CpuManagerConfig.Option.FULL_PCPUS_ONLY)) {
                assertThat(topology.cores())
                        .as("seed %d", seed)
                        .allMatch(core ->
                                cpus.containsAll(core) || core.within(cpus).isEmpty());
            }
            if (policy.alignment() == CpuManagerConfig.Alignment.SINGLE_NUMA_NODE) {
                assertThat(topology.nodesOf(cpus).size()).as("seed %d", seed).isOne();
            }
            left = PodPhases.isPlainInit(holder.pod().spec(), container.getKey()) ? left : left.minus(cpus);
        }
    }
}
