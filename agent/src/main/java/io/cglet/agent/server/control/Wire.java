package io.cglet.agent.server.control;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Json;
import io.cglet.agent.base.net.StreamSlots;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/**
 * One connection on the control socket. A frame is a stream's number (1 byte), a length (4 bytes) and the payload.
 * One thread may read while others write.
 */
public final class Wire implements Closeable {
    public static final int MAX_FRAME_BYTES = 32 << 20;

    static final int HEADER_BYTES = 5;
    static final int CHUNK_BYTES = 64 << 10;

    /** A request or an answer is JSON on {@code MESSAGE}; the others carry the streams of {@code exec}. */
    public enum Lane {
        MESSAGE('m'),
        STDIN('0'),
        STDOUT('1'),
        STDERR('2');

        private final byte code;

        Lane(char code) {
            this.code = (byte) code;
        }
    }

    public record Frame(Lane lane, ByteBuffer payload) {
        public byte[] bytes() {
            byte[] bytes = new byte[payload.remaining()];
            payload.duplicate().get(bytes);
            return bytes;
        }

        public JsonNode json() throws IOException {
            return Json.MAPPER.readTree(bytes());
        }
    }

    record Header(Lane lane, int length) {
        static Header of(ByteBuffer bytes, int maxLength) throws IOException {
            byte code = bytes.get();
            int length = bytes.getInt();
            Lane lane = Arrays.stream(Lane.values())
                    .filter(candidate -> candidate.code == code)
                    .findFirst()
                    .orElseThrow(() -> new IOException("not cglet's control protocol"));
            if (length < 0 || length > maxLength) {
                throw new IOException("the message is over the limit of " + maxLength + " bytes");
            }
            return new Header(lane, length);
        }

        ByteBuffer bytes() {
            return ByteBuffer.allocate(HEADER_BYTES)
                    .put(lane.code)
                    .putInt(length)
                    .flip();
        }
    }

    private final SocketChannel channel;
    private final Optional<StreamSlots.Slot> slot;

    Wire(SocketChannel channel) {
        this(channel, Optional.empty());
    }

    /** The slot is told how long a write blocks. */
    Wire(SocketChannel channel, Optional<StreamSlots.Slot> slot) {
        this.channel = channel;
        this.slot = slot;
    }

    public void send(JsonNode message) throws IOException {
        send(Lane.MESSAGE, Json.MAPPER.writeValueAsBytes(message));
    }

    public synchronized void send(Lane lane, byte[] payload) throws IOException {
        write(new Header(lane, payload.length).bytes());
        // In chunks, because the JDK keeps a native buffer as large as a thread's largest transfer.
        for (int sent = 0; sent < payload.length; sent += CHUNK_BYTES) {
            write(ByteBuffer.wrap(payload, sent, Math.min(CHUNK_BYTES, payload.length - sent)));
        }
    }

    private void write(ByteBuffer buffer) throws IOException {
        while (buffer.hasRemaining()) {
            if (slot.isPresent()) {
                slot.get().write(() -> channel.write(buffer));
            } else {
                channel.write(buffer);
            }
        }
    }

    public Frame receive(int maxBytes) throws IOException {
        Header header = Header.of(read(HEADER_BYTES), maxBytes);
        return new Frame(header.lane(), read(header.length()));
    }

    private ByteBuffer read(int length) throws IOException {
        ByteBuffer buffer = ByteBuffer.allocate(length);
        while (buffer.position() < length) {
            buffer.limit(Math.min(length, buffer.position() + CHUNK_BYTES));
            if (channel.read(buffer) < 0) {
                throw new EOFException("the connection was closed");
            }
        }
        return buffer.flip();
    }

    /** As {@link #receive(int)}, but closes the connection if the frame is late. */
    Frame receive(int maxBytes, Duration timeout) throws IOException {
        CompletableFuture<Void> arrived = new CompletableFuture<>();
        var unused = arrived.orTimeout(timeout.toMillis(), TimeUnit.MILLISECONDS)
                .exceptionally(late -> {
                    close();
                    return null;
                });
        try {
            return receive(maxBytes);
        } catch (ClosedChannelException e) {
            throw new InterruptedIOException("no answer in " + timeout.toSeconds() + " s");
        } finally {
            arrived.complete(null);
        }
    }

    @Override
    public void close() {
        try {
            channel.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
