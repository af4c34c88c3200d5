package io.cglet.cli.render;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.StreamWriteFeature;
import com.fasterxml.jackson.core.util.DefaultIndenter;
import com.fasterxml.jackson.core.util.DefaultPrettyPrinter;
import com.fasterxml.jackson.core.util.Separators;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectWriter;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLGenerator;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.PrintStream;
import java.util.List;
import picocli.CommandLine.Option;

/** The {@code -o} option of the views. */
public final class Output {
    private enum Format {
        TABLE,
        WIDE,
        JSON,
        YAML
    }

    @Option(
            names = {"-o", "--output"},
            paramLabel = "FORMAT",
            description = "json, yaml or wide.")
    private Format format = Format.TABLE;

    public boolean isWide() {
        return format == Format.WIDE;
    }

    /** Whether JSON or YAML was asked for, in which case {@link #print} is the whole view. */
    public boolean isStructured() {
        return format == Format.JSON || format == Format.YAML;
    }

    /** A core/v1 list of this kind. */
    public static JsonNode list(String kind, List<JsonNode> items) {
        ObjectNode list =
                JsonNodeFactory.instance.objectNode().put("apiVersion", "v1").put("kind", kind);
        list.putObject("metadata");
        list.putArray("items").addAll(items);
        return list;
    }

    public void print(JsonNode document, PrintStream out) throws IOException {
        ObjectWriter writer = format == Format.YAML ? yaml() : json();
        writer.without(StreamWriteFeature.AUTO_CLOSE_TARGET).writeValue(new OutputStreamWriter(out, UTF_8), document);
        if (format == Format.JSON) {
            out.println();
        }
    }

    /** For one of many. JSON values follow each other as they are, and YAML documents need a line between them. */
    public void printNext(JsonNode document, PrintStream out) throws IOException {
        if (format == Format.YAML) {
            out.println("---");
        }
        print(document, out);
    }

    private static ObjectWriter json() {
        DefaultPrettyPrinter printer = new DefaultPrettyPrinter(Separators.createDefaultInstance()
                        .withObjectFieldValueSpacing(Separators.Spacing.AFTER)
                        .withObjectEmptySeparator("")
                        .withArrayEmptySeparator(""))
                .withArrayIndenter(DefaultIndenter.SYSTEM_LINEFEED_INSTANCE);
        return new ObjectMapper().writer(printer).with(new TerminalEscapes());
    }

    /** Strings stay quoted: unquoted, a reader of YAML 1.1 would take some for numbers, dates or booleans. */
    public static ObjectWriter yaml() {
        return YAMLMapper.builder()
                .disable(YAMLGenerator.Feature.WRITE_DOC_START_MARKER, YAMLGenerator.Feature.SPLIT_LINES)
                .build()
                .writer();
    }
}
