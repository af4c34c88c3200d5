package io.cglet.agent.model.document;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.yaml.snakeyaml.LoaderOptions;
import org.yaml.snakeyaml.error.MarkedYAMLException;
import org.yaml.snakeyaml.error.YAMLException;
import org.yaml.snakeyaml.events.AliasEvent;
import org.yaml.snakeyaml.events.Event;
import org.yaml.snakeyaml.events.NodeEvent;
import org.yaml.snakeyaml.events.ScalarEvent;
import org.yaml.snakeyaml.parser.Parser;
import org.yaml.snakeyaml.parser.ParserImpl;
import org.yaml.snakeyaml.reader.StreamReader;

/** Feeds a YAML stream to a {@link TreeBuilder}. */
final class YamlSyntax {
    /** SnakeYAML's time grows with the square of a token's length. This holds the largest Secret in base64. */
    private static final int MAX_LINE_LENGTH = 1536 * 1024;

    private static final int LONG_LINE_LENGTH = 128 * 1024;
    private static final int MAX_LONG_LINES_LENGTH = 2 * MAX_LINE_LENGTH;

    private static final String STANDARD_TAG = "tag:yaml.org,2002:";
    private static final String INDENT_OR_QUOTE =
            "check the indentation, and quote a value that holds \": \" or starts with a symbol";

    private final TreeBuilder tree;
    private final Report report;
    private final Map<String, Node> anchors = new HashMap<>();
    private final Deque<Optional<String>> openAnchors = new ArrayDeque<>();

    private YamlSyntax(TreeBuilder tree, Report report) {
        this.tree = tree;
        this.report = report;
    }

    static void parse(String text, TreeBuilder tree, Report report) {
        refuseLongLines(text);
        LoaderOptions options = new LoaderOptions();
        options.setCodePointLimit(Documents.MAX_BYTES);
        Parser parser = new ParserImpl(new StreamReader(text), options);
        YamlSyntax syntax = new YamlSyntax(tree, report);
        for (Event event = next(parser, text); !event.is(Event.ID.StreamEnd); event = next(parser, text)) {
            syntax.accept(event);
        }
    }

    private static Event next(Parser parser, String text) {
        try {
            return parser.getEvent();
        } catch (MarkedYAMLException e) {
            throw explain(e, text);
        } catch (YAMLException | IllegalArgumentException e) {
            int[] before = {1};
            boolean binary = text.codePoints().anyMatch(point -> {
                before[0] += point == '\n' ? 1 : 0;
                return !StreamReader.isPrintable(point);
            });
            throw binary
                    ? new Unreadable(
                            before[0],
                            "invalid YAML: a control character",
                            "remove it, or escape it inside double quotes")
                    : new Unreadable(0, "invalid YAML", "check the escapes inside double quotes");
        }
    }

    private void accept(Event event) {
        int line = event.getStartMark().getLine() + 1;
        switch (event.getEventId()) {
            case DocumentStart -> anchors.clear();
            case MappingStart, SequenceStart -> {
                openAnchors.push(Optional.ofNullable(((NodeEvent) event).getAnchor()));
                tree.begin(event.is(Event.ID.MappingStart) ? Node.Type.MAPPING : Node.Type.LIST, line);
            }
            case MappingEnd, SequenceEnd -> {
                Node node = tree.end();
                openAnchors.pop().ifPresent(anchor -> anchors.put(anchor, node));
            }
            case Scalar -> {
                ScalarEvent scalar = (ScalarEvent) event;
                Node node = scalar(scalar, line);
                if (scalar.getAnchor() != null) {
                    anchors.put(scalar.getAnchor(), node);
                }
                tree.add(node);
            }
            case Alias -> {
                Node node = anchors.get(((AliasEvent) event).getAnchor());
                if (node == null) {
                    throw new Unreadable(
                            line,
                            "this alias names no complete anchor above it in the same document",
                            "define the anchor, or quote a value that starts with *");
                }
                tree.add(node.at(line));
            }
            default -> {}
        }
    }

    private Node scalar(ScalarEvent event, int line) {
        String value = event.getValue();
        String tag = event.getTag();
        if (tag == null && event.isPlain()) {
            return value.equals("<<") ? TreeBuilder.mergeKey(line) : Scalars.resolve(value, line);
        }
        switch (tag == null ? "str" : tag.replace(STANDARD_TAG, "")) {
            case "int", "float", "bool", "null" -> {
                return Scalars.resolve(value, line);
            }
            case "str", "!" -> {}
            default -> report.warn(line, "", "a YAML tag is ignored", "quote a value that starts with !");
        }
        return Node.scalar(Node.Type.STRING, line, value);
    }

    private static void refuseLongLines(String text) {
        int line = 1;
        int inLongLines = 0;
        for (int start = 0; start < text.length(); line++) {
            int newline = text.indexOf('\n', start);
            int end = newline < 0 ? text.length() : newline;
            if (end - start > MAX_LINE_LENGTH) {
                throw new Unreadable(line, "the line is longer than the limit of 1.5 MiB", "");
            }
            inLongLines += end - start > LONG_LINE_LENGTH ? end - start : 0;
            if (inLongLines > MAX_LONG_LINES_LENGTH) {
                throw new Unreadable(line, "lines over 128 KiB exceed their limit of 3 MiB together", "split the file");
            }
            start = end + 1;
        }
    }

    /** The library's messages quote the input, so they only select one of ours. */
    private static Unreadable explain(MarkedYAMLException e, String text) {
        String problem = String.valueOf(e.getProblem());
        String context = String.valueOf(e.getContext());
        int line = e.getProblemMark() == null ? 0 : e.getProblemMark().getLine() + 1;
        int opened = e.getContextMark() == null ? line : e.getContextMark().getLine() + 1;
        if (problem.contains("(TAB)")) {
            return new Unreadable(line, "invalid YAML: a tab where only spaces may be", "indent with spaces");
        }
        if (text.lines().skip(Math.max(0, line - 2)).limit(2).anyMatch(near -> near.contains("\u00a0"))) {
            return new Unreadable(
                    line,
                    "invalid YAML at or just after a no-break space, as text copied from the web has",
                    "replace it with a plain space");
        }
        if (problem.contains("'`'")) {
            return new Unreadable(
                    line,
                    "invalid YAML: nothing can start with a backtick",
                    "remove the Markdown fence, or quote the value");
        }
        if (problem.contains("escape")) {
            return new Unreadable(
                    line,
                    "invalid YAML: an unknown escape inside double quotes",
                    "double the backslash, or use single quotes");
        }
        if (context.contains("quoted scalar")) {
            return new Unreadable(opened, "invalid YAML: a quote is never closed", "");
        }
        if (context.contains("flow")) {
            return new Unreadable(
                    line,
                    "invalid YAML inside the brackets opened on line " + opened,
                    "look for a missing comma, ] or }, and quote values that hold symbols");
        }
        if (context.contains("simple key")) {
            return new Unreadable(
                    opened, "invalid YAML: expected \"key: value\"", "put a colon and a space after the key");
        }
        if (problem.contains("mapping values are not allowed")) {
            return new Unreadable(line, "invalid YAML: a key cannot start here", INDENT_OR_QUOTE);
        }
        if (context.contains("block mapping") || context.contains("block collection")) {
            return new Unreadable(
                    line,
                    "invalid YAML: this does not line up with the block that starts on line " + opened,
                    INDENT_OR_QUOTE);
        }
        return new Unreadable(line, "invalid YAML: an unexpected character", INDENT_OR_QUOTE);
    }
}
