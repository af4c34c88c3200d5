package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.lang.ref.WeakReference;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.function.Function;

/** Keeps one copy of equal JSON, and of its typed view, for as long as anyone holds the {@link Interned}. */
final class Interner<T> {
    /** The JSON must never be changed. */
    record Interned<T>(JsonNode json, T view) {}

    private final Function<JsonNode, T> read;
    private final Map<JsonNode, WeakReference<Interned<T>>> known = new WeakHashMap<>();

    Interner(Function<JsonNode, T> read) {
        this.read = read;
    }

    synchronized Interned<T> intern(JsonNode json) {
        WeakReference<Interned<T>> reference = known.get(json);
        Interned<T> interned = reference == null ? null : reference.get();
        if (interned == null) {
            interned = new Interned<>(json, read.apply(json));
            known.remove(json); // or the entry would keep its old key, and end with that
            known.put(json, new WeakReference<>(interned));
        }
        return interned;
    }
}
