package io.cglet.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Json;
import io.cglet.cli.render.Terminal;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;

/** Runs commands that need no agent in this JVM, which spares a slow guest the start of another. */
public record Views(Path stateDir, List<String> options) {
    /** What a command printed. */
    public record Result(int status, String out, String err) {}

    public static Views of(Path stateDir, String... options) {
        return new Views(stateDir, List.of(options));
    }

    public Result run(String... arguments) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        ByteArrayOutputStream err = new ByteArrayOutputStream();
        Terminal terminal = new Terminal(
                InputStream.nullInputStream(),
                new PrintStream(out, true, UTF_8),
                new PrintStream(err, true, UTF_8),
                Map.of("CGLET_STATE_DIR", stateDir.toString()),
                false);
        int status = Main.execute(
                terminal, Stream.concat(Stream.of(arguments), options.stream()).toArray(String[]::new));
        return new Result(status, out.toString(UTF_8), err.toString(UTF_8));
    }

    /** The standard output of a command that must succeed. */
    public String text(String... arguments) {
        Result result = run(arguments);
        assertThat(result.status()).as(result.err()).isZero();
        return result.out();
    }

    public JsonNode json(String... arguments) throws IOException {
        return Json.MAPPER.readTree(text(
                Stream.concat(Stream.of(arguments), Stream.of("-o", "json")).toArray(String[]::new)));
    }

    /** The codes of an explanation's diagnoses. */
    public static List<String> codes(JsonNode explanation) {
        return explanation.path("diagnoses").findValuesAsText("code");
    }

    /** The one element of an array that has this text in a field. */
    public static JsonNode element(JsonNode array, String field, String text) {
        List<JsonNode> found = StreamSupport.stream(array.spliterator(), false)
                .filter(it -> it.path(field).asText().equals(text))
                .toList();
        assertThat(found).as("%s %s in %s", field, text, array).hasSize(1);
        return found.get(0);
    }

    /** What an explanation says of a setting that is kept in one file, or of the first of its files. */
    public static JsonNode setting(JsonNode explanation, String cgroupName, String setting) {
        JsonNode settings =
                element(explanation.path("cgroups"), "name", cgroupName).path("settings");
        return StreamSupport.stream(settings.spliterator(), false)
                .filter(it -> it.path("setting").asText().equals(setting))
                .findFirst()
                .orElseThrow(() -> new AssertionError("no " + setting + " in " + settings));
    }
}
