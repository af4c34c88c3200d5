package io.cglet.agent.policy.environment;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.cglet.agent.model.api.ConfigMap;
import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.Secret;
import io.cglet.agent.model.document.Problem;
import io.cglet.agent.model.manifest.ManifestReader;
import io.cglet.agent.model.manifest.Manifests;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class EnvironmentTest {
    private static final String OBJECTS = """
            apiVersion: v1
            kind: ConfigMap
            metadata: {name: settings}
            data: {MODE: fast, RAW: "$(MODE)"}
            ---
            apiVersion: v1
            kind: Secret
            metadata: {name: db}
            data: {password: aHVudGVyMg==}
            ---
            apiVersion: v1
            kind: Pod
            metadata: {name: web, labels: {app: shop}}
            spec:
              containers:
              - {name: app, %s}
            """;

    private ConfigObjects objects = ConfigObjects.NONE;

    private Invocation resolve(String fields) throws UnresolvedException {
        Manifests manifests = new ManifestReader(true)
                .read("pod.yaml", OBJECTS.formatted(fields).getBytes(UTF_8));
        assertThat(Problem.errors(manifests.problems())).isEmpty();
        ConfigMap settings = manifests.configMaps().get(0);
        Secret db = manifests.secrets().get(0);
        objects = new ConfigObjects(Map.of(settings.key(), settings), Map.of(db.key(), db));
        Pod pod = manifests.workloads().get(0).template();
        NodeFacts node = new NodeFacts(
                "edge", "127.0.0.1", Map.of("cpu", Quantity.parse("3500m"), "memory", Quantity.parse("1Gi")));
        return new Environment(pod, "the-uid", objects, node, List.of())
                .resolve(pod.spec().containers().get(0), Map.of(), Map.of());
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            $(A)       | 1
            $$(A)      | $(A)
            $$$(A)     | $1
            $(B)$(A)   | $(A)1
            $(NO)      | $(NO)
            $(A        | $(A
            $A $       | $A $
            $($(A))    | $($(A))
            $($$       | $($
            """)
    void expandsAsKubernetesDoes(String text, String expected) {
        assertThat(Expansion.expand(text, Map.of("A", "1", "B", "$(A)"))).isEqualTo(expected);
    }

    @Test
    void laterVariablesSeeEarlierOnesAndWinOverEnvFrom() throws UnresolvedException {
        Invocation invocation = resolve("""
                command: ["$(URL)"], args: ["$(LATE)"], envFrom: [{configMapRef: {name: settings}}, {prefix: DB_, secretRef: {name: db}}],
                env: [{name: URL, value: "$(MODE):$(DB_password):$(LATE)"}, {name: MODE, value: slow}, {name: LATE, value: x}]
                """.replace("\n", " "));

        assertThat(invocation.argv()).containsExactly("fast:hunter2:$(LATE)", "x");
        assertThat(invocation.env()).containsEntry("MODE", "slow").containsEntry("RAW", "$(MODE)");
        assertThat(invocation.toString()).doesNotContain("hunter2");
        assertThat(objects.redact("default", "cannot run fast:hunter2")).isEqualTo("cannot run fast:[secret]");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '~', textBlock = """
            fieldRef: {fieldPath: metadata.uid}                         | the-uid
            fieldRef: {fieldPath: "metadata.labels['app']"}             | shop
            fieldRef: {fieldPath: spec.nodeName}                        | edge
            secretKeyRef: {name: db, key: password}                     | hunter2
            resourceFieldRef: {resource: limits.memory}                 | 100000000
            resourceFieldRef: {resource: limits.memory, divisor: 1Mi}   | 96
            resourceFieldRef: {resource: requests.cpu}                  | 1
            resourceFieldRef: {resource: requests.cpu, divisor: 1m}     | 250
            resourceFieldRef: {resource: limits.cpu}                    | 4
            """)
    void takesValuesFromThePodItsResourcesAndTheNode(String source, String expected) throws UnresolvedException {
        String fields = "resources: {requests: {cpu: 250m}, limits: {memory: 100M}}, env: [{name: V, valueFrom: {"
                + source + "}}]";

        assertThat(resolve(fields).env()).isEqualTo(Map.of("V", expected));
    }

    @Test
    void aMissingObjectOrKeyIsAnErrorUnlessOptional() throws UnresolvedException {
        assertThatThrownBy(() -> resolve("envFrom: [{secretRef: {name: gone}}]"))
                .hasMessage("secret \"gone\" not found");
        assertThatThrownBy(() -> resolve("env: [{name: V, valueFrom: {configMapKeyRef: {name: settings, key: nope}}}]"))
                .hasMessage("couldn't find key nope in ConfigMap default/settings");
        assertThat(resolve("env: [{name: V, valueFrom: {secretKeyRef: {name: gone, key: k, optional: true}}}]")
                        .env())
                .isEmpty();
    }

    @Test
    void refusesReferencesThatGrowWithoutBound() {
        String doubling = ", {name: V, value: \"$(V)$(V)\"}".repeat(60);

        assertThatThrownBy(() -> resolve("env: [{name: V, value: x}" + doubling + "]"))
                .hasMessageContaining("env V is too long");
    }
}
