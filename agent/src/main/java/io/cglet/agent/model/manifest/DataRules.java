package io.cglet.agent.model.manifest;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.model.document.Field;
import java.util.List;

/** The keys and size of a ConfigMap or Secret. */
final class DataRules {
    private static final int MAX_BYTES = 1 << 20;

    private DataRules() {}

    /** Runs before the schema: a typo such as {@code password:hunter2} makes a value part of a key, which must not be shown. */
    static void keys(Field object) {
        for (String section : List.of("data", "stringData", "binaryData")) {
            for (Field entry : object.get(section).entries()) {
                if (!Names.DATA_KEY.allows(entry.name())) {
                    entry.errorWithoutKey("a key is not valid", Names.DATA_KEY.advice());
                }
            }
        }
    }

    static void size(Field object, String textSection, String base64Section) {
        long bytes = 0;
        for (Field entry : object.get(textSection).entries()) {
            bytes += entry.text().getBytes(UTF_8).length;
        }
        for (Field entry : object.get(base64Section).entries()) {
            bytes += entry.text().chars().filter(c -> c != '=' && c > ' ').count() * 3 / 4;
        }
        if (bytes > MAX_BYTES) {
            object.get("data").error("is larger than the limit of 1 MiB", "split it");
        }
    }

    static void distinctKeys(Field configMap) {
        for (Field entry : configMap.get("binaryData").entries()) {
            if (configMap.get("data", entry.name()).exists()) {
                entry.error("is also a key of data", "remove one of them");
            }
        }
    }
}
