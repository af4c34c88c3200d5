package io.cglet.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.util.Objects;

/** What a real kubelet and API server 1.33.4 wrote and answered; the README beside the files describes them. */
public final class KubeletRecordings {
    /** The configuration that the kubelet ran with, but for the gate MemoryQoS. */
    public static final String CONFIG = """
            podPidsLimit: 1024
            kubeReserved: {cpu: 200m, memory: 256Mi}
            systemReserved: {cpu: 300m, memory: 256Mi}
            """;

    private KubeletRecordings() {}

    /** The JSON of {@code v1}, {@code v2}, {@code v2-memory-qos} or {@code api-verdicts}. */
    public static String read(String name) throws IOException {
        try (InputStream in = Objects.requireNonNull(
                KubeletRecordings.class.getResourceAsStream("kubelet-recordings/" + name + ".json"), name)) {
            return new String(in.readAllBytes(), UTF_8);
        }
    }
}
