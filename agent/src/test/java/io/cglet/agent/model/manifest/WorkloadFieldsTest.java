package io.cglet.agent.model.manifest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.Json;
import io.cglet.agent.model.api.Workload;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Unlike {@link FieldBehaviourTest}, it uses valid manifests, and so also shows that the reader lets a field through. */
class WorkloadFieldsTest {
    private static final String TEMPLATE =
            "{metadata: {labels: {a: b, c: d}}, spec: {restartPolicy: %s, containers: [{name: %s, image: i}]}}";
    private static final String REPLICAS =
            "{selector: {matchLabels: {a: b}}, template: " + TEMPLATE.formatted("Always", "a") + "}";
    private static final String JOB =
            "{completionMode: Indexed, completions: 9, selector: {matchLabels: {a: b}}, template: "
                    + TEMPLATE.formatted("Never", "a") + "}";
    private static final String CLAIM = "{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}";

    /** By kind, a valid spec. */
    private static final Map<String, String> SPECS = Map.of(
            "Deployment",
            REPLICAS,
            "DaemonSet",
            REPLICAS,
            "ReplicaSet",
            REPLICAS,
            "StatefulSet",
            REPLICAS.replaceFirst("\\{", "{volumeClaimTemplates: [{metadata: {name: v}, spec: " + CLAIM + "}], "),
            "ReplicationController",
            REPLICAS.replace("{matchLabels: {a: b}}", "{a: b}"),
            "Job",
            JOB,
            "CronJob",
            "{schedule: '@daily', jobTemplate: {spec: " + JOB + "}}",
            "PersistentVolumeClaim",
            CLAIM,
            "PersistentVolume",
            "{accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, local: {path: /a}}");

    /** For fields whose type does not give a value that means something, what to merge into the spec. Null removes. */
    private static final JsonNode SAMPLES = yaml("""
            template: {template: {spec: {hostname: other}}}
            jobTemplate: {jobTemplate: {spec: {parallelism: 2}}}
            selector: {selector: {matchLabels: {c: d}}}
            ReplicationController.selector: {selector: {c: d}}
            strategy: {strategy: {type: Recreate}}
            updateStrategy: {updateStrategy: {type: OnDelete}}
            ordinals: {ordinals: {start: 5}}
            volumeClaimTemplates: {volumeClaimTemplates: null}
            persistentVolumeClaimRetentionPolicy: {persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}
            maxFailedIndexes: {maxFailedIndexes: 1, backoffLimitPerIndex: 1}
            podFailurePolicy: {podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}}
            successPolicy: {successPolicy: {rules: [{succeededCount: 1}]}}
            schedule: {schedule: '@hourly'}
            timeZone: {timeZone: Asia/Tokyo}
            resources: {resources: {requests: {storage: 2Gi}}}
            accessModes: {accessModes: [ReadWriteMany]}
            capacity: {capacity: {storage: 2Gi}}
            volumeMode: {volumeMode: Block}
            local: {local: {path: /b}}
            hostPath: {hostPath: {path: /b}, local: null}
            nfs: {nfs: {server: s, path: /b}, local: null}
            claimRef: {claimRef: {name: c}}
            nodeAffinity: {nodeAffinity: {required: {nodeSelectorTerms: [{}]}}}
            persistentVolumeReclaimPolicy: {persistentVolumeReclaimPolicy: Recycle}
            """);

    private final JsonNode schema =
            Io.get(() -> Json.MAPPER.readTree(ManifestReader.class.getResourceAsStream("schema.json")));

    private static JsonNode yaml(String text) {
        return Io.get(() -> new YAMLMapper().readTree(text));
    }

    @Test
    void theTableSaysWhatTheReaderMakesOfEachFieldOfASpec() throws IOException {
        List<String> untrue = new ArrayList<>();
        for (String kind : SPECS.keySet()) {
            for (SchemaTypes.Member field : SchemaTypes.membersOf(kind + "Spec")) {
                FieldTable.Sort found = verdict(kind, field.name(), field.value());
                if (FieldTable.entriesOf(field).stream().noneMatch(it -> it.cri() == found)
                        && !refusesBelow(field, found)) {
                    untrue.add(field + " is " + found);
                }
            }
        }

        assertThat(untrue).isEmpty();
    }

    /** The sample of a field that is acted on may hold a value that is not. */
    private static boolean refusesBelow(SchemaTypes.Member field, FieldTable.Sort found) {
        return found == FieldTable.Sort.REFUSED
                && SchemaTypes.membersOf(field.element()).stream()
                        .flatMap(below -> FieldTable.entriesOf(below).stream())
                        .anyMatch(it -> it.cri() == found);
    }

    private FieldTable.Sort verdict(String kind, String field, String type) throws IOException {
        ObjectNode change = SAMPLES.has(field)
                ? (ObjectNode) (SAMPLES.has(kind + "." + field) ? SAMPLES.get(kind + "." + field) : SAMPLES.get(field))
                : Json.MAPPER.createObjectNode().set(field, sampleOf(type));
        if (type.endsWith("VolumeSource") && !SAMPLES.has(field)) {
            change.putNull("local");
        }
        Manifests plain = read(kind, yaml(SPECS.get(kind)));
        Manifests changed =
                read(kind, Json.MAPPER.readerForUpdating(yaml(SPECS.get(kind))).readValue(change));
        assertThat(plain.problems()).as(kind).isEmpty();
        if (!changed.problems().isEmpty()) {
            assertThat(changed.problems())
                    .as(field)
                    .singleElement()
                    .asString()
                    .contains(field)
                    .containsAnyOf("cglet", "no pod can start");
            return FieldTable.Sort.REFUSED;
        }
        return whatIsActedOn(plain).equals(whatIsActedOn(changed))
                ? FieldTable.Sort.NO_EFFECT
                : FieldTable.Sort.ACTED_ON;
    }

    private static List<Object> whatIsActedOn(Manifests manifests) {
        if (manifests.workloads().isEmpty()) {
            return List.of(manifests.policies());
        }
        Workload workload = manifests.workloads().get(0);
        return List.of(
                workload.template(),
                workload.kind().isBatch()
                        ? List.of(
                                workload.jobSpec(), workload.kind() == Workload.Kind.JOB ? "" : workload.cronJobSpec())
                        : workload.replicaSpec());
    }

    private static Manifests read(String kind, JsonNode spec) {
        String version =
                Workload.Kind.named(kind).map(Workload.Kind::apiVersion).orElse("v1");
        return new ManifestReader(false)
                .read(
                        "-",
                        "{apiVersion: %s, kind: %s, metadata: {name: w}, spec: %s}"
                                .formatted(version, kind, spec)
                                .getBytes(UTF_8));
    }

    /** An object has its required fields. */
    private JsonNode sampleOf(String type) {
        JsonNodeFactory make = JsonNodeFactory.instance;
        if (type.startsWith("list<")) {
            return make.arrayNode().add(sampleOf(type.substring("list<".length(), type.length() - 1)));
        }
        if (schema.has(type)) {
            ObjectNode object = make.objectNode();
            schema.path(type)
                    .propertyStream()
                    .filter(it -> it.getKey().endsWith("!"))
                    .forEach(it -> object.set(
                            it.getKey().replace("!", ""), sampleOf(it.getValue().asText())));
            return object;
        }
        return type.equals("boolean")
                ? make.booleanNode(true)
                : type.startsWith("int") ? make.numberNode(5) : make.textNode(type.replaceFirst(".*\\|", ""));
    }
}
