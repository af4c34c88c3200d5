package io.cglet.agent.managers.probe;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import io.cglet.agent.pods.Outcome;
import io.cglet.agent.runtime.Run;
import io.cglet.testing.Await;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Plays each row of http-cases.yaml, as a probe and as a hook. */
class KubeletComparisonTest {
    static Stream<Named<JsonNode>> cases() throws IOException {
        return new YAMLMapper()
                .readTree(KubeletComparisonTest.class.getResource("http-cases.yaml"))
                .valueStream()
                .map(row -> Named.of(row.path("name").asText(), row));
    }

    private static ScriptedServer serve(JsonNode row) throws IOException {
        List<String> answers = new ArrayList<>(
                Collections.nCopies(row.path("redirects").asInt(), "HTTP/1.1 302 X\r\nLocation: /next\r\n\r\n"));
        row.path("answers").forEach(answer -> answers.add(answer.asText()));
        if (!row.has("answers")) {
            answers.add("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok");
        }
        return new ScriptedServer(Run.LOOPBACK, answers);
    }

    private static String handler(JsonNode row, ScriptedServer server) {
        return "httpGet: " + ((ObjectNode) row).withObjectProperty("get").put("port", server.port());
    }

    private static void assertResult(JsonNode row, String column, Outcome outcome) {
        assertThat(outcome.result().name().toLowerCase(Locale.ROOT))
                .as("%s: %s", row.path("name"), outcome.detail())
                .isEqualTo(row.path(column).asText("passed"));
    }

    @ParameterizedTest
    @MethodSource("cases")
    void asAProbe(JsonNode row) throws IOException {
        boolean timesOut = row.path("answers").toString().contains("<hang>")
                && row.path("probe").asText().matches("failed|errored");
        try (ScriptedServer server = serve(row)) {
            Duration timeout = timesOut ? Duration.ofSeconds(2) : Handlers.AMPLE;
            assertResult(
                    row, "probe", Handlers.probe(handler(row, server), timeout).join());
            if (row.has("sent")) {
                assertThat(server.requests.get(server.requests.size() - 1).replace("\r\n", "|"))
                        .startsWith(row.path("sent").asText().replace("PORT", Integer.toString(server.port())));
            }
        }
    }

    @ParameterizedTest
    @MethodSource("cases")
    void asAHook(JsonNode row) throws IOException {
        try (ScriptedServer server = serve(row)) {
            CompletableFuture<Outcome> hook = Handlers.hook(handler(row, server));
            if (!row.path("hook").asText().equals("waits")) {
                assertResult(row, "hook", hook.join());
                return;
            }
            Await.until(() -> assertThat(server.requests).isNotEmpty());
            Handlers.probe("tcpSocket: {port: " + server.port() + "}"); // so that what was sent has been read
            assertThat(hook).isNotDone();
            hook.cancel(true);
            assertThat(server.clients.get(0).getInputStream().read()).isNegative();
        }
    }
}
