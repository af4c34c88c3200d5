package io.cglet.agent.model.document;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Checks field names and types. A schema is a JSON object of types, each an object from field name to type. A name
 * that ends in {@code !} is required. A type is another type's name, {@code list<T>}, {@code map<T>}, {@code a|b} for
 * a closed set, or one that {@link ScalarTypes} knows.
 */
public final class Schema {
    private static final int SEARCH_DEPTH = 4;

    private record Level(Field field, String type, @Nullable Level outer) {}

    private final Map<String, Map<String, String>> fieldTypes = new HashMap<>();
    private final Map<String, List<String>> required = new HashMap<>();

    private final Set<String> openTypes;

    private Schema(Set<String> openTypes) {
        this.openTypes = openTypes;
    }

    /**
     * Loads {@code schema.json} from the package of {@code owner}.
     *
     * @param openTypes those in which an unknown field is only a warning, unless it looks like a slip for a known one
     */
    public static Schema of(Class<?> owner, String... openTypes) {
        Schema schema = new Schema(Set.of(openTypes));
        try (InputStream in = Objects.requireNonNull(owner.getResourceAsStream("schema.json"))) {
            JsonSyntax.parse(
                    new String(in.readAllBytes(), UTF_8), new TreeBuilder(new Report("schema.json"), schema::define));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return schema;
    }

    private void define(Node types) {
        for (Map.Entry<String, Node> type : types.fields().entrySet()) {
            Map<String, String> fields = new LinkedHashMap<>();
            List<String> needed = new ArrayList<>(0);
            for (Map.Entry<String, Node> field : type.getValue().fields().entrySet()) {
                String name = field.getKey().replace("!", "");
                fields.put(name, field.getValue().text());
                if (field.getKey().endsWith("!")) {
                    needed.add(name);
                }
            }
            fieldTypes.put(type.getKey(), fields);
            required.put(type.getKey(), needed);
        }
    }

    /** Reports every unknown field, missing field and value of the wrong type. */
    public void check(Field field, String type) {
        check(field, type, null);
    }

    /** The JSON of a checked value, in which quantities are text and a null item or map value is its type's zero. */
    public JsonNode toJson(Field field, String type) {
        Map<String, String> fields = fieldTypes.get(type);
        if (fields != null || type.startsWith("map<")) {
            ObjectNode object = JsonNodeFactory.instance.objectNode();
            for (Field entry : field.entries()) {
                if (fields == null) {
                    object.set(entry.name(), toJson(entry, elementOf(type)));
                } else if (entry.isPresent()) {
                    object.set(entry.name(), toJson(entry, fields.getOrDefault(entry.name(), "any")));
                }
            }
            return object;
        }
        if (type.startsWith("list<")) {
            ArrayNode array = JsonNodeFactory.instance.arrayNode();
            for (Field item : field.items()) {
                array.add(toJson(item, elementOf(type)));
            }
            return array;
        }
        if (type.equals("Quantity")) {
            return TextNode.valueOf(field.isPresent() ? field.text().strip() : "0");
        }
        if (!field.isPresent()) {
            return type.startsWith("int") ? JsonNodeFactory.instance.numberNode(0) : TextNode.valueOf("");
        }
        return field.toJson();
    }

    /**
     * For JSON that an API server has validated by a later schema: hands over the path of each field that this one lacks,
     * and of each value outside a closed set, with that value. An empty object or list is how Go writes some absent ones.
     */
    public void findUnknown(JsonNode json, String type, String path, BiConsumer<String, Optional<String>> found) {
        Map<String, String> fields = fieldTypes.get(type);
        if (fields != null) {
            json.forEachEntry((name, value) -> {
                String inner = fields.get(name);
                if (inner != null) {
                    findUnknown(value, inner, path + "." + name, found);
                } else if (!value.isNull() && !(value.isContainerNode() && value.isEmpty())) {
                    found.accept(path + "." + name, Optional.empty());
                }
            });
        } else if (type.startsWith("list<")) {
            for (int i = 0; i < json.size(); i++) {
                findUnknown(json.path(i), elementOf(type), path + "[" + i + "]", found);
            }
        } else if (type.contains("|")
                && !json.asText().isEmpty()
                && !List.of(type.split("\\|", -1)).contains(json.asText())) {
            found.accept(path, Optional.of(json.asText()));
        }
    }

    private void check(Field field, String type, @Nullable Level outer) {
        if (fieldTypes.containsKey(type)) {
            if (isShaped(field, Node.Type.MAPPING)) {
                checkFields(new Level(field, type, outer));
            }
        } else if (type.startsWith("list<") || type.startsWith("map<")) {
            boolean list = type.startsWith("list<");
            if (isShaped(field, list ? Node.Type.LIST : Node.Type.MAPPING)) {
                for (Field element : list ? field.items() : field.entries()) {
                    check(element, elementOf(type), outer);
                }
            }
        } else if (field.isPresent()) {
            ScalarTypes.check(field, type);
        }
    }

    static boolean isShaped(Field field, Node.Type shape) {
        Node.Type found = field.node().type();
        if (found == shape || found == Node.Type.NULL) {
            return true;
        }
        String fix;
        if (shape == Node.Type.LIST) {
            fix = found == Node.Type.MAPPING ? "start each item with \"- \"" : "write it as [first, second]";
        } else {
            fix = found == Node.Type.LIST
                    ? "remove the \"- \" before its keys"
                    : "write \"key: value\", with a space after the colon";
        }
        field.error("must be " + shape.description + ", not " + found.description, fix);
        return false;
    }

    private void checkFields(Level level) {
        Map<String, String> fields = fieldsOf(level.type());
        for (Field entry : level.field().entries()) {
            String type = fields.get(entry.name());
            if (type == null && openTypes.contains(level.type()) && !isNearMiss(entry.name(), level)) {
                entry.warn("unknown field, which has no effect", "");
            } else if (type == null) {
                entry.error("unknown field", advice(entry.name(), level));
            } else if (entry.isPresent()) {
                check(entry, type, level);
            }
        }
        for (String name : required.getOrDefault(level.type(), List.of())) {
            Field field = level.field().get(name);
            if (!field.isPresent() || (field.node().type() == Node.Type.STRING && !field.hasText())) {
                field.error("is required", "");
            }
        }
    }

    public boolean hasField(String type, String name) {
        return fieldsOf(type).containsKey(name);
    }

    private boolean isNearMiss(String name, Level level) {
        return Spelling.closest(
                                name.replace("_", "").replace("-", ""),
                                fieldsOf(level.type()).keySet())
                        .isPresent()
                || home(name, level).isPresent();
    }

    /** A near miss here beats an exact match elsewhere, which beats a loose match here. */
    private String advice(String name, Level level) {
        Set<String> names = fieldsOf(level.type()).keySet();
        Optional<String> likely = Spelling.within(1, name.replace("_", "").replace("-", ""), names);
        if (likely.isEmpty()) {
            Optional<String> home = home(name, level);
            if (home.isPresent()) {
                return "it belongs at " + home.get();
            }
            likely = Spelling.closest(name, names)
                    .or(() -> names.stream()
                            .filter(known -> sharesStem(known, name))
                            .findFirst());
        }
        if (likely.isPresent()) {
            Field meant = level.field().get(likely.get());
            if (!meant.isPresent()) {
                meant.settle();
            }
            return Spelling.didYouMean(likely.get());
        }
        return names.size() <= 12 ? "the fields here are " + String.join(", ", names) : "remove it";
    }

    private static boolean sharesStem(String known, String typed) {
        return Math.min(known.length(), typed.length()) >= 3 && (known.startsWith(typed) || typed.startsWith(known));
    }

    /** The place for a field of this name that is the fewest levels of indentation away. */
    private Optional<String> home(String name, Level start) {
        for (int distance = 1; distance <= SEARCH_DEPTH; distance++) {
            int down = distance;
            for (Level level = start; level != null && down >= 0; level = level.outer(), down--) {
                Optional<String> below = pathTo(name, level.type(), down);
                if (below.isPresent()) {
                    String above = level.field().path();
                    return Optional.of(above.isEmpty() ? below.get() : above + "." + below.get());
                }
            }
        }
        return Optional.empty();
    }

    private Optional<String> pathTo(String name, String type, int depth) {
        Map<String, String> fields = fieldsOf(type);
        if (depth == 0) {
            return fields.containsKey(name) ? Optional.of(name) : Optional.empty();
        }
        for (Map.Entry<String, String> field : fields.entrySet()) {
            boolean list = field.getValue().startsWith("list<");
            boolean resourceName = depth == 1
                    && field.getValue().equals("map<Quantity>")
                    && (name.equals("cpu") || name.equals("memory"));
            if (resourceName && fields.containsKey("requests")) {
                return Optional.of("requests." + name + " or limits." + name);
            }
            Optional<String> rest = pathTo(name, list ? elementOf(field.getValue()) : field.getValue(), depth - 1);
            if (rest.isPresent()) {
                return Optional.of(field.getKey() + (list ? "[]." : ".") + rest.get());
            }
        }
        return Optional.empty();
    }

    private Map<String, String> fieldsOf(String type) {
        return fieldTypes.getOrDefault(type, Map.of());
    }

    private static String elementOf(String type) {
        return type.substring(type.indexOf('<') + 1, type.length() - 1);
    }
}
