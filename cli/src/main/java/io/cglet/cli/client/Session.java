package io.cglet.cli.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.server.control.ControlClient;
import io.cglet.agent.server.control.Wire;
import io.cglet.cli.render.Terminal;
import io.cglet.cli.render.Text;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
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

    /** Takes an answer that comes when pods have stopped, and says so if that takes a while. */
    Optional<JsonNode> awaitStop(Wire wire) throws IOException {
        CompletableFuture<Void> notice = CompletableFuture.runAsync(
                () -> terminal.notice(
                        "waiting for pods to stop, for up to their grace period; --wait=false does not wait"),
                CompletableFuture.delayedExecutor(3, TimeUnit.SECONDS, Runnable::run));
        try {
            return Relay.copy(wire, terminal.out(), terminal);
        } finally {
            notice.cancel(false);
        }
    }

    void printLines(JsonNode answer) {
        answer.path("warnings").forEach(warning -> terminal.warn(warning.asText()));
        answer.path("lines").forEach(line -> terminal.out().println(Text.safe(line.asText())));
    }
}
