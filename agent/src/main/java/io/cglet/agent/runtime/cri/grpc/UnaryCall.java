package io.cglet.agent.runtime.cri.grpc;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.channels.ReadableByteChannel;
import java.nio.channels.WritableByteChannel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * The frames of HTTP/2 (RFC 9113) for one gRPC call on a connection of its own. With one stream to a connection there is no
 * state to share, and an answer that holds a message needs none of its headers decoded. Not thread-safe.
 */
final class UnaryCall {
    private static final int DATA = 0;
    private static final int HEADERS = 1;
    private static final int RST_STREAM = 3;
    private static final int SETTINGS = 4;
    private static final int PING = 6;
    private static final int GOAWAY = 7;
    private static final int WINDOW_UPDATE = 8;
    private static final int CONTINUATION = 9;

    private static final int END_STREAM = 1;
    private static final int ACK = 1;
    private static final int END_HEADERS = 4;
    private static final int PADDED = 8;

    private static final int CONNECTION = 0;
    private static final int STREAM = 1;
    private static final short INITIAL_WINDOW_SIZE = 4;
    private static final int FIRST_WINDOW_BYTES = 65_535;
    private static final int FRAME_HEAD_BYTES = 9;
    private static final int MAX_FRAME_BYTES = 16 << 10;
    private static final int MAX_ANSWER_BYTES = 16 << 20;
    private static final long MOST_TIMEOUT_MILLIS = 99_999_999;

    /** Before each message, gRPC puts a flag for compression and the length. */
    private static final int PREFIX_BYTES = 5;

    private final ByteBuffer question;
    private final ByteBuffer input = ByteBuffer.allocate(FRAME_HEAD_BYTES + MAX_FRAME_BYTES);
    private final ByteArrayOutputStream queued = new ByteArrayOutputStream();
    private ByteBuffer output = ByteBuffer.allocate(0);
    private long connectionWindow = FIRST_WINDOW_BYTES;
    private long initialWindow = FIRST_WINDOW_BYTES;
    private long streamCredit;

    private final ByteArrayOutputStream body = new ByteArrayOutputStream();
    private final ByteArrayOutputStream headers = new ByteArrayOutputStream();
    private boolean ending;
    private boolean answered;

    UnaryCall(String method, byte[] message, Optional<Duration> timeout) {
        question = ByteBuffer.allocate(PREFIX_BYTES + message.length)
                .put((byte) 0)
                .putInt(message.length)
                .put(message)
                .flip();
        queued.writeBytes("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n".getBytes(US_ASCII));
        // The server never has to wait for a window, and is stopped at the limit instead.
        queue(
                SETTINGS,
                0,
                CONNECTION,
                ByteBuffer.allocate(6)
                        .putShort(INITIAL_WINDOW_SIZE)
                        .putInt(2 * MAX_ANSWER_BYTES)
                        .array());
        queue(
                WINDOW_UPDATE,
                0,
                CONNECTION,
                ByteBuffer.allocate(4).putInt(2 * MAX_ANSWER_BYTES).array());
        List<String> fields = new ArrayList<>(List.of(
                ":method",
                "POST",
                ":scheme",
                "http",
                ":path",
                "/" + method,
                ":authority",
                "localhost",
                "content-type",
                "application/grpc",
                "te",
                "trailers"));
        timeout.map(Duration::toMillis)
                .filter(millis -> millis <= MOST_TIMEOUT_MILLIS)
                .ifPresent(millis -> fields.addAll(List.of("grpc-timeout", millis + "m")));
        queue(HEADERS, END_HEADERS, STREAM, literals(fields));
        queueQuestion();
    }

    /** In HPACK's form for fields that are not indexed, in which one byte holds a length of up to 126. */
    private static byte[] literals(List<String> namesAndValues) {
        ByteArrayOutputStream block = new ByteArrayOutputStream();
        for (int i = 0; i < namesAndValues.size(); i++) {
            if (i % 2 == 0) {
                block.write(0);
            }
            block.write(namesAndValues.get(i).length());
            block.writeBytes(namesAndValues.get(i).getBytes(US_ASCII));
        }
        return block.toByteArray();
    }

    private void queue(int type, int flags, int stream, byte[] payload) {
        queued.writeBytes(ByteBuffer.allocate(FRAME_HEAD_BYTES)
                .putInt((payload.length << 8) | type)
                .put((byte) flags)
                .putInt(stream)
                .array());
        queued.writeBytes(payload);
    }

