package io.cglet.agent.model.document;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Consumer;

/** Reads several sources as one document. Each is a JSON merge patch (RFC 7386) to those before it. */
public final class Overlays {
    /** One without lines is what no user has seen as a file, such as a flag. */
    @SuppressWarnings("ArrayRecordComponent") // nobody changes or compares the content
    public record Source(String name, byte[] content, boolean hasLines) {}

    /** Lines are numbered on through all sources, so that a merged value's line tells where it came from. */
    private final NavigableMap<Integer, Source> byLinesBefore = new TreeMap<>();

    private final List<Problem> problems = new ArrayList<>();
    private Node merged = Node.ABSENT;
    private int lines;

    private Overlays() {}

    /**
     * A source may be empty, and otherwise holds one mapping.
     *
     * @param each checks a source's own document
     * @param reader gets the merged document, unless all sources are empty or one has an error
     * @return the problems, each under the name and line of the source that it is in
     */
    public static List<Problem> read(List<Source> sources, Consumer<Field> each, Consumer<Field> reader) {
        Overlays overlays = new Overlays();
        sources.forEach(source -> overlays.add(source, each));
        if (overlays.merged.type() != Node.Type.NULL
                && overlays.problems.stream().noneMatch(Problem::isError)) {
            Report report = new Report("");
            try {
                reader.accept(Field.root(overlays.merged, report));
            } catch (Unreadable e) {
                report.fatal(e);
            }
            report.problems().stream().map(overlays::located).forEach(overlays.problems::add);
        }
        return List.copyOf(overlays.problems);
    }

    private void add(Source source, Consumer<Field> each) {
        int before = lines;
        problems.addAll(Documents.read(source.name(), source.content(), document -> {
            if (byLinesBefore.put(before, source) != null) {
                document.error("the file must hold only one document", "remove this one");
            } else if (Schema.isShaped(document, Node.Type.MAPPING)) {
                each.accept(document);
                merged = patched(merged, shifted(document.node(), before));
            }
        }));
    }

    private Node shifted(Node node, int by) {
        lines = Math.max(lines, node.line() + by);
        Map<String, Node> fields = new LinkedHashMap<>();
        node.fields().forEach((key, value) -> fields.put(key, shifted(value, by)));
        List<Node> items = node.items().stream().map(item -> shifted(item, by)).toList();
        return new Node(node.type(), node.line() + by, node.text(), items, fields, node.extent());
    }

    private static Node patched(Node target, Node patch) {
        if (target.type() != Node.Type.MAPPING || patch.type() != Node.Type.MAPPING) {
            return patch;
        }
        Map<String, Node> fields = new LinkedHashMap<>(target.fields());
        patch.fields().forEach((key, value) -> fields.merge(key, value, Overlays::patched));
        return new Node(patch.type(), patch.line(), "", List.of(), fields, patch.extent());
    }

    private Problem located(Problem problem) {
        Map.Entry<Integer, Source> home =
                Objects.requireNonNullElse(byLinesBefore.lowerEntry(problem.line()), byLinesBefore.firstEntry());
        return new Problem(
                problem.severity(),
                home.getValue().name(),
                home.getValue().hasLines() ? problem.line() - home.getKey() : 0,
                problem.field(),
                problem.message(),
                problem.fix());
    }
}
