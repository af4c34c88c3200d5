package io.cglet.cli.client;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.server.control.ControlClient;
import io.cglet.agent.server.control.Wire;
import io.cglet.cli.render.Terminal;
import java.io.EOFException;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Optional;

/** Copies the streams of a request to the terminal, until the answer that ends them. */
final class Relay {
    private Relay() {}

    /** Empty if standard output was closed first, as by {@code | head}. */
    static Optional<JsonNode> copy(Wire wire, OutputStream out, Terminal terminal) throws IOException {
        while (true) {
            Wire.Frame frame = receive(wire);
            if (frame.lane() == Wire.Lane.MESSAGE) {
                return Optional.of(ControlClient.result(frame));
            }
            OutputStream sink = frame.lane() == Wire.Lane.STDOUT ? out : terminal.err();
            sink.write(frame.bytes());
            sink.flush();
            if (terminal.out().checkError()) {
                return Optional.empty();
            }
        }
    }

    private static Wire.Frame receive(Wire wire) throws IOException {
        try {
            return wire.receive(Wire.MAX_FRAME_BYTES);
        } catch (EOFException e) {
            throw new IOException("the agent has stopped", e);
        }
    }
}
