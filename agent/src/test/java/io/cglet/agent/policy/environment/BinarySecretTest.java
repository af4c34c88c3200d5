package io.cglet.agent.policy.environment;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Secret;
import io.cglet.agent.model.manifest.ManifestReader;
import io.cglet.agent.model.manifest.Manifests;
import io.cglet.cgroupfs.process.OsStrings;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class BinarySecretTest {
    @Test
    void bytesThatAreNotUtf8StayExactInVariablesAndArguments() throws UnresolvedException {
        Manifests manifests = new ManifestReader(true).read("pod.yaml", """
                apiVersion: v1
                kind: Secret
                metadata: {name: key}
                data: {RAW: //5BgA==}
                ---
                apiVersion: v1
                kind: Pod
                metadata: {name: web}
                spec:
                  containers:
                  - name: app
                    command: [x, $(KEY)]
                    envFrom: [{secretRef: {name: key}}]
                    env:
                    - {name: KEY, valueFrom: {secretKeyRef: {name: key, key: RAW}}}
                    - {name: JOINED, value: "é$(KEY)"}
                """.getBytes(UTF_8));
        Secret secret = manifests.secrets().get(0);
        Pod pod = manifests.workloads().get(0).template();
        ConfigObjects objects = new ConfigObjects(Map.of(), Map.of(secret.key(), secret));

        Invocation resolved = new Environment(
                        pod, "uid", objects, new NodeFacts("edge", "127.0.0.1", Map.of()), List.of())
                .resolve(pod.spec().containers().get(0), Map.of(), Map.of());

        assertThat(Stream.concat(
                                resolved.env().values().stream(),
                                resolved.command().stream().skip(1))
                        .map(value -> HexFormat.of().formatHex(OsStrings.encode(value))))
                .containsExactly("fffe4180", "fffe4180", "c3a9fffe4180", "fffe4180");
        assertThat(resolved.firstBinaryVariable()).hasValue("RAW");
    }
}
