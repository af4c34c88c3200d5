package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * A Pod, or an object whose controller makes pods.
 *
 * @param template the pod under the workload's own name
 * @param definition the object's {@code metadata} and {@code spec} without its pod template; empty for a Pod
 * @param origin the file or other source that it was read from
 */
public record Workload(Kind kind, Pod template, JsonNode definition, String origin, int line) {
    /** The kinds that hold pods. */
    public enum Kind {
        POD("v1"),
        DEPLOYMENT("apps/v1"),
        STATEFUL_SET("apps/v1"),
        DAEMON_SET("apps/v1"),
        REPLICA_SET("apps/v1"),
        REPLICATION_CONTROLLER("v1"),
        JOB("batch/v1"),
        CRON_JOB("batch/v1");

        private final String apiVersion;

        Kind(String apiVersion) {
            this.apiVersion = apiVersion;
        }

        public static Optional<Kind> named(String name) {
            return ApiNames.find(values(), name);
        }

        public String apiVersion() {
            return apiVersion;
        }

        /** The names under which a quota may count it, such as {@code count/cronjobs.batch}. */
        public List<String> quotaNames() {
            String plural = toString().toLowerCase(Locale.ROOT) + "s";
            int slash = apiVersion.indexOf('/');
            return slash < 0
                    ? List.of(plural, "count/" + plural)
                    : List.of("count/" + plural + "." + apiVersion.substring(0, slash));
        }

        /** Whether its pods are meant to finish. */
        public boolean isBatch() {
            return this == JOB || this == CRON_JOB;
        }

        /** The name that a manifest uses. */
        @Override
        public String toString() {
            return ApiNames.of(this);
        }
    }

    /** What tells one workload from another. */
    public record Id(Kind kind, NamespacedName key) {
        /** As kubectl names it: {@code deployment/web}. */
        @Override
        public String toString() {
            return kind.toString().toLowerCase(Locale.ROOT) + "/" + key.name();
        }
    }

    /** The workload whose template a pod is made from, such as a Deployment. For a CronJob's pod, the CronJob. */
    public record Owner(String kind, String name) {
        public Id in(String namespace) {
            return new Id(Kind.named(kind).orElseThrow(), new NamespacedName(namespace, name));
        }
    }

    public Workload {
        definition = JsonFields.withLongs(definition);
    }

    public static Workload of(Pod pod, String origin) {
        return new Workload(Kind.POD, pod, JsonNodeFactory.instance.objectNode(), origin, 0);
    }

    /** As a source holds it, where an edit that only moves it within its file is no change. */
    public Workload from(String source) {
        return new Workload(kind, template, definition, source, 0);
    }

    public NamespacedName key() {
        return template.key();
    }

    public Id id() {
        return new Id(kind, key());
    }

    /** Empty for a Pod. */
    public Optional<Owner> owner() {
        return kind == Kind.POD ? Optional.empty() : Optional.of(new Owner(kind.toString(), key().name()));
    }

    /** For a kind that is not {@linkplain Kind#isBatch batch}. */
    public ReplicaSpec replicaSpec() {
        return ReplicaSpec.of(kind, definition.path("spec"));
    }

    /** Of a Job, or of each Job of a CronJob. */
    public JobSpec jobSpec() {
        return JobSpec.of(definition.at(kind == Kind.CRON_JOB ? "/spec/jobTemplate/spec" : "/spec"));
    }

    public CronJobSpec cronJobSpec() {
        return CronJobSpec.of(definition.path("spec"));
    }

    /** The Job of this name that a CronJob makes. */
    public Workload job(String name) {
        return new Workload(Kind.JOB, template.withName(name), definition.at("/spec/jobTemplate"), origin, line);
    }

    /** How many pods run at once, outside a rollout. */
    public int replicas() {
        return kind.isBatch() ? jobSpec().mostActive() : replicaSpec().replicas();
    }

    /** A Pod and a DaemonSet keep their name; replicas become {@code name-0}, {@code name-1}. */
    public NamespacedName podKey(long ordinal) {
        boolean unnumbered = ordinal == 0 && (kind == Kind.POD || kind == Kind.DAEMON_SET);
        return unnumbered ? key() : new NamespacedName(key().namespace(), key().name() + "-" + ordinal);
    }

    /** The template under a pod's name, with the volumes of a StatefulSet's claim templates. */
    public Pod podNamed(NamespacedName pod) {
        List<PersistentVolumeClaim> claims = claimTemplates();
        Pod named = pod.equals(key()) ? template : template.withName(pod.name());
        if (claims.isEmpty()) {
            return named;
        }
        ObjectNode document = named.document();
        ArrayNode volumes = document.withObjectProperty("spec").withArrayProperty("volumes");
        for (PersistentVolumeClaim claim : claims) {
            volumes.removeIf(
                    volume -> volume.path("name").asText().equals(claim.key().name()));
            volumes.addObject()
                    .put("name", claim.key().name())
                    .putObject("persistentVolumeClaim")
                    .put("claimName", claim.forPod(pod).key().name());
        }
        return Pod.of(document);
    }

    /** Stands for each of its pods in a check. */
    public Pod samplePod() {
        return podNamed(kind == Kind.STATEFUL_SET ? podKey(replicaSpec().firstOrdinal()) : key());
    }

    public Workload withTemplate(Pod pod) {
        return new Workload(kind, pod, definition, origin, line);
    }

    private List<PersistentVolumeClaim> claimTemplates() {
        return kind == Kind.STATEFUL_SET ? replicaSpec().claimTemplates() : List.of();
    }

    /** The names of its first {@link #replicas} pods, which no other workload may have. A CronJob's are not known yet. */
    public List<NamespacedName> podKeys() {
        long first = kind == Kind.STATEFUL_SET ? replicaSpec().firstOrdinal() : 0;
        return LongStream.range(first, first + (kind == Kind.CRON_JOB ? 0 : replicas()))
                .mapToObj(this::podKey)
                .toList();
    }

    /** Such as {@code pod default/web-0}: those of its pods, and its own. No two workloads may share one. */
    public List<String> objectNames() {
        String own = kind.toString().toLowerCase(Locale.ROOT) + " " + key();
        return Stream.concat(podKeys().stream().map(pod -> "pod " + pod), Stream.of(own))
                .distinct()
                .toList();
    }

    /** Those that a StatefulSet's claim templates give its pods, pod by pod. */
    public List<PersistentVolumeClaim> claims() {
        List<PersistentVolumeClaim> templates = claimTemplates();
        return templates.isEmpty()
                ? List.of()
                : podKeys().stream()
                        .flatMap(pod -> templates.stream().map(claim -> claim.forPod(pod)))
                        .toList();
    }
}
