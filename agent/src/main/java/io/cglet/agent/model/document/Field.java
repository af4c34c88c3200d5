package io.cglet.agent.model.document;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.model.api.Quantity;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A place in a document, which may be empty, and on which problems are reported. Reading never fails: a value of the
 * wrong type reads as absent, so rules can run on after the {@link Schema} has found errors.
 */
public final class Field {
    private final @Nullable Field parent;
    private final String name;
    private final boolean item;
    private final Node node;
    private final Report report;
    /** The paths in this document that already have their error. */
    private final Set<String> settled;

    /** The top-level keys of this document that {@link #get} was asked for. */
    private final Set<String> readKeys;

    private Field(@Nullable Field parent, String name, boolean item, Node node, Report report) {
        this.parent = parent;
        this.name = name;
        this.item = item;
        this.node = node;
        this.report = report;
        this.settled = parent == null ? new HashSet<>() : parent.settled;
        this.readKeys = parent == null ? new HashSet<>() : parent.readKeys;
    }

    static Field root(Node document, Report report) {
        return new Field(null, "", false, document, report);
    }

    /** The value under this key or, with more keys, further down. */
    public Field get(String key, String... below) {
        if (parent == null) {
            readKeys.add(key);
        }
        Field field = child(key);
        for (String next : below) {
            field = field.child(next);
        }
        return field;
    }

    private Field child(String key) {
        return new Field(this, key, false, node.fields().getOrDefault(key, Node.ABSENT), report);
    }

    /** The document's top-level keys that nobody has asked for with {@link #get}. */
    public List<String> unreadKeys() {
        return node.fields().keySet().stream()
                .filter(key -> !readKeys.contains(key))
                .toList();
    }

    /** The items, if this is a list. */
    public List<Field> items() {
        List<Field> items = new ArrayList<>(node.items().size());
        for (Node each : node.items()) {
            items.add(new Field(this, Integer.toString(items.size()), true, each, report));
        }
        return items;
    }

    /** The values, if this is a mapping. */
    public List<Field> entries() {
        List<Field> entries = new ArrayList<>(node.fields().size());
        for (String key : node.fields().keySet()) {
            entries.add(child(key));
        }
        return entries;
    }

    /** The key that this value has in its mapping. */
    public String name() {
        return name;
    }

    /** Whether there is a value other than null. */
    public boolean isPresent() {
        return node.type() != Node.Type.NULL;
    }

    /** Whether the key is there, even with no value. */
    public boolean exists() {
        return node.line() > 0;
    }

    public boolean isMapping() {
        return node.type() == Node.Type.MAPPING;
    }

    public boolean isList() {
        return node.type() == Node.Type.LIST;
    }

    public boolean isTrue() {
        return node.type() == Node.Type.BOOLEAN && node.text().equals("true");
    }

    public boolean isFalse() {
        return node.type() == Node.Type.BOOLEAN && !isTrue();
    }

    /** A scalar's text; otherwise empty. */
    public String text() {
        return node.text();
    }

    public boolean is(String text) {
        return node.text().equals(text);
    }

    public boolean hasText() {
        return !node.text().isEmpty();
    }

    /** The value, if it is an unquoted whole number. */
    public OptionalLong integer() {
        return node.asLong();
    }

    /** The value, if it is a quantity. */
    public Optional<Quantity> quantity() {
        try {
            return Optional.of(Quantity.parse(text().strip()));
        } catch (IllegalArgumentException e) {
            return Optional.empty();
        }
    }

    public Quantity quantityOrZero() {
        return quantity().orElse(Quantity.ZERO);
    }

    /** Parses the text. The message of an IllegalArgumentException becomes this field's error. */
    public <T> Optional<T> parse(Function<String, T> parser) {
        try {
            return Optional.of(parser.apply(text()));
        } catch (IllegalArgumentException e) {
            error(String.valueOf(e.getMessage()), "");
            return Optional.empty();
        }
    }

    /** How many keys and values this holds, itself included. */
    public int size() {
        return node.extent().nodes();
    }

    /** The line of this value or, if it is missing, of the nearest thing that should hold it. */
    public int line() {
        return node.line() > 0 || parent == null ? node.line() : parent.line();
    }

    public String path() {
        if (parent == null) {
            return "";
        }
        String above = parent.path();
        if (item || name.contains(".") || name.contains("/")) {
            return above + "[" + name + "]";
        }
        return above.isEmpty() ? name : above + "." + name;
    }

    /** A fresh copy as JSON. Numbers that are not whole become text, which is how quantities are kept. */
    public JsonNode toJson() {
        return node.toJson();
    }

    /** Reports an error, unless this field has one or is missing only because of an error above it. */
    public void error(String message, String fix) {
        for (Field above = parent; above != null; above = above.parent) {
            if (!exists() && !above.isMapping() && settled.contains(above.path())) {
                return;
            }
        }
        if (settled.add(path())) {
            report.error(line(), path(), message, fix);
        }
    }

    /** Reports an error on this line under the name of the enclosing mapping, for a key that must not be shown. */
    public void errorWithoutKey(String message, String fix) {
        settle();
        report.error(line(), parent == null ? "" : parent.path(), message, fix);
    }

    public void warn(String message, String fix) {
        if (!settled.contains(path())) {
            report.warn(line(), path(), message, fix);
        }
    }

    /** Reports an error if this is a whole number outside the range. */
    public void requireRange(long least, long most) {
        long value = integer().orElse(least);
        if (value < least || value > most) {
            error(
                    value + (most == Long.MAX_VALUE ? " is below " + least : " is not from " + least + " to " + most),
                    "");
        }
    }

    /** How many errors the file has so far. */
    public int errorCount() {
        return report.errors();
    }

    /** Marks this field as explained by another's error. */
    void settle() {
        settled.add(path());
    }

    Node node() {
        return node;
    }
}
