package io.cglet.agent.model.config;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.model.document.Problem;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ConfigReaderTest {
    private static ConfigReader.Result read(String text) {
        return ConfigReader.read("/etc/cglet/config.yaml", text.getBytes(UTF_8));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "# nothing",
                "{}",
                "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration",
                "maxPods: 0\npodPidsLimit: -1"
            })
    void givesTheDefaults(String text) {
        assertThat(read(text)).isEqualTo(new ConfigReader.Result(Optional.of(NodeConfig.DEFAULTS), List.of()));
    }

    @Test
    void readsEverySetting() {
        ConfigReader.Result result = read("""
                kubeReserved: {cpu: 200m, memory: 1Ki, pid: "10"}
                enforceNodeAllocatable: []
                maxPods: 7
                podPidsLimit: 64
                cpuCFSQuota: false
                cpuCFSQuotaPeriod: 10ms
                memoryThrottlingFactor: 0.5
                singleProcessOOMKill: true
                featureGates: {MemoryQoS: true}
                crashLoopBackOff: {maxContainerRestartPeriod: 4s}
                containerLogMaxSize: 1Mi
                containerLogMaxFiles: 2
                staticPodPath: pods
                shutdownGracePeriod: 30s
                shutdownGracePeriodCriticalPods: 10s
                cglet: {cpuWeight: quadratic, runtime: host}
                """);

        assertThat(result.problems()).isEmpty();
        assertThat(result.config())
                .contains(new NodeConfig(
                        new NodeConfig.Reservations(
                                new NodeConfig.Reserved(200, 1024, 10, 0),
                                NodeConfig.Reserved.NONE,
                                false,
                                List.of(),
                                OptionalInt.empty()),
                        7,
                        OptionalLong.of(64),
                        new NodeConfig.Cpu(false, Duration.ofMillis(10), true),
                        new NodeConfig.Memory(true, 0.5, true, false, false, NodeConfig.MemoryReservation.HARD),
                        new BackOffTiming(Duration.ofSeconds(4), Duration.ofSeconds(4), Duration.ofMinutes(10)),
                        new NodeConfig.ContainerLogs(1 << 20, 2),
                        Optional.of(Path.of("/etc/cglet/pods")),
                        new ShutdownConfig(List.of(
                                new ShutdownConfig.Stage(0, Optional.of(Duration.ofSeconds(20))),
                                new ShutdownConfig.Stage(2_000_000_000, Optional.of(Duration.ofSeconds(10))))),
                        Optional.of(RuntimeKind.HOST),
                        Optional.empty(),
                        Observing.DEFAULTS,
                        Eviction.DEFAULTS,
                        AdmissionRules.NONE,
                        CpuManagerConfig.NONE,
                        MemoryManagerConfig.NONE,
                        List.of(),
                        ImageConfig.DEFAULTS,
                        ClusterConfig.DEFAULTS,
                        NodeNetwork.DEFAULTS,
                        NodeConfig.DEFAULTS.serviceCidr(),
                        false,
                        false,
                        false));
    }

    @Test
    void theReadOnlyPortIsOffByDefaultAndOnLoopbackUnlessAnAddressIsSet() {
        assertThat(read("address: 0.0.0.0").config().orElseThrow().readOnlyPort())
                .isEmpty();
        assertThat(read("readOnlyPort: 0").config().orElseThrow().readOnlyPort())
                .isEmpty();
        assertThat(read("readOnlyPort: 10255").config().orElseThrow().readOnlyPort())
                .contains(new InetSocketAddress("127.0.0.1", 10255));
        assertThat(read("{readOnlyPort: 1, address: '::'}")
                        .config()
                        .orElseThrow()
                        .readOnlyPort())
                .contains(new InetSocketAddress("::", 1));
    }

    @Test
    void readsWhereAnObserverFindsTheKubelet() {
        ConfigReader.Result result =
                read("cglet: {enforceIo: true, kubelet: {url: 'https://node:10250', tokenFile: token}}");

        assertThat(result.problems()).isEmpty();
        assertThat(result.config().orElseThrow().observing())
                .isEqualTo(new Observing(
                        true,
                        false,
                        Optional.of(new Observing.Kubelet(
                                URI.create("https://node:10250"),
                                Optional.of(Path.of("/etc/cglet/token")),
                                Optional.empty())),
                        Path.of("/")));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            readOnlyPort: 65536                                      | readOnlyPort
            readOnlyPort: -1                                         | readOnlyPort
            address: localhost                                       | is not an IP address
            address: 1.2.3.256                                       | is not an IP address
            address: '1::2::3'                                       | is not an IP address
            cglet: {kubelet: {url: 'node:10250'}}                    | a scheme, a host and a port
            cglet: {kubelet: {url: 'http://node/pods'}}              | a scheme, a host and a port
            cglet: {kubelet: {tokenFile: t}}                         | cglet.kubelet.url
            cglet: {kubelet: {url: 'http://node:1', tokenFile: t}}   | needs an https url
            """)
    void refusesABadAddress(String yaml, String complaint) {
        ConfigReader.Result result = read(yaml);

        assertThat(result.config()).isEmpty();
        assertThat(result.problems()).singleElement().asString().contains(complaint);
    }

    @Test
    void theFasterBackOffRunsFromOneSecondToOneMinute() {
        assertThat(read("featureGates: {ReduceDefaultCrashLoopBackOffDecay: true}")
                        .config()
                        .orElseThrow()
                        .backOff())
                .isEqualTo(new BackOffTiming(Duration.ofSeconds(1), Duration.ofMinutes(1), Duration.ofMinutes(10)));
    }

    @ParameterizedTest
    @CsvSource({"false, 0", "true, 104857600"})
    void oneEvictionSignalDropsTheOthersUnlessMerged(boolean merge, long bytes) {
        NodeConfig config = read("evictionHard: {nodefs.available: 1Gi}\nmergeDefaultEvictionSettings: " + merge)
                .config()
                .orElseThrow();

        assertThat(config.eviction().hard(EvictionSignal.MEMORY).of(1L << 30)).isEqualTo(bytes);
    }

    @Test
    void namesTheIgnoredFieldsInOneWarning() {
        ConfigReader.Result result =
                read("eventBurst: 10\nserializeImagePulls: false\nfeatureGates: {EventedPLEG: true}");

        assertThat(result.config()).contains(NodeConfig.DEFAULTS);
        assertThat(result.problems())
                .map(Problem::message)
                .containsExactly("cglet ignores eventBurst, serializeImagePulls, featureGates.EventedPLEG");
    }

    @Test
    void doesNotCallAFieldIgnoredWhenOnlyTheFieldThatUsesItIsUnset() {
        String yaml = """
        kubeReservedCgroup: /kube.slice
        systemReservedCgroup: /system.slice
        evictionSoftGracePeriod: {memory.available: 1m}
        mergeDefaultEvictionSettings: true
        """;
        assertThat(ConfigReader.read("config.yaml", yaml.getBytes(UTF_8)).problems())
                .isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            podPidLimit: 5                                    | did you mean "podPidsLimit"?
            maxContainerRestartPeriod: 5s                     | belongs at crashLoopBackOff.maxContainerRestartPeriod
            featureGates: {MemoryQos: true}                   | did you mean "MemoryQoS"?
            crashLoopBackOff: {maxContainerRestartPeriod: 6m} | not from 1s to 5m0s
            cpuCFSQuotaPeriod: 100                            | not a duration
            memoryThrottlingFactor: 1.5                       | at most 1
            kubeReserved: {memory: -1}                        | negative
            evictionHard: {memory.available: 120%}            | not a threshold
            cglet: {cpuWeight: quadratc}                      | did you mean "quadratic"?
            shutdownGracePeriodCriticalPods: 5s               | longer than shutdownGracePeriod
            evictionSoft: {memory.available: 1Gi}             | has no grace period
            evictionSoft: {memory.avail: 1Gi}                 | did you mean "memory.available"?
            cglet: {contention: {cpu: 40}}                    | whole percentage
            cpuManagerPolicy: static                          | set reservedSystemCPUs
            cpuManagerPolicyOptions: {full-pcpus-only: true}  | need the static policy
            reservedSystemCPUs: 3-1                           | not a list such as
            enforceNodeAllocatable: [system-reserved]         | needs the path of a cgroup in systemReservedCgroup
            cglet: {extendedResources: {gpu: 1}}              | example.com/gpu
            cglet: {defaultIo: /dev/sda fast}                 | rbps=
            kind: Pod                                         | must be KubeletConfiguration
            """)
    void refuses(String text, String expected) {
        ConfigReader.Result result = read(text);

        assertThat(result.config()).isEmpty();
        assertThat(result.problems())
                .singleElement()
                .asString()
                .startsWith("/etc/cglet/config.yaml:1: ")
                .contains(expected);
    }
}
