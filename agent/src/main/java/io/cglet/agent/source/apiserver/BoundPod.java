package io.cglet.agent.source.apiserver;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.PodAnnotations;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A pod of the API server's as the loop is to have it, and what it refers to.
 *
 * @param pod empty if cglet cannot read it, and then there is a refusal
 * @param over the time that it has to stop, if it is being deleted or the API server has it as finished
 * @param spent whether it is to run once only, and its status says that it has begun to
 */
record BoundPod(
        String uid,
        NamespacedName key,
        Optional<Pod> pod,
        Optional<StatusReason> refusal,
        Optional<Duration> over,
        boolean spent,
        Set<NamespacedName> configMaps,
        Set<NamespacedName> secrets) {

    static boolean isFinished(JsonNode pod) {
        return List.of("Succeeded", "Failed").contains(pod.at("/status/phase").asText());
    }

    /** The node's topology labels are added to the pod's own, for the downward API. */
    static BoundPod of(ObjectNode object, Map<String, String> topology) {
        JsonNode metadata = object.path("metadata");
        NamespacedName key = Reflector.keyOf(object);
        JsonNode spec = object.path("spec");
        Optional<Duration> over = metadata.has("deletionTimestamp") || isFinished(object)
                ? Optional.of(Duration.ofSeconds(metadata.path("deletionGracePeriodSeconds")
                        .asLong(spec.path("terminationGracePeriodSeconds").asLong())))
                : Optional.empty();

        ObjectNode document = JsonNodeFactory.instance.objectNode();
        ObjectNode kept = document.putObject("metadata")
                .setAll(((ObjectNode) metadata).deepCopy().retain("name", "namespace", "uid", "labels", "annotations"));
        topology.forEach(
                (label, value) -> kept.withObjectProperty("labels").putIfAbsent(label, TextNode.valueOf(value)));
        document.set("spec", spec);
        Optional<Pod> pod = Optional.empty();
        Optional<StatusReason> refusal = Optional.empty();
        try {
            Pod read = Pod.of(document);
            pod = Optional.of(read);
            PodAnnotations.of(read); // the API server does not know these

        } catch (IllegalArgumentException e) {
            refusal = Optional.of(new StatusReason("CannotEnforce", String.valueOf(e.getMessage())));
        }
        Stream<String> pullSecrets = spec.path("imagePullSecrets").findValuesAsText("name").stream();
        return new BoundPod(
                metadata.path("uid").asText(),
                key,
                pod,
                refusal,
                over,
                spec.path("restartPolicy").asText().equals("Never")
                        && object.path("status").findValue("startedAt") != null,
                keys(key, named(spec, "configMap", "configMapRef", "configMapKeyRef")),
                keys(key, Stream.concat(pullSecrets, named(spec, "secret", "secretRef", "secretKeyRef"))));
    }

    private static Stream<String> named(JsonNode spec, String... fields) {
        return Stream.of(fields)
                .flatMap(field -> spec.findValues(field).stream())
                .map(it -> it.path("secretName").asText(it.path("name").asText()));
    }

    private static Set<NamespacedName> keys(NamespacedName pod, Stream<String> names) {
        return names.filter(name -> !name.isEmpty())
                .map(name -> new NamespacedName(pod.namespace(), name))
                .collect(Collectors.toSet());
    }
}
