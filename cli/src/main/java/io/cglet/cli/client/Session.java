package io.cglet.cli.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.server.control.ControlClient;
import io.cglet.cli.render.Terminal;
import io.cglet.cli.render.Text;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.Supplier;

/** What a command that talks to an agent, or is one, has to work with. */
public record Session(Terminal terminal, Supplier<Optional<Path>> stateDirOption) {
    public StateDir stateDir() throws IOException {
        return StateDir.choose(stateDirOption.get(), terminal.environment());
    }

    ControlClient client() throws IOException {
        return new ControlClient(stateDir());
    }

    /** Asks for a view, and says so if it is of a simulation. */
    JsonNode view(ObjectNode request) throws IOException {
        JsonNode answer = client().ask(request);
        if (answer.path("simulated").asBoolean()) {
            terminal.notice("simulated: processes run, but no limit is enforced");
        }
        return answer;
    }

    void printLines(JsonNode answer) {
        answer.path("warnings").forEach(warning -> terminal.warn(warning.asText()));
        answer.path("lines").forEach(line -> terminal.out().println(Text.safe(line.asText())));
    }
}
