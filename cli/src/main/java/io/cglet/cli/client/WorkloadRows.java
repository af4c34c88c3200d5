package io.cglet.cli.client;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.agent.report.status.ClaimJson;
import io.cglet.agent.report.status.ServiceJson;
import io.cglet.cli.render.Text;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The rows of {@code get} for workloads, Services and claims, with kubectl's columns. */
final class WorkloadRows {
    private static final String NONE = "-";
    private static final int MOST_ENDPOINTS = 2;

    private WorkloadRows() {}

    static Map<String, String> of(Kind kind, JsonNode object, boolean withNamespace, boolean wide) {
        Map<String, String> row = new LinkedHashMap<>();
        JsonNode metadata = object.path("metadata");
        if (withNamespace) {
            row.put("NAMESPACE", metadata.path("namespace").asText());
        }
        row.put("NAME", metadata.path("name").asText());
        JsonNode annotations = metadata.path("annotations");
        switch (kind) {
            case PERSISTENTVOLUMECLAIM -> putClaim(row, object, annotations);
            case SERVICE -> putService(row, object, annotations);
            case JOB -> putJob(row, object.path("spec"), object.path("status"));
            case CRONJOB -> putCronJob(row, object.path("spec"), object.path("status"));
            default -> putReplicas(row, kind, object.at("/spec/replicas").asText(), object.path("status"));
        }
        row.put(
                "AGE",
                since(metadata.path("creationTimestamp"), Instant.now())
                        + (annotations.has(PodAnnotations.STOPPED) ? " (stopped)" : ""));
        if (wide && kind == Kind.PERSISTENTVOLUMECLAIM) {
            row.put("PATH", annotations.path(ClaimJson.PATH).asText(NONE));
        } else if (wide && kind == Kind.SERVICE) {
            row.put("SELECTOR", Description.pairs(object.at("/spec/selector")).replace(" ", ""));
        } else if (wide) {
            row.put("IMAGES", String.join(",", object.findPath("containers").findValuesAsText("image")));
            row.put("SOURCE", annotations.path(PodAnnotations.SOURCE).asText());
        }
        return row;
    }

    private static void putReplicas(Map<String, String> row, Kind kind, String replicas, JsonNode status) {
        boolean daemonSet = kind == Kind.DAEMONSET;
        row.put(
                "READY",
                daemonSet
                        ? status.path("numberReady").asText() + "/1"
                        : status.path("readyReplicas").asText() + "/" + replicas);
        if (kind != Kind.REPLICASET && kind != Kind.REPLICATIONCONTROLLER) {
            row.put(
                    "UP-TO-DATE",
                    status.path(daemonSet ? "updatedNumberScheduled" : "updatedReplicas")
                            .asText());
        }
        row.put(
                "AVAILABLE",
                status.path(daemonSet ? "numberAvailable" : "availableReplicas").asText());
    }

    private static void putJob(Map<String, String> row, JsonNode spec, JsonNode status) {
        JsonNode last = status.path("conditions").path(status.path("conditions").size() - 1);
        row.put("STATUS", last.path("type").asText("Running"));
        row.put(
                "COMPLETIONS",
                status.path("succeeded").asInt() + "/"
                        + spec.path("completions")
                                .asText("1 of " + spec.path("parallelism").asText()));
        row.put(
                "DURATION",
                since(
                        status.path("startTime"),
                        last.isMissingNode()
                                ? Instant.now()
                                : Instant.parse(last.path("lastTransitionTime").asText())));
    }

    private static void putCronJob(Map<String, String> row, JsonNode spec, JsonNode status) {
        row.put("SCHEDULE", spec.path("schedule").asText());
        row.put("TIMEZONE", spec.path("timeZone").asText(NONE));
        row.put("SUSPEND", spec.path("suspend").asBoolean() ? "True" : "False");
        row.put("ACTIVE", Integer.toString(status.path("active").size()));
        row.put("LAST SCHEDULE", since(status.path("lastScheduleTime"), Instant.now()));
    }

    private static void putService(Map<String, String> row, JsonNode service, JsonNode annotations) {
        JsonNode spec = service.path("spec");
        row.put("TYPE", spec.path("type").asText());
        row.put("CLUSTER-IP", spec.path("clusterIP").asText(NONE));
        row.put(
                "EXTERNAL-IP",
                list(Stream.concat(
                                service.path("status").findValues("ip").stream(),
                                spec.path("externalIPs").valueStream())
                        .map(JsonNode::asText)));
        row.put(
                "PORT(S)",
                list(spec.path("ports")
                        .valueStream()
                        .map(port -> port.path("port").asText()
                                + (port.has("nodePort")
                                        ? ":" + port.path("nodePort").asText()
                                        : "") + "/" + port.path("protocol").asText())));
        row.put("STATUS", service.at("/status/conditions/0/reason").asText("Ready"));
        List<String> endpoints =
                List.of(annotations.path(ServiceJson.ENDPOINTS).asText().split(",", -1));
        row.put(
                "ENDPOINTS",
                list(endpoints.stream().limit(MOST_ENDPOINTS))
                        + (endpoints.size() > MOST_ENDPOINTS
                                ? " + " + (endpoints.size() - MOST_ENDPOINTS) + " more"
                                : ""));
    }

    private static String list(Stream<String> items) {
        String text = items.collect(Collectors.joining(","));
        return text.isEmpty() ? NONE : text;
    }

    private static void putClaim(Map<String, String> row, JsonNode claim, JsonNode annotations) {
        row.put("STATUS", claim.at("/status/phase").asText());
        row.put("VOLUME", claim.at("/spec/volumeName").asText(NONE));
        row.put(
                "USED",
                annotations.has(ClaimJson.USED_BYTES)
                        ? Text.bytes(annotations.path(ClaimJson.USED_BYTES).asLong())
                        : NONE);
        row.put("REQUEST", claim.at("/spec/resources/requests/storage").asText());
        String exempt = annotations.has(ClaimJson.EXEMPT)
                ? ", except " + annotations.path(ClaimJson.EXEMPT).asText()
                : "";
        row.put("ENFORCED", annotations.path(ClaimJson.ENFORCED).asBoolean() ? "yes" + exempt : "no");
        String users = annotations.path(ClaimJson.USERS).asText();
        row.put("USED BY", users.isEmpty() ? NONE : users);
    }

    private static String since(JsonNode time, Instant until) {
        return time.isMissingNode() ? NONE : Text.age(Duration.between(Instant.parse(time.asText()), until));
    }
}
