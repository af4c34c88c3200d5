package io.cglet.agent.policy.admission;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.model.api.DeclaredStorage;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.PersistentVolumeClaim;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Volume;
import io.cglet.agent.model.manifest.Manifests;
import io.cglet.agent.policy.storage.VolumeBinding;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Finds what a pod needs and some manifests lack. Such a pod is admitted, and then waits. */
public final class MissingReferences {
    private final String namespace;
    private final Manifests manifests;
    private final Set<String> missing = new LinkedHashSet<>();

    private MissingReferences(String namespace, Manifests manifests) {
        this.namespace = namespace;
        this.manifests = manifests;
    }

    /** Each as a phrase, such as {@code secret "login" is in none of these manifests}. */
    public static List<String> of(Pod pod, Manifests manifests, DeclaredStorage storage) {
        MissingReferences check = new MissingReferences(pod.key().namespace(), manifests);
        JsonNode spec = pod.document().path("spec");
        Set<String> mounted = pod.mountedVolumes().stream().map(Volume::name).collect(Collectors.toSet());
        spec.withArrayProperty("volumes")
                .removeIf(volume -> !mounted.contains(volume.path("name").asText()));
        Stream.of("configMap", "configMapRef", "configMapKeyRef")
                .flatMap(name -> spec.findValues(name).stream())
                .forEach(check::configMap);
        Stream.of("secret", "secretRef", "secretKeyRef")
                .flatMap(name -> spec.findValues(name).stream())
                .forEach(check::secret);
        pod.claimNames().forEach(name -> check.claim(name, storage));
        return List.copyOf(check.missing);
    }

    private void configMap(JsonNode reference) {
        NamespacedName key =
                new NamespacedName(namespace, reference.path("name").asText());
        require(
                "configmap",
                key,
                reference,
                manifests.configMaps().stream()
                        .filter(it -> it.key().equals(key))
                        .findFirst()
                        .map(it -> List.of(it.data(), it.binaryData())));
    }

    private void secret(JsonNode reference) {
        NamespacedName key = new NamespacedName(
                namespace,
                reference.path(reference.has("name") ? "name" : "secretName").asText());
        require(
                "secret",
                key,
                reference,
                manifests.secrets().stream()
                        .filter(it -> it.key().equals(key))
                        .findFirst()
                        .map(it -> List.of(it.data(), it.binary())));
    }

    private void require(
            String kind, NamespacedName key, JsonNode reference, Optional<List<Map<String, String>>> content) {
        if (!reference.isObject() || reference.path("optional").asBoolean()) {
            return;
        }
        String name = kind + " \"" + key.name() + "\"";
        content.ifPresentOrElse(
                maps -> reference.findValuesAsText("key").stream()
                        .filter(wanted -> maps.stream().noneMatch(it -> it.containsKey(wanted)))
                        .forEach(wanted -> missing.add(name + " has no key \"" + wanted + "\"")),
                () -> missing.add(name + " is in none of these manifests"));
    }

    private void claim(String name, DeclaredStorage storage) {
        PersistentVolumeClaim claim = storage.claims().get(new NamespacedName(namespace, name));
        try {
            if (claim == null) {
                missing.add("persistentvolumeclaim \"" + name + "\" is in none of these manifests");
            } else {
                VolumeBinding.choose(claim, storage, Set.of());
            }
        } catch (Refusal e) {
            missing.add(String.valueOf(e.getMessage()));
        }
    }
}
