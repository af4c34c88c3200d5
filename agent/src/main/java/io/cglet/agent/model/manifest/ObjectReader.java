package io.cglet.agent.model.manifest;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.model.api.ConfigMap;
import io.cglet.agent.model.api.LimitRange;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Policy;
import io.cglet.agent.model.api.PriorityClass;
import io.cglet.agent.model.api.ResourcePolicy;
import io.cglet.agent.model.api.ResourceQuota;
import io.cglet.agent.model.api.RuntimeClass;
import io.cglet.agent.model.api.Secret;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.model.document.Field;
import io.cglet.agent.model.document.Problem;
import io.cglet.agent.model.document.Schema;
import io.cglet.agent.model.document.Spelling;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/** Sorts the objects of one file by kind, and gathers those that are valid. */
final class ObjectReader {
    static final Schema SCHEMA = Schema.of(ObjectReader.class);
    private static final Map<String, String> API_VERSIONS = Map.ofEntries(
            Map.entry("Pod", "v1"),
            Map.entry("ConfigMap", "v1"),
            Map.entry("Secret", "v1"),
            Map.entry("Service", "v1"),
            Map.entry("List", "v1"),
            Map.entry(ResourcePolicy.KIND, ResourcePolicy.API_VERSION),
            Map.entry("LimitRange", "v1"),
            Map.entry("ResourceQuota", "v1"),
            Map.entry("PriorityClass", "scheduling.k8s.io/v1"),
            Map.entry("RuntimeClass", "node.k8s.io/v1"),
            Map.entry("Deployment", "apps/v1"),
            Map.entry("StatefulSet", "apps/v1"),
            Map.entry("DaemonSet", "apps/v1"),
            Map.entry("ReplicaSet", "apps/v1"),
            Map.entry("ReplicationController", "v1"),
            Map.entry("PersistentVolumeClaim", "v1"),
            Map.entry("PersistentVolume", "v1"),
            Map.entry("CronJob", "batch/v1"),
            Map.entry("Job", "batch/v1"));
    private static final int MAX_OBJECT_SIZE = 100_000;

    /** A Job's name goes into a label, and a CronJob adds a time to it. */
    private static final Map<String, Integer> LONGEST_NAMES = Map.of("Job", 63, "CronJob", 52);

    /** These names go into host names. */
    private static final Map<String, Names> NAME_RULES =
            Map.of("StatefulSet", Names.DNS_LABEL, "Service", Names.DNS_1035_LABEL);

    private final WorkloadReader workloadReader;
    private final List<Workload> workloads = new ArrayList<>();
    private final List<ConfigMap> configMaps = new ArrayList<>();
    private final List<Secret> secrets = new ArrayList<>();
    private final List<Policy> policies = new ArrayList<>();
    private final Set<String> named = new HashSet<>();
    private final Map<String, Integer> skipped = new TreeMap<>();

    ObjectReader(String file, boolean allHostPods) {
        workloadReader = new WorkloadReader(file, SCHEMA, allHostPods);
    }

    void accept(Field document) {
        accept(document, "", "");
    }

    Manifests result(List<Problem> problems) {
        return Manifests.join(List.of(new Manifests(workloads, configMaps, secrets, policies, skipped, problems)));
    }

    /** The items of a typed list such as a PodList need not repeat their kind and version. */
    private void accept(Field object, String impliedKind, String impliedVersion) {
        if (!object.isMapping()) {
            object.error(
                    "this is not a Kubernetes object",
                    "a manifest is a mapping with apiVersion, kind, metadata and spec");
            return;
        }
        String kind = textOrImplied(object, "kind", impliedKind);
        String version = textOrImplied(object, "apiVersion", impliedVersion);
        if (kind.isEmpty() || version.isEmpty()) {
            return;
        }
        String group = version.substring(0, Math.max(0, version.indexOf('/')));
        String expected = API_VERSIONS.get(kind);
        if (kind.equals("List") || (kind.endsWith("List") && object.get("items").isList())) {
            SCHEMA.check(object, "List");
            for (Field item : object.get("items").items()) {
                accept(item, kind.substring(0, kind.length() - "List".length()), kind.equals("List") ? "" : version);
            }
        } else if (!Names.DNS_LABEL.allows(kind.toLowerCase(Locale.ROOT))) {
            object.get("kind").error("\"" + kind + "\" cannot be a kind", "use only ASCII letters and digits");
        } else if (group.contains(".") && (expected == null || !expected.startsWith(group + "/"))) {
            // Custom resources may share a name with a built-in kind.
            skip(expected == null || !Names.DNS_SUBDOMAIN.allows(group) ? kind : kind + "." + group, object);
        } else if (expected == null) {
            Spelling.within(kind.length() < 8 ? 1 : 2, kind, API_VERSIONS.keySet())
                    .ifPresentOrElse(
                            meant -> object.get("kind")
                                    .error("unknown kind \"" + kind + "\"", Spelling.didYouMean(meant)),
                            () -> skip(kind, object));
        } else if (object.size() > MAX_OBJECT_SIZE) {
            object.error(
                    "this " + kind + " exceeds the limit of " + MAX_OBJECT_SIZE + " keys and values in one object", "");
        } else {
            int errorsBefore = object.errorCount();
            if (!version.equals(expected)) {
                String owner = kind.equals(ResourcePolicy.KIND) ? "cglet" : "Kubernetes";
                object.get("apiVersion")
                        .error(owner + " has no " + kind + " in \"" + version + "\"", "use " + expected);
            }
            read(kind, object, errorsBefore);
        }
    }

