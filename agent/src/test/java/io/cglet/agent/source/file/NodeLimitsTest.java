package io.cglet.agent.source.file;

import static io.cglet.agent.source.file.TestSources.data;
import static io.cglet.agent.source.file.TestSources.deployment;
import static io.cglet.agent.source.file.TestSources.key;
import static io.cglet.agent.source.file.TestSources.pod;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.cglet.agent.base.StoredFiles;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.model.document.Problem;
import io.cglet.agent.model.manifest.Manifests;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import io.cglet.agent.source.DesiredState;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** The limits hold for all files and applied objects together, and what was accepted loads again. */
class NodeLimitsTest {
    @TempDir
    Path root;

    private TestSources sources;

    @BeforeEach
    void start() throws IOException {
        sources = new TestSources(root);
        sources.start();
    }

    private static String times(int count, String separator, IntFunction<String> each) {
        return IntStream.range(0, count).mapToObj(each).collect(Collectors.joining(separator));
    }

    private String planErrors() {
        return Problem.errors(sources.reader
                .readAll(List.of(sources.pods), InputStream.nullInputStream())
                .problems());
    }

    static Stream<Arguments> excesses() {
        String variables = times(100, ",", i -> "{name: V" + i + ", value: x}");
        return Stream.of(
                Arguments.of("10001 pods", deployment("big", 10_000)),
                Arguments.of(
                        "4501 containers",
                        deployment("big", 1500, times(3, ",", i -> "{name: c" + i + ", command: [x]}"))),
                Arguments.of(
                        "keys and values",
                        deployment("big", 1000, "{name: app, command: [x], env: [" + variables + "]}")),
                Arguments.of(
                        "text in pods", deployment("big", 100, "{name: app, command: [" + "x".repeat(90_000) + "]}")),
                Arguments.of(
                        "text in pods", deployment("big", 100, "{name: app, command: [" + "x".repeat(45_000) + "€]}")),
                Arguments.of("5001 ConfigMaps", times(5001, "", i -> data("ConfigMap", "c" + i, "x"))));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("excesses")
    void aFilePlanAndApplyAllRefuseAnExcessAndKeepWhatWasInForce(String words, String manifest) throws IOException {
        sources.rename("a.yaml", pod("web", "one"));
        DesiredState before =
                sources.rename("b.yaml", data("Secret", "login", "x").replace("Secret", "ServiceAccount"));

        assertThat(sources.rename("b.yaml", manifest)).isEqualTo(before);
        assertThat(sources.errors).singleElement().asString().contains(words).isEqualTo(planErrors());
        assertThat(sources.start()).isEqualTo(before);
        assertThat(sources.errors).singleElement().isEqualTo(planErrors());
        assertThatThrownBy(() -> sources.apply(manifest))
                .hasMessageContainingAll("nothing was applied", "its limit is");
        assertThat(sources.state.applied()).isEmptyDirectory();
    }

    @Test
    void configMapsAndSecretsShareOneLimitAcrossFilesAndAppliedObjects() throws IOException {
        String value = "x".repeat(120_000);
        IntFunction<String> fourMegabytes = batch ->
                times(34, "", i -> data(batch % 2 == 0 ? "ConfigMap" : "Secret", "c" + batch + "-" + i, value));
        sources.apply(fourMegabytes.apply(0));
        for (int batch = 1; batch < 6; batch++) {
            sources.rename(batch + ".yaml", fourMegabytes.apply(batch));
        }
        assertThat(sources.errors).isEmpty();

        assertThatThrownBy(() -> sources.apply(fourMegabytes.apply(6))).hasMessageContaining("its limit is 24 MiB");
    }

    @Test
    void aRestartDecidesAsBeforeAndARefusedFileTakesTheRoomThatIsFreed() throws IOException {
        sources.apply(deployment("applied", 500));
        sources.rename("z.yaml", deployment("first", 1000));
        sources.rename("m.yaml", deployment("grows", 1));
        sources.rename("m.yaml", deployment("grows", 501));
        DesiredState before = sources.rename("a.yaml", deployment("late", 1000));
        assertThat(before.pods()).hasSize(1501);
        assertThat(sources.errors).hasSize(2).first().asString().contains("2001 pods", "keeps pod default/grows-0");

        assertThat(sources.start()).isEqualTo(before);
        sources.delete("deployment", "applied");
        assertThat(sources.scan(FileActivity.NONE).pods()).hasSize(1501).containsKey(key("grows-500"));
        assertThat(sources.start().pods()).hasSize(1501).containsKey(key("grows-500"));
    }

    @Test
    void renamingAFileOfAFullNodeStopsNothing() throws IOException {
        sources.rename("a.yaml", deployment("web", 2000));
        Path renamed = Files.move(sources.pods.resolve("a.yaml"), sources.pods.resolve("b.yaml"));

        assertThat(sources.notice(renamed, FileActivity.Write.RENAMED).pods()).hasSize(2000);
        assertThat(sources.settle().pods().values())
                .hasSize(2000)
                .allMatch(it -> it.origin().endsWith("b.yaml"));
    }

    @Test
    void filesPastTheLimitAreNotReadAndThoseInForceComeFirst() throws IOException {
        sources.rename("z.yaml", pod("web", "one"));
        for (int i = 0; i < 5010; i++) {
            Files.createFile(sources.pods.resolve(i + ".yaml"));
        }
        assertThat(sources.start().pods()).containsOnlyKeys(key("web"));
        sources.settle();

        assertThat(sources.errors).singleElement().asString().contains("5001 manifest files");
        assertThat(planErrors()).contains("5001 manifest files");
    }

    @Test
    void elevenHundredOrdinaryPodsFit() throws IOException {
        String container = """
                {name: %s, image: registry.example/team/app:1.2.3, env: [%s], ports: [{containerPort: 80}],
                 resources: {requests: {cpu: 10m, memory: 64Mi}, limits: {cpu: 1, memory: 128Mi}},
                 livenessProbe: {httpGet: {port: 80}}, readinessProbe: {httpGet: {port: 80}}}""";
        String variables = times(20, ",", i -> "{name: VARIABLE_" + i + ", value: some-value-of-usual-length}");
        sources.apply(deployment("web", 1100, times(2, ",", i -> container.formatted("c" + i, variables))));

        assertThat(sources.start().pods()).hasSize(1100);
    }

    @Test
    void manyUploadsAreRefusedBeforeTheirReplicasAreMade() {
        Manifests read = sources.reader.readUploads(IntStream.range(0, 20_000)
                .mapToObj(
                        i -> Map.entry(i + ".yaml", deployment("d" + i, 10_000).getBytes(UTF_8)))
                .toList());
        assertThat(Problem.errors(read.problems())).startsWith("0.yaml").contains("10000 pods");
    }

    /** As a release without limits stored it. */
    private void storeUnchecked(String applied, String file) throws IOException {
        StoredFiles<AppliedVersion1> files = new StoredFiles<>(AppliedVersion1.class, 1, sources.errors::add);
        for (AppliedObjects.Applied object : AppliedObjects.split(sources.reader.read("-", applied.getBytes(UTF_8)))) {
            Workload workload = object.contents().workloads().get(0);
            var pods = new AppliedVersion1.Stored(
                    workload.podKeys().stream()
                            .map(key -> new AppliedVersion1.Replica(
                                    workload.podNamed(key), workload.origin(), Optional.empty()))
                            .toList(),
                    List.of(),
                    List.of(),
                    List.of());
            files.write(
                    sources.state.applied().resolve(StoredFiles.nameFor(object.origin())),
                    new AppliedVersion1(object.kind(), object.key(), pods));
        }
        Files.writeString(sources.pods.resolve("old.yaml"), file);
        sources.storeCopy("old.yaml", file);
    }

    @Test
    void aNodeThatIsPastTheLimitsKeepsAllAndMayShrinkButNotGrow() throws IOException {
        storeUnchecked(deployment("applied", 3000), deployment("file", 3000));
        DesiredState desired = sources.start();
        assertThat(desired.pods()).hasSize(6000);
        assertThat(sources.errors).isEmpty();
        assertThat(desired.pods().get(key("applied-0")).pod().spec())
                .as("replicas that were stored apart share their spec again")
                .isSameAs(desired.pods().get(key("applied-2999")).pod().spec());

        assertThatThrownBy(() -> sources.apply(pod("web", "one"))).hasMessageContaining("6001 pods");
        assertThat(sources.apply(deployment("applied", 2500))).containsExactly("deployment/applied configured");
        assertThat(sources.apply(data("ConfigMap", "small", "x"))).containsExactly("configmap/small created");
    }

    @Test
    void whatTheHeapCannotHoldIsLeftOnDiskAndItsPodsAreLeftAlone() throws IOException {
        storeUnchecked(deployment("applied", 3000), deployment("file", 3000));
        List<DesiredPod> all = List.copyOf(sources.start().pods().values());

        sources.heapBytes = 16 << 20;
        DesiredState desired = sources.start();
        assertThat(desired.pods()).isEmpty();
        assertThat(all).noneMatch(desired::hasDropped);
        assertThat(sources.errors).hasSize(2).first().asString().contains("cglet delete deployment applied");

        sources.heapBytes = 256 << 20;
        assertThat(sources.start().pods()).hasSize(6000);
    }
}
