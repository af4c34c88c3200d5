package io.cglet.agent.model.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.cglet.agent.model.api.Taint;
import io.cglet.agent.model.document.Overlays;
import io.cglet.agent.model.document.Problem;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A configuration that is merged from a file, drop-ins and flags, and the fields that a kubelet's has. */
class ConfigSourcesTest {
    @TempDir
    Path folder;

    private void write(String name, String text) throws IOException {
        Files.createDirectories(folder.resolve(name).getParent());
        Files.writeString(folder.resolve(name), text);
    }

    /** Each flag is a name, an equals sign and a value. */
    private ConfigReader.Result read(String file, String... flags) throws IOException {
        write("config.yaml", file);
        List<Overlays.Source> patches = new ArrayList<>();
        for (String flag : flags) {
            String[] parts = flag.split("=", 2);
            ConfigFlag known = ConfigFlag.all().stream()
                    .filter(it -> it.name().equals(parts[0]))
                    .findFirst()
                    .orElseThrow();
            patches.addAll(known.patches(List.of(parts[1])));
        }
        return new ConfigSources(
                        List.of(),
                        Optional.of(folder.resolve("config.yaml")),
                        Optional.of(Files.createDirectories(folder.resolve("d"))),
                        patches)
                .read();
    }

    private NodeConfig config(String file, String... flags) throws IOException {
        ConfigReader.Result result = read(file, flags);
        assertThat(result.problems()).isEmpty();
        return result.config().orElseThrow();
    }

    @Test
    void dropInsMergeMapsReplaceListsAndRemoveWhatIsNull() throws IOException {
        write("d/20.conf", "{maxPods: 20, clusterDNS: [192.0.2.2], podPidsLimit: null}");
        write("d/10.conf", "{maxPods: 10, kubeReserved: {cpu: 100m}}");
        write("d/15/a.conf", "{maxPods: 15, clusterDomain: nested}");
        write("d/30.yaml", "maxPods: 30");

        NodeConfig config =
                config("{maxPods: 5, podPidsLimit: 9, kubeReserved: {memory: 1Ki}, clusterDNS: [192.0.2.1]}");

        assertThat(config.maxPods()).isEqualTo(20);
        assertThat(config.podPidsLimit()).isEmpty();
        assertThat(config.reservations().kube()).isEqualTo(new NodeConfig.Reserved(100, 1024, 0, 0));
        assertThat(config.images().dns().clusterServers()).containsExactly("192.0.2.2");
        assertThat(config.images().dns().clusterDomain()).isEqualTo("nested");
    }

    @Test
    void aProblemNamesTheFileAndLineOrTheFlagThatItIsIn() throws IOException {
        write("d/a.conf", "# first\nkubeReserved:\n  cpu: lots\n");
        write("d/b.conf", "port: -1\n");

        assertThat(read("kubeReserved:\n  pid: 1\nmaxPods: -1\n", "--node-ip=here")
                        .problems())
                .map(it -> it.file().replace(folder + "/", "") + ":" + it.line() + " " + it.field())
                .containsExactly(
                        "config.yaml:3 maxPods",
                        "d/a.conf:3 kubeReserved.cpu",
                        "d/b.conf:1 port",
                        "--node-ip:0 cglet.nodeIP");
    }

    @Test
    void flagsOverrideFilesAndOnlyLabelsAndGatesAddToTheirMaps() throws IOException {
        write("d/a.conf", "maxPods: 10");

        NodeConfig config = config(
                "{kubeReserved: {memory: 1Ki}, featureGates: {MemoryQoS: true}, cglet: {nodeLabels: {a: b}}}",
                "--max-pods=7",
                "--kube-reserved=cpu=1",
                "--feature-gates=NodeSwap=true",
                "--node-labels=rack=r1,empty=",
                "--eviction-hard=memory.available<1Mi",
                "--register-with-taints=a=b:NoSchedule,c:NoExecute",
                "--image-credential-provider-config=providers.yaml",
                "--image-credential-provider-bin-dir=/bin",
                "--rotate-server-certificates=true",
                "--cloud-provider=external");

        assertThat(config.maxPods()).isEqualTo(7);
        assertThat(config.reservations().kube()).isEqualTo(new NodeConfig.Reserved(1000, 0, 0, 0));
        assertThat(config.memory().qos()).isTrue();
        assertThat(config.admission().labels()).isEqualTo(Map.of("a", "b", "rack", "r1", "empty", ""));
        assertThat(config.eviction().hard(EvictionSignal.MEMORY).of(1L << 30)).isEqualTo(1 << 20);
        assertThat(config.admission().taints())
                .containsExactly(new Taint("a", "b", "NoSchedule"), new Taint("c", "", "NoExecute"));
        assertThat(config.images().credentialProviders())
                .contains(new ImageConfig.Providers(Path.of("providers.yaml").toAbsolutePath(), Path.of("/bin")));
        assertThat(config.cluster().requestsServingCertificate()).isTrue();
        assertThat(config.cluster().externalCloudProvider()).isTrue();
    }

