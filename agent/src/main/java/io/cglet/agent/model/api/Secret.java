package io.cglet.agent.model.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.cgroupfs.process.OsStrings;
import java.util.Arrays;
import java.util.Base64;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * A core/v1 Secret. It keeps no annotations, because kubectl copies the values into one.
 *
 * @param data the decoded values as UTF-8 text, with {@code stringData} laid over them
 * @param binary those values that text cannot hold, in base64
 */
public record Secret(
        NamespacedName key,
        Map<String, String> data,
        Map<String, String> binary,
        @JsonInclude(JsonInclude.Include.NON_DEFAULT) boolean immutable) {
    /** Reads a document that was validated before. */
    public static Secret of(JsonNode document) {
        Map<String, String> data = new LinkedHashMap<>();
        Map<String, String> binary = new LinkedHashMap<>();
        JsonFields.map(document, "data", Base64.getMimeDecoder()::decode).forEach((name, bytes) -> {
            String text = new String(bytes, UTF_8);
            data.put(name, text);
            if (!Arrays.equals(text.getBytes(UTF_8), bytes)) {
                binary.put(name, Base64.getEncoder().encodeToString(bytes));
            }
        });
        Map<String, String> plain = JsonFields.textMap(document, "stringData");
        data.putAll(plain);
        binary.keySet().removeAll(plain.keySet());
        return new Secret(
                ObjectMeta.of(document.path("metadata")).key(),
                Collections.unmodifiableMap(data),
                Collections.unmodifiableMap(binary),
                document.path("immutable").asBoolean());
    }

    /** The values for a process's environment, byte for byte, in the form of {@link OsStrings}. */
    public Map<String, String> variables() {
        Map<String, String> exact = new LinkedHashMap<>(data);
        binary.forEach((name, encoded) ->
                exact.put(name, OsStrings.decode(Base64.getDecoder().decode(encoded))));
        return exact;
    }

    @Override
    public String toString() {
        return "Secret " + key + " with keys " + data.keySet();
    }
}
