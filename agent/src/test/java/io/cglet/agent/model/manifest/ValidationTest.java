package io.cglet.agent.model.manifest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.model.api.Policies;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.model.document.Problem;
import io.cglet.agent.policy.admission.AdmitHandlers;
import io.cglet.agent.policy.admission.NodePlan;
import io.cglet.agent.policy.resources.DeviceInventory;
import io.cglet.agent.policy.resources.NodeResources;
import io.cglet.cgroupfs.BlockDevice;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupVersion;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.OptionalLong;
import java.util.Random;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The verdicts in cases.txt are also those of a real API server 1.33, for which a warning is an acceptance. */
class ValidationTest {
    static Stream<String> cases() throws IOException {
        try (InputStream in = ValidationTest.class.getResourceAsStream("cases.txt")) {
            return new String(in.readAllBytes(), UTF_8).lines().filter(line -> !line.startsWith("#"));
        }
    }

    @ParameterizedTest
    @MethodSource("cases")
    void judges(String line) {
        String[] parts = line.split(" \\| ", -1);

        List<Problem> problems = read(document(parts[1], parts[2])).problems();

        if (parts[0].equals("ok")) {
            assertThat(problems).isEmpty();
        } else {
            assertThat(problems).as(line).isNotEmpty();
            assertThat(problems.get(0).toString()).contains(parts[3]);
            assertThat(problems.stream().anyMatch(Problem::isError)).as(line).isEqualTo(parts[0].equals("error"));
        }
    }

    @Test
    void noDamageToAManifestMakesTheReaderOrThePlannerThrow() throws IOException {
        List<String> documents = cases().map(line -> line.split(" \\| ", -1))
                .map(parts -> document(parts[1], parts[2]))
                .toList();
        List<String> values = List.of(
                "~",
                "[]",
                "{}",
                "[~]",
                "''",
                "-1",
                "0",
                "1e30",
                "9223372036854775807",
                "8Ei",
                "true",
                "[[a]]",
                "{a: {}}",
                "\"\\UFFFFFFFF\"",
                "*a",
                "&a",
                "!",
                "\t",
                "\0",
                "'",
                "<<");
        Pattern value = Pattern.compile("(?<=: )(\\{[^{}]*}|\\[[^\\[\\]]*]|[^,{}\\[\\]]+)");
        NodeResources node = new NodeResources(
                OptionalLong.of(2000), OptionalLong.of(1L << 30), OptionalLong.empty(), new Bytes(4096));
        Random random = new Random(1);
        int planned = 0;
        for (int i = 0; i < 6000; i++) {
            String text = documents.get(random.nextInt(documents.size()));
            text = value.matcher(text)
                    .replaceAll(match -> Matcher.quoteReplacement(
                            random.nextInt(8) == 0 ? values.get(random.nextInt(values.size())) : match.group()));

            Manifests manifests = read(text);

            NodePlan plan = NodePlan.of(
                    manifests.workloads(),
                    new AdmitHandlers(
                            NodeConfig.DEFAULTS, "node", "amd64", new Policies(manifests.policies()), Set.of()),
                    node,
                    node,
                    DeviceInventory.NONE,
                    CgroupVersion.V2,
                    path -> new BlockDevice(8, 0),
                    pod -> List.of());
            for (NodePlan.Entry entry : plan.entries()) {
                assertThat(plan.files(entry.plan().cgroup())).as(text).isNotEmpty();
                planned++;
            }
        }
        assertThat(planned).isGreaterThan(100);
    }

    private static Manifests read(String text) {
        return new ManifestReader(false).read("in.yaml", text.getBytes(UTF_8));
    }

    private static String document(String place, String yaml) {
        String pod =
                "{apiVersion: v1, kind: Pod, metadata: {name: p%s}, spec: {containers: [{name: app, image: a%s}]%s}}";
        return switch (place) {
            case "document" -> yaml;
            case "metadata" -> pod.formatted(", " + yaml, "", "");
            case "container" -> pod.formatted("", ", " + yaml, "");
            case "spec" -> pod.formatted("", "", ", " + yaml);
            default ->
                "{apiVersion: " + (place.equals("Job") ? "batch/v1" : "apps/v1") + ", kind: " + place
                        + ", metadata: {name: p}, spec: {template: {metadata: {labels: {app: a}},"
                        + " spec: {containers: [{name: app, image: a}]}}, " + yaml + "}}";
        };
    }
}
