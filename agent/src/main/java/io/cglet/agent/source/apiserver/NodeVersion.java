package io.cglet.agent.source.apiserver;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.KubernetesVersion;
import io.cglet.agent.report.measure.Measure;
import io.cglet.agent.report.measure.Measurements;
import java.io.IOException;
import java.util.List;
import java.util.OptionalInt;

/** The kubelet version and the features that a Node states. */
final class NodeVersion {
    /**
     * Sorted. The scheduler and the API server keep pods and resizes that need one from a node that does not list it.
     * Without ExtendWebSocketsToKubelet, the API server goes on translating streams for the node.
     */
    private static final List<String> FEATURES = List.of(
            "InPlacePodLevelResourcesVerticalScaling",
            "InPlacePodVerticalScalingInitContainers",
            "RestartAllContainersOnContainerExits");

    private final Api api;
    private final String release;
    private final Measurements measurements;
    private OptionalInt serverMinor = OptionalInt.empty();

    NodeVersion(Api api, String release, Measurements measurements) {
        this.measurements = measurements;
        this.api = api;
        this.release = release;
    }

    /**
     * Kubernetes' skew policy allows no kubelet that is newer than its API server, so an older server's release is stated.
     * A server before 1.35 drops the features.
     */
    void putInto(ObjectNode status) throws IOException {
        if (serverMinor.isEmpty()) {
            serverMinor = OptionalInt.of(askServer());
        }
        int minor = Math.min(KubernetesVersion.MINOR, serverMinor.getAsInt());
        String version = KubernetesVersion.full(minor, release);
        status.withObjectProperty("nodeInfo").put("kubeletVersion", version);
        measurements.gauge(Measure.BUILD_INFO, () -> 1, "1", Integer.toString(minor), version);
        FEATURES.forEach(status.putArray("declaredFeatures")::add);
    }

    private int askServer() throws IOException {
        try {
            // Some distributions say "33+".
            String minor = api.get("/version").path("minor").asText().replaceFirst("\\D.*", "");
            return minor.matches("\\d{1,4}") ? Integer.parseInt(minor) : KubernetesVersion.MINOR;
        } catch (ApiFailure e) {
            if (e.isTransient()) {
                throw e;
            }
            return KubernetesVersion.MINOR;
        }
    }
}
