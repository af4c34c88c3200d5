package io.cglet.cli.cluster;

/** Manifests for simulated nodes, in YAML's flow style. */
final class ClusterManifests {
    static final String IDLE = "echo $$$$; exec sleep 9999";

    private ClusterManifests() {}

    /** The inside of a pod's spec. */
    static String spec(String script, String cpu, String more) {
        return "terminationGracePeriodSeconds: 2, %s containers: [{name: app, image: none, command: [sh, -c, '%s'], resources: {requests: {cpu: %s}}}]"
                .formatted(more, script, cpu);
    }

    static String pod(String name, String spec) {
        return "{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {%s}}\n".formatted(name, spec);
    }

    static String deployment(String name, int replicas, String spec) {
        return "{apiVersion: apps/v1, kind: Deployment, metadata: {name: %1$s}, spec: {replicas: %2$d, selector: {matchLabels: {app: %1$s}}, template: {metadata: {labels: {app: %1$s}}, spec: {%3$s}}}}"
                .formatted(name, replicas, spec);
    }
}
