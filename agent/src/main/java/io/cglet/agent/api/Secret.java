package io.cglet.agent.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Base64;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * A core/v1 Secret. It keeps no annotations, because kubectl copies the values into one.
 *
 * @param data the decoded values as UTF-8 text, with {@code stringData} laid over them
 */
public record Secret(PodKey key, Map<String, String> data) {
    /** Reads a document that was validated before. */
    public static Secret of(JsonNode document) {
        Map<String, String> data = new LinkedHashMap<>(Nodes.map(
                document, "data", encoded -> new String(Base64.getMimeDecoder().decode(encoded), UTF_8)));
        data.putAll(Nodes.textMap(document, "stringData"));
        return new Secret(ObjectMeta.of(document.path("metadata")).key(), Collections.unmodifiableMap(data));
    }

    @Override
    public String toString() {
        return "Secret " + key + " with keys " + data.keySet();
    }
}
