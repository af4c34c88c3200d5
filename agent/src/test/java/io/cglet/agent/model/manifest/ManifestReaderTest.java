package io.cglet.agent.model.manifest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.Json;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Secret;
import io.cglet.agent.model.document.Documents;
import io.cglet.agent.model.document.Problem;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ManifestReaderTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            LimitRange    | spec: {limits: [{type: container}]}                                    | did you mean "Container"?
            LimitRange    | spec: {limits: [{type: Pod, default: {cpu: 1}}]}                       | cannot be set for the type Pod
            LimitRange    | spec: {limits: [{type: Container, min: {cpu: 2}, max: {cpu: 1}}]}      | above the max of 1
            LimitRange    | spec: {limits: [{type: Container, maxLimitRequestRatio: {cpu: 500m}}]} | below 1
            ResourceQuota | spec: {hard: {request.cpu: 1}}                                         | did you mean "requests.cpu"?
            ResourceQuota | spec: {hard: {cpu: 1}, scopes: [BestEffort]}                           | with the scope BestEffort
            ResourceQuota | spec: {scopes: [Terminating, NotTerminating]}                          | contradicts
            PriorityClass | value: 1000000001                                                      | to 1000000000
            """)
    void refusesABadPolicy(String kind, String fields, String message) {
        String version = kind.equals("PriorityClass") ? "scheduling.k8s.io/v1" : "v1";
        String text = "{apiVersion: %s, kind: %s, metadata: {name: a}, %s}".formatted(version, kind, fields);

        assertThat(new ManifestReader(false)
                        .read("in.yaml", text.getBytes(UTF_8))
                        .problems())
                .singleElement()
                .asString()
                .contains(message);
    }

    private static final String POD = """
            apiVersion: v1
            kind: Pod
            metadata:
              name: web
            spec:
              containers:
              - name: app
                image: nginx
                resources:
                  limits: {cpu: 0.5, memory: 64Mi}
            """;

    private final ManifestReader reader = new ManifestReader(false);

    private Manifests read(String text) {
        return reader.read("in.yaml", text.getBytes(UTF_8));
    }

    private static Pod onlyPod(Manifests manifests) {
        assertThat(manifests.problems()).isEmpty();
        assertThat(manifests.workloads()).hasSize(1);
        return manifests.workloads().get(0).template();
    }

    @Test
    void everyWayOfSavingAPodGivesTheSamePod() throws IOException {
        Pod pod = onlyPod(read(POD));
        String json = Json.MAPPER
                .writerWithDefaultPrettyPrinter()
                .writeValueAsString(pod)
                .replace("  ", "\t");
        String fromServer = POD.replace("name: web", "name: web\n  uid: u\n  managedFields: [{fieldsV1: {f:spec: {}}}]")
                + "status: {new: 1}";
        String podList = "{apiVersion: v1, kind: PodList, items: [{metadata: {name: web}, spec: "
                + pod.document().get("spec") + "}]}";

        for (String text : List.of(
                "\uFEFF" + POD.replace("\n", "\r\n"),
                "---\n# note\n---\n\uFEFF" + POD + "...\n",
                json,
                fromServer,
                podList)) {
            assertThat(onlyPod(read(text))).isEqualTo(pod);
        }
        assertThat(onlyPod(reader.read("in.yaml", POD.getBytes(StandardCharsets.UTF_16))))
                .isEqualTo(pod);
        assertThat(Json.MAPPER.readValue(json, Pod.class)).isEqualTo(pod);
    }

    @Test
    void charactersOutsideTheBasicPlaneSurviveAtAnyOffset() {
        for (String padding : List.of("", "x")) {
            String text = padding + "\uD83D\uDE00".repeat(1500);

            assertThat(onlyPod(read(POD + "    args: [" + text + "]"))
                            .spec()
                            .containers()
                            .get(0)
                            .args())
                    .containsExactly(text);
        }
    }

    @Test
    void reportsEveryErrorOnceWithItsLine() {
        String text =
                POD.replace("name: app", "nmae: app").replace("64Mi", "64MB") + "---\n" + POD.replace("web", "Web");

        assertThat(read(text).problems())
                .map(Problem::toString)
                .satisfiesExactly(
                        first -> assertThat(first)
                                .isEqualTo("in.yaml:7: spec.containers[0].nmae: unknown field; did you mean \"name\"?"),
                        second -> assertThat(second)
                                .startsWith("in.yaml:10: spec.containers[0].resources.limits.memory: "),
                        third -> assertThat(third).startsWith("in.yaml:15: metadata.name: "));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            apps/v1  | Deployment  | Always | replicas: 2                       | w-0 w-1
            apps/v1  | Deployment  | Always | replicas: 0                       | ''
            apps/v1  | StatefulSet | Always | replicas: 2, ordinals: {start: 5} | w-5 w-6
            apps/v1  | DaemonSet   | Always | minReadySeconds: 0                | w
            batch/v1 | Job         | Never  | parallelism: 3, completions: 2    | w-0 w-1
            batch/v1 | Job         | Never  | backoffLimit: 1                   | w-0
            batch/v1 | Job         | Never  | suspend: true                     | ''
            """)
    void namesReplicas(String version, String kind, String policy, String extra, String names) {
        Manifests manifests = read("""
                {apiVersion: %s, kind: %s, metadata: {name: w}, spec: {selector: {matchLabels: {a: b}}, template:
                  {metadata: {labels: {a: b}}, spec: {restartPolicy: %s, containers: [{name: a, image: b}]}}, %s}}
                """.formatted(version, kind, policy, extra));

        assertThat(manifests.problems()).isEmpty();
        assertThat(manifests.workloads().get(0).podKeys().stream()
                        .map(NamespacedName::name)
                        .collect(Collectors.joining(" ")))
                .isEqualTo(names);
    }

    @Test
    void skipsOtherKindsWithOneNotice() {
        Manifests manifests = read("apiVersion: v1\nkind: Endpoints\n---\n".repeat(2)
                + "apiVersion: batch.volcano.sh/v1alpha1\nkind: Job\n");

        assertThat(manifests.problems())
                .hasSize(2)
                .noneMatch(Problem::isError)
                .allMatch(it -> it.message().contains("no Service sends traffic"));
        assertThat(manifests.skippedNotice().orElseThrow()).endsWith("Endpoints (2), Job.batch.volcano.sh");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            networking.k8s.io/v1 | NetworkPolicy | {podSelector: {}}                      | no traffic of the pods
            argoproj.io/v1alpha1 | Rollout       | {template: {spec: {containers: [{}]}}} | its containers will not run
            """)
    void warnsOfWhatASkippedKindWouldHaveDone(String version, String kind, String spec, String warning) {
        Manifests manifests = read("{apiVersion: %s, kind: %s, spec: %s}".formatted(version, kind, spec));

        assertThat(manifests.problems()).singleElement().asString().contains("in.yaml:1: kind: ", warning);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            schedule: '61 * * * *'                     | | spec.schedule: is not a cron schedule
            schedule: 'TZ=UTC 0 * * * *'               | | set timeZone instead
            schedule: '@daily', timeZone: Mars/Olympus | | spec.timeZone:
            schedule: '@daily' | managedBy: example.com/queue,                    | spec.jobTemplate.spec.managedBy:
            schedule: '@daily' | podFailurePolicy: {rules: [{action: FailJob}]},  | needs either onExitCodes
            schedule: '@daily' | completionMode: Indexed, successPolicy: {rules: [{succeededIndexes: '3'}]}, | below completions
            """)
    void checksACronJobAndItsJob(String cron, String job, String error) {
        Manifests manifests = read("""
                {apiVersion: batch/v1, kind: CronJob, metadata: {name: c}, spec: {%s, jobTemplate: {spec: {%s
                  template: {spec: {restartPolicy: Never, containers: [{name: a, image: b}]}}}}}}
                """.formatted(cron, Objects.toString(job, "")));

        assertThat(Problem.errors(manifests.problems())).contains(error).hasLineCount(1);
    }

    @Test
    void namesWhatCopyingAndPastingLeavesBehind() {
        assertThat(read(POD.replace("name: app", "name:\u00a0app")).problems().toString())
                .contains("no-break space");
        assertThat(read("```yaml\n" + POD).problems().toString()).contains("Markdown fence");
        assertThat(read(POD.replace("Pod", "' Pod '")).problems().toString()).contains("cannot be a kind");
        assertThat(read("{\n  // note\n  \"a\": 1, \"b\": [}").problems().toString())
                .contains("in.yaml:2: invalid JSON");
        assertThat(read("// exported\n{\"kind\": \"Pod\"}").problems().toString())
                .contains("comments of this form");
    }

    @Test
    void aMisspeltAnnotationIsAnError() {
        assertThat(read(POD.replace("name: web", "name: web\n  annotations: {cglet/pid: '8'}"))
                        .problems()
                        .get(0)
                        .toString())
                .isEqualTo(
                        "in.yaml:5: metadata.annotations[cglet/pid]: unknown cglet annotation; did you mean \"cglet/pids\"?");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"{limits: {cpu: 100m}}", "{requests: {memory: 32Mi}}", "{limits: {ephemeral-storage: 1Gi}}"})
    void podLevelResourcesMustCoverTheContainers(String resources) {
        assertThat(read(POD + "  resources: " + resources).hasErrors()).isTrue();
    }

    @Test
    void decodesASecretAndKeepsItsValuesOutOfItsText() {
        Secret secret =
                read("{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {a: aHVudGVyMg==, b: eA==}, stringData: {b: hunter3}}")
                        .secrets()
                        .get(0);

        assertThat(secret.data()).isEqualTo(Map.of("a", "hunter2", "b", "hunter3"));
        assertThat(secret.toString()).doesNotContain("hunter");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "data: {a: hunter2}", "stringData: {a: *hunter2}", "stringData: {a: \"hunter2}",
                        "stringData: {a:hunter2}",
                "stringData: hunter2", "stringData: {a: [hunter2]}", "stringData:\n  a: b: hunter2",
                        "stringData: {a: !hunter2 x}",
                "stringData: {a: !hunter2!x y}", "stringData: {a:hunter2, a:hunter2}", "stringData:\n  a: @hunter2"
            })
    void noProblemQuotesASecret(String body) {
        List<Problem> problems = read("apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n" + body)
                .problems();

        assertThat(problems).isNotEmpty();
        assertThat(problems.toString()).doesNotContain("hunter");
    }

    @Test
    void refusesInputPastEachLimit() {
        StringBuilder aliases = new StringBuilder("a0: &a0 [x, x]\n");
        for (int i = 1; i < 40; i++) {
            aliases.append("a%d: &a%d [*a%d, *a%d]\n".formatted(i, i, i - 1, i - 1));
        }
        Map<String, String> inputs = Map.of(
                "500000 keys and values", aliases.toString(),
                "once aliases are expanded", "- &a " + "x".repeat(100_000) + "\n- *a".repeat(100),
                "no complete anchor", "a: &a [*a]",
                "deeper than the limit", "[".repeat(100_000),
                "100 levels", "{\"a\":".repeat(100_000),
                "larger than the limit of 8 MiB", "#".repeat(Documents.MAX_BYTES + 1),
                "longer than the limit", "a: " + "x".repeat(2 << 20),
                "3 MiB together", ("- " + "x".repeat(1 << 20) + "\n").repeat(4),
                "stopped after 200 errors", "--- a\n".repeat(1000));

        inputs.forEach(
                (expected, text) -> assertThat(read(text).problems().toString()).contains(expected));
    }

    @Test
    void aFolderStandsForItsVisibleManifests(@TempDir Path folder) throws IOException {
        for (String name : List.of("b.yml", "a.json", ".hidden.yaml", "notes.txt", "c.yaml~")) {
            Files.writeString(folder.resolve(name), POD);
        }
        Files.createDirectory(folder.resolve("sub.yaml"));
        Files.createSymbolicLink(folder.resolve("link.yaml"), folder.resolve("notes.txt"));

        assertThat(ManifestFiles.list(folder))
                .map(file -> file.getFileName().toString())
                .containsExactly("a.json", "b.yml", "link.yaml");
        assertThat(reader.read(folder.resolve("gone.yaml")).problems().get(0).message())
                .isEqualTo("no such file or folder");
    }
}
