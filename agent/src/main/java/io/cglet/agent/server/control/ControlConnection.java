package io.cglet.agent.server.control;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Json;
import io.cglet.agent.base.net.AwaitedClients;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.CancelledKeyException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;

/** The agent's end of a connection on the control socket. It takes the request and gives the answer without blocking. */
final class ControlConnection implements AwaitedClients.Client {
    private final SocketChannel channel;
    private final SelectionKey key;
    private final AwaitedClients awaited;
    private final ByteBuffer header = ByteBuffer.allocate(Wire.HEADER_BYTES);

    /** It grows as the bytes come, whatever length the header claims. */
    private volatile ByteArrayOutputStream request = new ByteArrayOutputStream();

    private volatile ByteBuffer answer = ByteBuffer.allocate(0);

    ControlConnection(SocketChannel channel, Selector selector, AwaitedClients awaited) throws IOException {
        this.channel = channel;
        this.awaited = awaited;
        this.key = channel.configureBlocking(false).register(selector, SelectionKey.OP_READ);
    }

    void awaitRequest() {
        key.attach(this);
        awaited.add(this, 0);
    }

    SocketChannel channel() {
        return channel;
    }

    /** Says whether the request is whole. What follows it is left unread, since it is a stream's input. */
    boolean read(int maxBytes) throws IOException {
        if (fill(header).hasRemaining()) {
            return false;
        }
        int missing = Wire.Header.of(header.duplicate().flip(), maxBytes).length() - request.size();
        ByteBuffer piece = fill(ByteBuffer.allocate(Math.min(missing, Wire.CHUNK_BYTES)));
        request.write(piece.array(), 0, piece.position());
        awaited.add(this, request.size());
        if (piece.position() < missing) {
            return false;
        }
        key.interestOps(0);
        // A large one counts against the limit on memory until a thread takes it.
        if (request.size() <= Wire.CHUNK_BYTES) {
            awaited.remove(this);
        }
        return true;
    }

    private ByteBuffer fill(ByteBuffer buffer) throws IOException {
        if (buffer.hasRemaining() && channel.read(buffer) < 0) {
            throw new EOFException("the connection was closed");
        }
        return buffer;
    }

    byte[] takeRequest() {
        awaited.remove(this);
        byte[] bytes = request.toByteArray();
        request = new ByteArrayOutputStream();
        return bytes;
    }

    /** Leaves the selector, for a thread to stream over it. */
    void block() throws IOException {
        key.cancel();
        key.selector().wakeup();
        channel.configureBlocking(true);
    }

    /** Has the selector's thread send it and then close the connection. On any thread. */
    void answer(JsonNode message) {
        try {
            byte[] payload = Json.MAPPER.writeValueAsBytes(message);
            answer = ByteBuffer.allocate(Wire.HEADER_BYTES + payload.length)
                    .put(new Wire.Header(Wire.Lane.MESSAGE, payload.length).bytes())
                    .put(payload)
                    .flip();
            awaited.add(this, payload.length);
            key.interestOps(SelectionKey.OP_WRITE).selector().wakeup();
        } catch (IOException | CancelledKeyException e) {
            disconnect();
        }
    }

    void write() throws IOException {
        ByteBuffer rest = answer;
        int sent = channel.write(rest.slice().limit(Math.min(rest.remaining(), Wire.CHUNK_BYTES)));
        if (rest.position(rest.position() + sent).hasRemaining()) {
            awaited.add(this, rest.capacity());
        } else {
            disconnect();
        }
    }

    @Override
    public void disconnect() {
        awaited.remove(this);
        request = new ByteArrayOutputStream();
        try {
            channel.close();
        } catch (IOException e) {
            // The descriptor is freed all the same.
        }
        key.selector().wakeup(); // which completes the close
    }
}
