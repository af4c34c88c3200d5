package io.cglet.agent.runtime.cri;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.cglet.agent.base.Io;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Timer;
import java.util.TimerTask;

/**
 * One gRPC call on a connection of its own, in the few frames of HTTP/2 (RFC 9113) that this takes. It spares a node
 * without pods from images the memory of gRPC and Netty. Every other call goes through {@link CriClient}.
 */
final class UnaryCall {
    private static final int DATA = 0;
    private static final int HEADERS = 1;
    private static final int RST_STREAM = 3;
    private static final int SETTINGS = 4;
    private static final int WINDOW_UPDATE = 8;
    private static final int END_STREAM = 1;
    private static final int END_HEADERS = 4;
    private static final int PADDED = 8;
    private static final int CONNECTION = 0;
    private static final int STREAM = 1;
    private static final int MAX_ANSWER_BYTES = 1 << 20;

    /** Before each message, gRPC puts a flag for compression and the length. */
    private static final int PREFIX_BYTES = 5;

    private UnaryCall() {}

    /** The answer's bytes. Of a refusal, only the fact is told. */
    static byte[] ask(Path socket, String method, byte[] question, Duration timeout) throws IOException {
        Timer timer = new Timer("cri-timeout", true);
        try (SocketChannel channel = SocketChannel.open(StandardProtocolFamily.UNIX)) {
            timer.schedule(
                    new TimerTask() {
                        @Override
                        public void run() {
                            Io.run(channel::close);
                        }
                    },
                    timeout.toMillis());
            channel.connect(UnixDomainSocketAddress.of(socket));
            Channels.newOutputStream(channel).write(request(method, question));
            byte[] body = readBody(new DataInputStream(Channels.newInputStream(channel)));
            if (body.length < PREFIX_BYTES) {
                throw new IOException(socket + " refused " + method);
            }
            return Arrays.copyOfRange(body, PREFIX_BYTES, body.length);
        } finally {
            timer.cancel();
        }
    }

    private static byte[] request(String method, byte[] question) throws IOException {
        ByteArrayOutputStream headers = new ByteArrayOutputStream();
        for (String header : List.of(
                ":method POST",
                ":scheme http",
                ":path " + method,
                ":authority localhost",
                "content-type application/grpc",
                "te trailers")) {
            headers.write(0); // HPACK's literal field that is not indexed
            for (String text : header.split(" ", 2)) {
                headers.write(text.length()); // one byte holds up to 126
                headers.write(text.getBytes(US_ASCII));
            }
        }
        byte[] window =
                ByteBuffer.allocate(Integer.BYTES).putInt(MAX_ANSWER_BYTES).array();
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        DataOutputStream out = new DataOutputStream(bytes);
        out.writeBytes("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
        writeFrame(out, SETTINGS, 0, CONNECTION, new byte[0]);
        writeFrame(out, HEADERS, END_HEADERS, STREAM, headers.toByteArray());
        writeFrame(out, WINDOW_UPDATE, 0, CONNECTION, window);
        writeFrame(out, WINDOW_UPDATE, 0, STREAM, window);
        writeFrame(
                out,
                DATA,
                END_STREAM,
                STREAM,
                ByteBuffer.allocate(PREFIX_BYTES + question.length)
                        .put((byte) 0)
                        .putInt(question.length)
                        .put(question)
                        .array());
        return bytes.toByteArray();
    }

    private static void writeFrame(DataOutputStream out, int type, int flags, int stream, byte[] payload)
            throws IOException {
        out.writeInt((payload.length << 8) | type);
        out.writeByte(flags);
        out.writeInt(stream);
        out.write(payload);
    }

    private static byte[] readBody(DataInputStream in) throws IOException {
        ByteArrayOutputStream body = new ByteArrayOutputStream();
        while (true) {
            int lengthAndType = in.readInt();
            int type = lengthAndType & 0xff;
            int flags = in.readUnsignedByte();
            boolean ours = in.readInt() == STREAM;
            byte[] payload = in.readNBytes(lengthAndType >>> 8);
            if (ours
                    && (type == RST_STREAM
                            || (type == DATA && (flags & PADDED) != 0)
                            || body.size() > MAX_ANSWER_BYTES)) {
                throw new IOException("the answer cannot be read");
            }
            if (ours && type == DATA) {
                body.write(payload);
            }
            if (ours && (type == DATA || type == HEADERS) && (flags & END_STREAM) != 0) {
                return body.toByteArray();
            }
        }
    }
}
