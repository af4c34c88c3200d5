package io.cglet.agent.source.apiserver;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.model.api.NamespacedName;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/** The ConfigMaps, or the Secrets, that pods refer to. A node may read no others, so each has a watch of its own. */
final class NamedObjects<T> {
    private record Parsed<T>(JsonNode from, T value) {}

    private final Reflector.Context context;
    private final String resource;
    private final Function<JsonNode, T> parse;
    private final Runnable changed;
    private final Map<NamespacedName, Reflector> watched = new HashMap<>();
    private final Map<NamespacedName, Parsed<T>> parsed = new HashMap<>();

    NamedObjects(Reflector.Context context, String resource, Function<JsonNode, T> parse, Runnable changed) {
        this.context = context;
        this.resource = resource;
        this.parse = parse;
        this.changed = changed;
    }

    /** Watches just these, and gives those that exist. For one that has not been read yet, the earlier value stands. */
    Map<NamespacedName, T> follow(Set<NamespacedName> keys, Map<NamespacedName, T> earlier) {
        watched.entrySet().removeIf(old -> {
            if (!keys.contains(old.getKey())) {
                old.getValue().stop();
            }
            return !keys.contains(old.getKey());
        });
        parsed.keySet().retainAll(keys);
        Map<NamespacedName, T> values = new HashMap<>();
        for (NamespacedName key : keys) {
            Reflector reflector = watched.computeIfAbsent(
                    key,
                    it -> new Reflector(
                                    context,
                                    Api.path(resource, key.namespace(), ""),
                                    "metadata.name=" + key.name(),
                                    any -> changed.run())
                            .start());
            (reflector.isSynced()
                            ? Optional.ofNullable(reflector.objects().get(key)).map(object -> value(key, object))
                            : Optional.ofNullable(earlier.get(key)))
                    .ifPresent(value -> values.put(key, value));
        }
        return values;
    }

    private T value(NamespacedName key, JsonNode object) {
        return parsed.compute(
                        key,
                        (same, old) -> old != null && old.from().equals(object)
                                ? old
                                : new Parsed<>(object, parse.apply(object)))
                .value();
    }

    /** Those of these that are neither read nor among the values that {@link #follow} gave. */
    Stream<Reflector> unread(Set<NamespacedName> keys, Map<NamespacedName, T> values) {
        return keys.stream()
                .filter(key -> !values.containsKey(key))
                .flatMap(key -> Stream.ofNullable(watched.get(key)))
                .filter(it -> !it.isSynced());
    }

    Collection<Reflector> reflectors() {
        return watched.values();
    }
}