    private void skip(String kind, Field object) {
        SkippedKinds.warn(kind, object);
        skipped.merge(kind, 1, Integer::sum);
    }

    private static String textOrImplied(Field object, String key, String implied) {
        Field field = object.get(key);
        if (field.hasText()) {
            return field.text();
        }
        if (implied.isEmpty()) {
            Optional<Field> misspelt = object.entries().stream()
                    .filter(entry -> !entry.name().equals(key)
                            && Spelling.closest(entry.name(), List.of(key)).isPresent())
                    .findFirst();
            misspelt.ifPresentOrElse(
                    entry -> entry.error("unknown field", Spelling.didYouMean(key)),
                    () -> field.error(
                            "is required",
                            "a manifest starts with lines such as \"apiVersion: v1\" and \"kind: Pod\""));
        }
        return implied;
    }

    private void read(String kind, Field object, int errorsBefore) {
        DataRules.keys(object);
        SCHEMA.check(object, kind);
        MetadataRules.check(object.get("metadata"));
        String name = name(kind, object.get("metadata"));
        Optional<Workload.Kind> workload = Workload.Kind.named(kind);
        if (workload.isPresent()) {
            workloadReader.read(workload.get(), object, name, errorsBefore).ifPresent(workloads::add);
            return;
        }
        checkContent(kind, object);
        if (object.errorCount() > errorsBefore) {
            return;
        }
        JsonNode json = SCHEMA.toJson(object, kind);
        json.withObjectProperty("metadata").put("name", name);
        NamespacedName key = switch (kind) {
            case "Secret" -> added(secrets, Secret.of(json)).key();
            case "ConfigMap" -> added(configMaps, ConfigMap.of(json)).key();
            case "LimitRange" -> added(policies, LimitRange.of(json)).key();
            case "ResourceQuota" -> added(policies, ResourceQuota.of(json)).key();
            case "Service" ->
                added(policies, ServiceRules.service(object, json)).key();
            case ResourcePolicy.KIND -> added(policies, ResourcePolicy.of(json)).key();
            case "RuntimeClass" -> added(policies, RuntimeClass.of(json)).key();
            case "PersistentVolumeClaim" ->
                added(policies, StorageRules.claim(object, json)).key();
            case "PersistentVolume" ->
                added(policies, StorageRules.volume(object, json)).key();
            default -> added(policies, PriorityClass.of(json)).key();
        };
        if (!named.add(kind + " " + key)) {
            object.get("metadata", "name")
                    .error(kind + " " + name + " is already defined in this file", "rename or remove one of them");
        }
    }

    private static <T> T added(List<T> list, T object) {
        list.add(object);
        return object;
    }

    private static void checkContent(String kind, Field object) {
        switch (kind) {
            case "LimitRange" -> PolicyRules.limitRange(object);
            case "ResourceQuota" -> PolicyRules.resourceQuota(object);
            case "PriorityClass" -> PolicyRules.priorityClass(object);
            case "RuntimeClass" -> PolicyRules.runtimeClass(object);
            case "Service" -> ServiceRules.check(object);
            case ResourcePolicy.KIND -> ResourcePolicyRules.check(object);
            case "PersistentVolumeClaim" -> StorageRules.checkClaim(object.get("spec"));
            case "PersistentVolume" -> StorageRules.checkVolume(object.get("spec"));
            default -> {
                boolean secret = kind.equals("Secret");
                DataRules.size(object, secret ? "stringData" : "data", secret ? "data" : "binaryData");
                DataRules.distinctKeys(object);
            }
        }
    }

    private static String name(String kind, Field metadata) {
        Field field = metadata.get("name");
        String name = field.text();
        if (name.isEmpty() && metadata.get("generateName").hasText()) {
            // A random suffix would make a new pod of every reading of the file.
            field = metadata.get("generateName");
            name = field.text().replaceFirst("-\\z", "");
            field.warn("cglet adds no random suffix, so the name is \"" + name + "\"", "set name instead");
        }
        if (name.isEmpty()) {
            field.error("is required", "");
        } else if (name.length() > LONGEST_NAMES.getOrDefault(kind, Integer.MAX_VALUE)) {
            field.error("is " + name.length() + " characters long", "use at most " + LONGEST_NAMES.get(kind));
        } else {
            NAME_RULES.getOrDefault(kind, Names.DNS_SUBDOMAIN).check(field, name);
        }
        return name;
    }
}