    private void queueQuestion() {
        while (question.hasRemaining()) {
            long window = Math.min(connectionWindow, initialWindow + streamCredit);
            if (window <= 0) {
                return;
            }
            byte[] piece = new byte[(int) Math.min(window, Math.min(MAX_FRAME_BYTES, question.remaining()))];
            question.get(piece);
            connectionWindow -= piece.length;
            streamCredit -= piece.length;
            queue(DATA, question.hasRemaining() ? 0 : END_STREAM, STREAM, piece);
        }
    }

    /** Writes what the channel takes, and says whether more is waiting. */
    boolean write(WritableByteChannel channel) throws IOException {
        while (output.hasRemaining() || queued.size() > 0) {
            if (!output.hasRemaining()) {
                output = ByteBuffer.wrap(queued.toByteArray());
                queued.reset();
            }
            // In pieces, because the JDK keeps a native buffer as large as a thread's largest transfer.
            int sent = channel.write(output.slice().limit(Math.min(output.remaining(), input.capacity())));
            if (sent == 0) {
                return true;
            }
            output.position(output.position() + sent);
        }
        return false;
    }

    /** Reads what has come. The answer is returned once, and the connection may then be read on until it ends. */
    Optional<Answer> read(ReadableByteChannel channel) throws IOException {
        if (channel.read(input) < 0) {
            throw new EOFException("the connection was closed");
        }
        boolean before = answered;
        input.flip();
        while (input.remaining() >= FRAME_HEAD_BYTES) {
            int length = input.getInt(input.position()) >>> 8;
            if (length > MAX_FRAME_BYTES) {
                throw new ProtocolException("the answer is not HTTP/2");
            }
            if (input.remaining() < FRAME_HEAD_BYTES + length) {
                break;
            }
            int type = input.getInt() & 0xff;
            int flags = input.get();
            int stream = input.getInt() & Integer.MAX_VALUE;
            byte[] payload = new byte[length];
            input.get(payload);
            take(type, flags, stream, payload);
        }
        input.compact();
        queueQuestion();
        return answered && !before ? Optional.of(answer()) : Optional.empty();
    }

    private void take(int type, int flags, int stream, byte[] payload) throws IOException {
        ByteBuffer fields = ByteBuffer.wrap(payload);
        if (type == SETTINGS && (flags & ACK) == 0) {
            while (fields.hasRemaining()) {
                short setting = fields.getShort();
                int value = fields.getInt();
                initialWindow = setting == INITIAL_WINDOW_SIZE ? value : initialWindow;
            }
            queue(SETTINGS, ACK, CONNECTION, new byte[0]);
        } else if (type == PING && (flags & ACK) == 0) {
            queue(PING, ACK, CONNECTION, payload);
        } else if (type == WINDOW_UPDATE && stream == CONNECTION) {
            connectionWindow += fields.getInt();
        } else if (type == WINDOW_UPDATE) {
            streamCredit += fields.getInt();
        } else if (!answered && (type == RST_STREAM || (type == GOAWAY && fields.getInt() < STREAM))) {
            throw new EOFException("the call was cut short");
        } else if (!answered && (type == DATA || type == HEADERS || type == CONTINUATION)) {
            takeAnswer(type, flags, payload);
        }
    }

    private void takeAnswer(int type, int flags, byte[] payload) throws ProtocolException {
        boolean padded = (flags & PADDED) != 0;
        (type == DATA ? body : headers)
                .write(payload, padded ? 1 : 0, payload.length - (padded ? 1 + (payload[0] & 0xff) : 0));
        if (body.size() + headers.size() > PREFIX_BYTES + MAX_ANSWER_BYTES) {
            throw new ProtocolException("the answer is larger than " + (MAX_ANSWER_BYTES >> 20) + " MiB");
        }
        ending |= (flags & END_STREAM) != 0;
        answered = ending && (type == DATA || (flags & END_HEADERS) != 0);
    }

    private Answer answer() {
        ByteBuffer all = ByteBuffer.wrap(body.toByteArray());
        boolean whole = all.remaining() >= PREFIX_BYTES && all.get() == 0 && all.getInt() == all.remaining();
        return new Answer(Optional.of(all).filter(any -> whole), ByteBuffer.wrap(headers.toByteArray()));
    }
}
