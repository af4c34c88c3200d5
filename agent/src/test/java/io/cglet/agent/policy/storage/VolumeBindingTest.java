package io.cglet.agent.policy.storage;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.cglet.agent.base.Refusal;
import io.cglet.agent.model.api.DeclaredStorage;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.model.manifest.ManifestReader;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;

class VolumeBindingTest {
    private static String volume(String name, String size, String node) {
        return """
                ---
                {apiVersion: v1, kind: PersistentVolume, metadata: {name: %1$s}, spec: {storageClassName: fast,
                  accessModes: [ReadWriteOnce], capacity: {storage: %2$s}, local: {path: /mnt/%1$s}, nodeAffinity: {required:
                  {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%3$s]}]}]}}}}
                """.formatted(name, size, node);
    }

    /** The claim gives its class as older manifests do. */
    private static Optional<String> chosenOn(String node) throws Refusal {
        String text = volume("small", "1Gi", "one") + volume("large", "9Gi", "two") + """
                ---
                {apiVersion: v1, kind: PersistentVolumeClaim,
                  metadata: {name: data, annotations: {volume.beta.kubernetes.io/storage-class: fast}},
                  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
                """;
        Policies policies = new Policies(
                new ManifestReader(true).read("-", text.getBytes(UTF_8)).policies());
        DeclaredStorage storage =
                DeclaredStorage.of(List.of(), policies, true).onNode(node, Map.of("kubernetes.io/hostname", node));
        return VolumeBinding.choose(storage.claims().values().iterator().next(), storage, Set.of())
                .map(it -> it.key().name());
    }

    @Test
    void aClaimBindsOnlyToAVolumeOfThisNode() throws Refusal {
        assertThat(chosenOn("one")).hasValue("small");
        assertThat(chosenOn("two")).hasValue("large");
        assertThatThrownBy(() -> chosenOn("three"))
                .hasMessageContaining("spec.nodeAffinity")
                .hasMessageContaining("three");
    }
}
