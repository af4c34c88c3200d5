package io.cglet.agent.model.document;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Builds trees from a parser's events, and refuses as soon as the file passes a limit. SnakeYAML's own composer keeps
 * two marks for each node and counts aliases, not what they expand to, so it cannot bound memory.
 */
final class TreeBuilder {
    private static final class Open {
        final Node.Type type;
        final int line;
        final List<Node> items = new ArrayList<>(0);
        final Map<String, Node> fields = new LinkedHashMap<>(4);
        final Set<String> merged = new HashSet<>();
        final int nodesBefore;
        final int charactersBefore;
        int depth;

        @Nullable
        Node key;

        Open(Node.Type type, int line, int nodesBefore, int charactersBefore) {
            this.type = type;
            this.line = line;
            this.nodesBefore = nodesBefore;
            this.charactersBefore = charactersBefore;
        }
    }

    /** The key {@code <<}, told from the quoted string by its type. */
    static Node mergeKey(int line) {
        return Node.scalar(Node.Type.NULL, line, "<<");
    }

    private final Report report;
    private final Consumer<Node> documents;
    private final Deque<Open> open = new ArrayDeque<>();
    private final Map<String, String> knownKeys = new HashMap<>();
    private int nodes;
    private int characters;

    TreeBuilder(Report report, Consumer<Node> documents) {
        this.report = report;
        this.documents = documents;
    }

    void begin(Node.Type type, int line) {
        open.push(new Open(type, line, nodes, characters));
        spend(1, 0, 0, line);
    }

    Node end() {
        Open done = open.pop();
        Node.Extent extent =
                new Node.Extent(nodes - done.nodesBefore, characters - done.charactersBefore, done.depth + 1);
        Node node = new Node(
                done.type,
                done.line,
                "",
                List.copyOf(done.items),
                done.fields.isEmpty() ? Map.of() : done.fields,
                extent);
        attach(node);
        return node;
    }

    /** Adds a scalar, or the whole of what an alias names. */
    void add(Node node) {
        spend(node.extent().nodes(), node.characters(), node.extent().depth(), node.line());
        attach(node);
    }

    private void spend(int moreNodes, int moreCharacters, int depth, int line) {
        nodes += moreNodes;
        characters += moreCharacters;
        if (open.size() + depth > Documents.MAX_DEPTH) {
            throw new Unreadable(line, "nesting is deeper than the limit of " + Documents.MAX_DEPTH + " levels", "");
        }
        if (nodes > Documents.MAX_NODES) {
            throw new Unreadable(
                    line,
                    "the file exceeds the limit of " + Documents.MAX_NODES + " keys and values, with aliases expanded",
                    "split it, or use fewer aliases");
        }
        if (characters > Documents.MAX_BYTES) {
            throw new Unreadable(
                    line,
                    "the file exceeds the limit of " + Documents.MAX_SIZE + " once aliases are expanded",
                    "split it, or use fewer aliases");
        }
    }

    private void attach(Node node) {
        Open parent = open.peek();
        if (parent == null) {
            documents.accept(node);
            return;
        }
        parent.depth = Math.max(parent.depth, node.extent().depth());
        Node key = parent.key;
        if (parent.type == Node.Type.LIST) {
            parent.items.add(node);
        } else if (key == null) {
            parent.key = node;
        } else {
            parent.key = null;
            put(parent, key, node);
        }
    }

    private void put(Open mapping, Node key, Node value) {
        if (key.equals(mergeKey(key.line()))) {
            merge(mapping, value, key.line());
            return;
        }
        if (key.type() == Node.Type.NULL || key.extent().depth() > 0) {
            throw new Unreadable(
                    key.line(),
                    "a key must be text, not " + key.type().description,
                    "if this is a {{ template }}, render it first");
        }
        if (key.type() == Node.Type.BOOLEAN) {
            report.warn(key.line(), "", "YAML reads this key as the boolean " + key.text(), "put it in quotes");
        }
        String name = knownKeys.computeIfAbsent(key.text(), Function.identity());
        Node earlier = mapping.fields.put(name, value.at(key.line()));
        if (earlier != null && !mapping.merged.remove(name)) {
            // A typo such as {password:hunter2} makes a secret part of a key.
            report.warn(
                    key.line(),
                    name.matches("[-./\\w]+") ? name : "",
                    "duplicate key: it replaces the one on line " + earlier.line(),
                    name.equals("apiVersion") ? "put a line with --- between objects" : "remove one of them");
        }
    }

    /** Among the sources the first wins. As in kubectl, and unlike the YAML standard, they replace keys above them. */
    private void merge(Open mapping, Node value, int line) {
        Set<String> taken = new HashSet<>();
        for (Node source : value.type() == Node.Type.LIST ? value.items() : List.of(value)) {
            if (source.type() != Node.Type.MAPPING) {
                throw new Unreadable(line, "<< takes a mapping or a list of mappings", "");
            }
            source.fields().forEach((name, field) -> {
                if (taken.add(name)) {
                    Node earlier = mapping.fields.put(name, field);
                    if (mapping.merged.add(name) && earlier != null) {
                        report.warn(
                                line,
                                name,
                                "the merge replaces the value on line " + earlier.line() + ", as in kubectl",
                                "put << first to keep that value");
                    }
                }
            });
        }
    }
}
