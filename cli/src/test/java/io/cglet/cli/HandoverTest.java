package io.cglet.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.cglet.agent.base.Json;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.server.control.ControlServer;
import io.cglet.agent.server.control.RemoteCommands;
import io.cglet.cli.render.Terminal;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HandoverTest {
    @TempDir
    Path folder;

    @AutoClose
    private ControlServer server;

    private final List<String> operations = new CopyOnWriteArrayList<>();
    private final RemoteCommands commands = new RemoteCommands();
    private final ByteArrayOutputStream out = new ByteArrayOutputStream();
    private final ByteArrayOutputStream err = new ByteArrayOutputStream();
    private final Terminal terminal = new Terminal(
            InputStream.nullInputStream(),
            new PrintStream(out, true, UTF_8),
            new PrintStream(err, true, UTF_8),
            Map.of(),
            false);

    @BeforeEach
    void serveOneQuota() throws IOException {
        StateDir state = new StateDir(folder);
        commands.use(Handover.runnerFor(state));
        server = new ControlServer(state.socket(), (request, wire) -> {
            operations.add(request.path("operation").asText());
            if (request.path("operation").asText().equals("COMMAND")) {
                commands.serve(wire);
            } else if (request.path("name").asText().equals("missing")) {
                throw Refusal.of("not found");
            }
            return Json.MAPPER.readTree("""
                    {"simulated": true, "items": [{"metadata": {"name": "naïve"}, "status": {"hard": {"pods": "3"}, "used": {"pods": "1"}}}]}""");
        });
    }

    private boolean handOver(String line) throws IOException {
        return Handover.tryAgent(
                terminal, line.replace("DIR", folder.toString()).split(" ", -1));
    }

    @ParameterizedTest
    @ValueSource(strings = {"get quota --state-dir DIR", "get --state-dir=DIR quota -A -o wide"})
    void theAgentPrintsWhatTheClientWould(String line) throws IOException {
        assertThat(Main.execute(terminal, line.replace("DIR", folder.toString()).split(" ", -1)))
                .isZero();
        List<String> own = List.of(out.toString(UTF_8), err.toString(UTF_8));
        out.reset();
        err.reset();

        assertThat(handOver(line)).isTrue();

        assertThat(List.of(out.toString(UTF_8), err.toString(UTF_8))).isEqualTo(own);
        assertThat(out.toString(UTF_8)).contains("naïve");
        assertThat(err.toString(UTF_8)).startsWith("simulated");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "get quota -o json",
                "get pods -w",
                "get quota -h",
                "get quota --bad",
                "get quota missing",
                "get quota --state-dir DIR",
                "delete pod web"
            })
    void theRestIsLeftToTheClientWithNothingPrinted(String line) throws IOException {
        assertThat(handOver(line.replaceFirst(" ", " --state-dir DIR "))).isFalse();

        assertThat(out.size() + err.size()).isZero();
    }

    @Test
    void anAgentRunsNoOtherCommandForAClient() throws IOException {
        assertThat(RemoteCommands.ask(new StateDir(folder), List.of("delete", "pod", "get")))
                .isEmpty();
        assertThat(operations).containsExactly("COMMAND");
    }

    @Test
    void withoutAnAgentTheClientGoesOn() throws IOException {
        assertThat(handOver("get pods --state-dir DIR/none")).isFalse();
    }
}
