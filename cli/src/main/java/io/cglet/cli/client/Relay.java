package io.cglet.cli.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Threads;
import io.cglet.agent.server.control.ControlClient;
import io.cglet.agent.server.control.Wire;
import io.cglet.cli.render.Terminal;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.Optional;

/** Copies the streams of a request to the terminal, until the answer that ends them. */
final class Relay {
    private static final int CHUNK_BYTES = 32 << 10;

    private Relay() {}

    /** For a request that runs a command: passes input to it too, and returns its exit code. Empty as for {@link #copy}. */
    static Optional<Integer> converse(Session session, ObjectNode request, boolean passInput, boolean raw)
            throws IOException {
        Terminal terminal = session.terminal();
        try (Wire wire = session.client().open(request)) {
            Optional<RawTerminal> taken = raw ? Optional.of(new RawTerminal(wire)) : Optional.empty();
            try {
                InputStream input = passInput ? terminal.in() : InputStream.nullInputStream();
                Threads.named("input").newThread(() -> send(input, wire)).start();
                return copy(wire, terminal.out(), terminal)
                        .map(answer -> answer.path("code").asInt());
            } finally {
                taken.ifPresent(RawTerminal::close);
            }
        }
    }

    private static void send(InputStream input, Wire wire) {
        try {
            byte[] buffer = new byte[CHUNK_BYTES];
            for (int length = input.read(buffer); length >= 0; length = input.read(buffer)) {
                wire.send(Wire.Lane.STDIN, Arrays.copyOf(buffer, length));
            }
            wire.send(Wire.Lane.STDIN, new byte[0]);
        } catch (IOException e) {
            // The command has ended without reading it all, and its exit code is on the way.
        }
    }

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
