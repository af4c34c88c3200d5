package io.cglet.agent.model.manifest;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import io.cglet.agent.base.Io;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Makes documents that have one field set, and little else. They have the schema's types, but need not be valid. */
final class FieldSamples {
    private static final JsonNodeFactory MAKE = JsonNodeFactory.instance;

    /** By type, what its objects have beside their required fields, so that the other fields mean something. */
    private static final JsonNode CONTEXTS = yaml("""
            ObjectMeta: {name: a}
            PodSpec: {volumes: [{name: a}]}
            Container: {command: [a], volumeMounts: [{name: a, mountPath: /a}]}
            PodSecurityContext: {runAsUser: 5}
            SecurityContext: {runAsUser: 5}
            SELinuxOptions: {level: s0}
            StatefulSetSpec: {volumeClaimTemplates: [{metadata: {name: claim}}]}
            PersistentVolumeSpec: {local: {path: /a}}
            DeploymentSpec: {replicas: 9}
            ServiceSpec: {sessionAffinity: ClientIP}
            """);

    /** Values for the fields whose type does not tell which are possible. */
    private static final JsonNode VALUES = yaml("""
            ContainerPort.hostPort: [8080]
            CronJobSpec.timeZone: [Asia/Tokyo]
            EmptyDirVolumeSource.medium: [Memory]
            LimitRangeItem.type: [Container, Pod]
            PodAffinityTerm.namespaceSelector: [{}]
            ResourcePolicyResources.limits: [{cpu: 2}]
            ResourcePolicyResources.requests: [{cpu: 1}]
            SuccessPolicyRule.succeededIndexes: ['1']
            Sysctl.name: [net.ipv4.tcp_syncookies, kernel.shm_rmid_forced]
            """);

    private FieldSamples() {}

    private static JsonNode yaml(String text) {
        return Io.get(() -> new YAMLMapper().readTree(text));
    }

    /** A value as the table spells it. */
    static JsonNode valueOf(String text) {
        return yaml(text);
    }

    /** Values that differ. The first is none of those that the table has a row of their own for. */
    static List<JsonNode> valuesOf(SchemaTypes.Member member) {
        List<JsonNode> named = FieldTable.entriesOf(member).stream()
                .flatMap(it -> it.value().stream())
                .map(FieldSamples::valueOf)
                .toList();
        Stream<JsonNode> all = VALUES.has(member.toString())
                ? VALUES.get(member.toString()).valueStream()
                : valuesOf(member.element());
        return all.map(value -> member.isList() ? MAKE.arrayNode().add(value) : value)
                .sorted(Comparator.comparing(named::contains))
                .toList();
    }

    private static Stream<JsonNode> valuesOf(String type) {
        if (SchemaTypes.isObject(type)) {
            return Stream.of(objectOf(type));
        }
        if (type.startsWith("map<")) {
            return Stream.of(MAKE.objectNode().put("cpu", "1000").put("storage", "1000"));
        }
        return switch (type) {
            case "boolean" -> Stream.of(MAKE.booleanNode(true), MAKE.booleanNode(false));
            case "int32", "int64", "IntOrString", "Quantity" -> Stream.of(MAKE.numberNode(5), MAKE.numberNode(7));
            default ->
                Stream.of((type.contains("|") ? type : "a|b").split("\\|", -1)).map(MAKE::textNode);
        };
    }

    private static ObjectNode objectOf(String type) {
        ObjectNode object = MAKE.objectNode();
        SchemaTypes.membersOf(type).stream()
                .filter(SchemaTypes.Member::required)
                .forEach(it -> object.set(it.name(), valuesOf(it).get(0).deepCopy()));
        CONTEXTS.path(type).forEachEntry((name, value) -> object.set(name, value.deepCopy()));
        return object;
    }

    /** An object of the kind that the path starts in. Without a value, it lacks the field that the path ends in. */
    static ObjectNode document(List<SchemaTypes.Member> path, Optional<JsonNode> value) {
        ObjectNode document = objectOf(path.get(0).owner());
        ObjectNode place = document;
        for (SchemaTypes.Member step : path.subList(0, path.size() - 1)) {
            ObjectNode inner = objectOf(step.element());
            place.set(step.name(), step.isList() ? MAKE.arrayNode().add(inner) : inner);
            place = inner;
        }
        String field = path.get(path.size() - 1).name();
        if (path.get(path.size() - 1).element().endsWith("VolumeSource")) {
            place.remove("local"); // a volume has one source
        }
        if (value.isPresent()) {
            place.set(field, value.get().deepCopy());
        } else {
            place.remove(field);
        }
        return document;
    }
}
