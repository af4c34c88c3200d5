package io.cglet.agent.server.control;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Json;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.base.StateDir;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/** Asks the agent of a state folder. */
public final class ControlClient {
    /** The most of files' content that one request can carry, in base64. */
    public static final int MOST_UPLOAD_BYTES = ControlServer.MAX_REQUEST_BYTES / 4 * 3;

    static final Duration TIMEOUT = Duration.ofSeconds(60);

    private final StateDir stateDir;

    public ControlClient(StateDir stateDir) {
        this.stateDir = stateDir;
    }

    public static ObjectNode request(Operation operation) {
        return JsonNodeFactory.instance.objectNode().put("operation", operation.name());
    }

    public JsonNode ask(ObjectNode request) throws IOException {
        try (Wire wire = open(request)) {
            return result(wire.receive(Wire.MAX_FRAME_BYTES, TIMEOUT));
        }
    }

    /** Sends a request whose answer follows a stream; pass the last frame to {@link #result}. */
    public Wire open(ObjectNode request) throws IOException {
        byte[] encoded = Json.MAPPER.writeValueAsBytes(request);
        if (encoded.length > ControlServer.MAX_REQUEST_BYTES) {
            throw Refusal.ofBadInput("the request is over the limit of " + (ControlServer.MAX_REQUEST_BYTES >> 20)
                    + " MiB; send it in parts");
        }
        SocketChannel channel = SocketChannel.open(StandardProtocolFamily.UNIX);
        try {
            SocketPath.use(stateDir.socket(), channel::connect);
        } catch (IOException e) {
            channel.close();
            throw new NoAgentException(whyUnreachable(), e);
        }
        Wire wire = new Wire(channel);
        try {
            wire.send(Wire.Lane.MESSAGE, encoded);
        } catch (IOException closed) {
            // An agent that turns a client away does not wait for its request. The reason is still there to be read.
            try (wire) {
                result(wire.receive(Wire.MAX_FRAME_BYTES, TIMEOUT));
            }
            throw closed;
        }
        return wire;
    }

    public static JsonNode result(Wire.Frame frame) throws IOException {
        JsonNode answer = frame.json();
        if (answer.has("error")) {
            String message = answer.get("error").asText();
            throw answer.path("badInput").asBoolean() ? Refusal.ofBadInput(message) : Refusal.of(message);
        }
        return answer.path("result");
    }

    private String whyUnreachable() {
        Path socket = stateDir.socket();
        if (!Files.notExists(socket) && !Files.isWritable(socket)) {
            return "only root and the agent's owner may use " + socket + "; try sudo";
        }
        String missing = "no agent is running on the state folder " + stateDir.path()
                + "; start one with 'cglet run' or 'cglet daemon', or name its folder with --state-dir";
        StateDir system = StateDir.system();
        return !stateDir.equals(system) && Files.isDirectory(system.path())
                ? missing + "\nTo reach the machine's own agent in " + system.path() + ", use sudo."
                : missing;
    }
}
