package io.cglet.agent.pods;

import io.cglet.agent.model.api.Workload;

/** Manifests of controllers, in YAML's flow style. */
final class Workloads {
    private Workloads() {}

    /** A pod of it is ready 3 s after its start, unless its version begins with {@code bad}. */
    static String replicas(String kind, String fields, String version) {
        return replicas(kind, fields, version, "");
    }

    static String replicas(String kind, String fields, String version, String container) {
        return """
                {apiVersion: apps/v1, kind: %s, metadata: {name: web}, spec: {%s selector: {matchLabels: {app: web}},
                 template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, command: [%s], %s
                  readinessProbe: {exec: {command: ['%s']}, initialDelaySeconds: 3, periodSeconds: 1}}]}}}}""".formatted(kind, fields, version, container, !version.startsWith("bad"));
    }

    static String job(String fields, String restartPolicy, String container) {
        return "{apiVersion: batch/v1, kind: Job, metadata: {name: job}, spec: %s}"
                .formatted(jobSpec(fields, restartPolicy, container));
    }

    static String job(String fields) {
        return job(fields, "Never", "");
    }

    static String cronJob(String fields, String jobFields) {
        return "{apiVersion: batch/v1, kind: CronJob, metadata: {name: cron}, spec: {%s jobTemplate: {spec: %s}}}"
                .formatted(fields, jobSpec(jobFields, "Never", ""));
    }

    private static String jobSpec(String fields, String restartPolicy, String container) {
        return "{%s template: {spec: {restartPolicy: %s, containers: [{name: app, %s command: [work]}]}}}"
                .formatted(fields, restartPolicy, container);
    }

    static Workload.Id id(Workload.Kind kind, String name) {
        return new Workload.Id(kind, TestNode.key(name));
    }
}