    @Test
    void everyFlagSetsAFieldOfItsOwnType() throws IOException {
        for (ConfigFlag flag : ConfigFlag.all()) {
            String value = switch (flag.syntax()) {
                case NUMBER, BOOLEAN -> "1";
                case TEXT, PATH -> "1s";
                default -> "";
            };
            assertThat(read("", flag.name() + "=" + value).problems())
                    .map(Problem::message)
                    .as(flag.name())
                    .noneMatch(it -> it.matches(
                            "unknown field.*|must be (text|a whole number|true or false|a list|a mapping).*"));
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            --max-pods=many                 | a whole number
            --fail-swap-on=no               | true or false
            --node-labels=rack              | key=value
            --eviction-hard=pid.available=1 | memory.available<100Mi
            --register-with-taints=a=b      | key=value:NoSchedule
            """)
    void aMalformedFlagIsRefusedWithItsForm(String flag, String form) {
        assertThatThrownBy(() -> read("", flag))
                .hasMessageStartingWith(flag.split("=", 2)[0])
                .hasMessageEndingWith(form);
    }

    @Test
    void anUnknownFieldOfTheKubeletsIsOneWarning() throws IOException {
        ConfigReader.Result result = read("metadata: {name: a}\nportRange: 1\nmemorySwap: {swapLimit: 1}\nmaxPods: 5");

        assertThat(result.config().orElseThrow().maxPods()).isEqualTo(5);
        assertThat(result.problems())
                .map(Problem::field)
                .containsExactly("metadata", "portRange", "memorySwap.swapLimit");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            maxPod: 5                                                   | did you mean "maxPods"
            max_pods: 5                                                 | did you mean "maxPods"
            cgelt: {}                                                   | did you mean "cglet"
            cpuWeight: linear                                           | it belongs at cglet.cpuWeight
            cglet: {novelty: 1}                                         | unknown field
            evictionHard: {swap.free: 1}                                | unknown field
            cglet: {nodeIP: '192.0.2.1,192.0.2.2'}                      | two of the same family
            cglet: {nodeIP: '192.0.2.1,::'}                             | name both
            cglet: {cloudProvider: aws}                                 | must be external
            podCIDR: 10.0.0.0/33                                        | is not a range
            healthzPort: 65536                                          | healthzPort
            imagePullCredentialsVerificationPolicy: AlwaysVerfy         | did you mean "AlwaysVerify"
            preloadedImagesVerificationAllowlist: [a.test/b]            | needs imagePullCredentialsVerificationPolicy
            shutdownGracePeriodByPodPriority: [{priority: 1}, {priority: 1}]   | listed twice
            {shutdownGracePeriod: 1s, shutdownGracePeriodByPodPriority: [{}]}  | together
            """)
    void aSlipOrAContradictionIsAnError(String yaml, String complaint) throws IOException {
        ConfigReader.Result result = read(yaml);

        assertThat(result.config()).isEmpty();
        assertThat(result.problems()).singleElement().asString().contains(complaint);
    }

    @ParameterizedTest
    @CsvSource({
        "FD00:0:0:0:0:0:0:1, fd00::1",
        "1:0:0:2:0:0:0:3, 1:0:0:2::3",
        "1:0:0:2:3:0:0:4, 1::2:3:0:0:4",
        "1:0:2:3:4:5:6:7, 1:0:2:3:4:5:6:7",
        "0:0:0:0:0:0:0:1, ::1",
        "10:0:0:0:0:0:0:0, 10::"
    })
    void anIpv6AddressIsSpeltAsKubernetesSpellsIt(String given, String canonical) throws IOException {
        assertThat(config("", "--node-ip=" + given + ", 192.0.2.1").network().addresses())
                .containsExactly(canonical, "192.0.2.1");
    }

    @Test
    void theFieldsForJoiningAreShownAsTheyAreRead() throws IOException {
        NodeConfig config = config(
                """
                shutdownGracePeriodByPodPriority: [{priority: 5, shutdownGracePeriodSeconds: 9}]
                memoryReservationPolicy: TieredReservation
                imagePullCredentialsVerificationPolicy: NeverVerifyAllowlistedImages
                preloadedImagesVerificationAllowlist: [a.test/*]
                cglet: {staticPods: true}
                """,
                "--healthz-port=1",
                "--pod-cidr=10.0.0.0/24",
                "--node-ip=192.0.2.1,::1",
                "--cloud-provider=external",
                "--rotate-server-certificates=true",
                "--fail-cgroupv1=true");

        assertThat(config(ConfigDocument.of(config).toString()))
                .extracting(
                        NodeConfig::shutdown,
                        NodeConfig::memory,
                        NodeConfig::images,
                        NodeConfig::network,
                        NodeConfig::cluster,
                        NodeConfig::staticPods,
                        NodeConfig::failsOnCgroupV1)
                .containsExactly(
                        config.shutdown(),
                        config.memory(),
                        config.images(),
                        config.network(),
                        config.cluster(),
                        true,
                        true);
    }
}
