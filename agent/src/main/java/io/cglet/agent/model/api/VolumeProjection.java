package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Function;

/** One source of the files of a {@link VolumeSource.Projected} volume. */
public sealed interface VolumeProjection {
    /** A file, and what fills it. Without a mode it has the volume's. */
    record Item<T>(String path, OptionalLong mode, T from) {}

    /** The keys of a Secret or a ConfigMap: those listed, or else all. */
    record Keys(boolean secret, String name, boolean optional, List<Item<String>> items) implements VolumeProjection {}

    record DownwardApi(List<Item<EnvVar.Source>> items) implements VolumeProjection {}

    record Token(String path, Optional<String> audience, long expirationSeconds) implements VolumeProjection {}

    /** A kind that cglet cannot project. */
    record Unsupported(String kind) implements VolumeProjection {}

    static VolumeProjection of(String kind, JsonNode json) {
        return switch (kind) {
            case "configMap", "secret" ->
                new Keys(
                        kind.equals("secret"),
                        JsonFields.text(json, "secretName").orElse(JsonFields.textOrEmpty(json, "name")),
                        json.path("optional").asBoolean(),
                        items(json, item -> JsonFields.textOrEmpty(item, "key")));
            case "downwardAPI" -> new DownwardApi(items(json, EnvVar::source));
            case "serviceAccountToken" ->
                new Token(
                        JsonFields.textOrEmpty(json, "path"),
                        JsonFields.text(json, "audience"),
                        JsonFields.number(json, "expirationSeconds").orElse(3600));
            default -> new Unsupported(kind);
        };
    }

    private static <T> List<Item<T>> items(JsonNode json, Function<JsonNode, T> from) {
        return JsonFields.list(
                json,
                "items",
                item -> new Item<>(
                        JsonFields.textOrEmpty(item, "path"), JsonFields.number(item, "mode"), from.apply(item)));
    }
}
