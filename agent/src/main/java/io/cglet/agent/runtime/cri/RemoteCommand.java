package io.cglet.agent.runtime.cri;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.Json;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.base.Threads;
import io.cglet.agent.base.net.NettySettings;
import io.cglet.agent.runtime.Run;
import io.cglet.agent.runtime.Window;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.spdy.DefaultSpdyDataFrame;
import io.netty.handler.codec.spdy.DefaultSpdySynStreamFrame;
import io.netty.handler.codec.spdy.SpdyDataFrame;
import io.netty.handler.codec.spdy.SpdyFrame;
import io.netty.handler.codec.spdy.SpdyFrameCodec;
import io.netty.handler.codec.spdy.SpdySynReplyFrame;
import io.netty.handler.codec.spdy.SpdySynStreamFrame;
import io.netty.handler.codec.spdy.SpdyVersion;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.net.SocketException;
import java.net.URI;
import java.util.concurrent.CompletableFuture;

/**
 * Talks to a command through a runtime's streaming server, in Kubernetes' v4.channel.k8s.io. That is over SPDY, because
 * over a WebSocket containerd before 2.0 has no way to be told that the input has ended.
 */
final class RemoteCommand {
    static {
        NettySettings.apply();
    }

    private static final int ERROR = 1;
    private static final int STDIN = 3;
    private static final int STDOUT = 5;

    /** Standard error or, with a terminal, its sizes. */
    private static final int FOURTH = 7;

    private static final int STREAMS = 4;
    private static final int CHUNK_BYTES = 32 << 10;
    private static final int MAX_HEAD_BYTES = 16 << 10;
    private static final int CONNECT_MILLIS = 30_000;

    private final Socket socket;
    private final Run.Streams streams;
    private final EmbeddedChannel encoder = new EmbeddedChannel(new SpdyFrameCodec(SpdyVersion.SPDY_3_1));
    private final EmbeddedChannel decoder = new EmbeddedChannel(new SpdyFrameCodec(SpdyVersion.SPDY_3_1));
    private final ByteArrayOutputStream errorStream = new ByteArrayOutputStream();
    private int accepted;

    private RemoteCommand(Socket socket, Run.Streams streams) {
        this.socket = socket;
        this.streams = streams;
    }

    /** Returns the exit code. Blocks. */
    static int run(URI url, Run.Streams streams, CompletableFuture<?> hangUp) throws IOException {
        try (Socket socket = new Socket(Proxy.NO_PROXY)) {
            socket.connect(new InetSocketAddress(url.getHost(), url.getPort()), CONNECT_MILLIS);
            var unused = hangUp.thenRun(() -> Io.run(socket::close));
            return new RemoteCommand(socket, streams).converse(url);
        }
    }

    private int converse(URI url) throws IOException {
        InputStream in = new BufferedInputStream(socket.getInputStream());
        upgrade(url, in);
        open(ERROR, "error");
        open(STDIN, "stdin");
        open(STDOUT, "stdout");
        open(FOURTH, streams.terminal().isPresent() ? "resize" : "stderr");
        byte[] buffer = new byte[CHUNK_BYTES];
        try {
            for (int count = in.read(buffer); count >= 0; count = in.read(buffer)) {
                decoder.writeInbound(Unpooled.copiedBuffer(buffer, 0, count));
                for (Object frame = decoder.readInbound(); frame != null; frame = decoder.readInbound()) {
                    take(frame);
                }
            }
        } catch (SocketException e) {
            // The server resets a connection whose input the command left unread.
            if (errorStream.size() == 0) {
                throw e;
            }
        }
        return exitCode();
    }

    private void upgrade(URI url, InputStream in) throws IOException {
        socket.getOutputStream()
                .write(("POST " + url.getRawPath() + " HTTP/1.1\r\nHost: " + url.getRawAuthority()
                                + "\r\nConnection: Upgrade\r\nUpgrade: SPDY/3.1\r\nX-Stream-Protocol-Version: v4.channel.k8s.io\r\nContent-Length: 0\r\n\r\n")
                        .getBytes(UTF_8));
        StringBuilder head = new StringBuilder();
        while (head.indexOf("\r\n\r\n") < 0) {
            int next = in.read();
            if (next < 0 || head.length() > MAX_HEAD_BYTES) {
                throw new IOException("the runtime's streaming server gave no answer");
            }
            head.append((char) next);
        }
        if (head.indexOf("HTTP/1.1 101") != 0) {
            throw new IOException("the runtime's streaming server answered " + head.substring(0, head.indexOf("\r\n")));
        }
    }

    private void open(int stream, String type) throws IOException {
        SpdySynStreamFrame frame = new DefaultSpdySynStreamFrame(stream, 0, (byte) 0);
        frame.headers().set("streamtype", type);
        send(frame);
    }

    private synchronized void send(SpdyFrame frame) throws IOException {
        encoder.writeOutbound(frame);
        for (ByteBuf bytes = encoder.readOutbound(); bytes != null; bytes = encoder.readOutbound()) {
            try {
                socket.getOutputStream().write(ByteBufUtil.getBytes(bytes));
            } finally {
                bytes.release();
            }
        }
    }

    private void take(Object frame) throws IOException {
        if (frame instanceof SpdyDataFrame data) {
            byte[] bytes = ByteBufUtil.getBytes(data.content());
            data.release();
            if (bytes.length > 0) {
                (data.streamId() == ERROR ? errorStream : data.streamId() == STDOUT ? streams.out() : streams.err())
                        .write(bytes);
            }
        } else if (frame instanceof SpdySynReplyFrame && ++accepted == STREAMS) {
            // The server drops what is sent on a stream that it has not accepted yet.
            Threads.named("exec-input").newThread(this::sendInput).start();
        }
    }

    private void sendInput() {
        try {
            streams.terminal().ifPresent(window -> window.follow(this::sendSize));
            byte[] buffer = new byte[CHUNK_BYTES];
            for (int count = streams.in().read(buffer);
                    count >= 0;
                    count = streams.in().read(buffer)) {
                send(new DefaultSpdyDataFrame(STDIN, Unpooled.copiedBuffer(buffer, 0, count)));
            }
            // To containerd the end of a terminal's input is the end of its output too.
            if (streams.terminal().isEmpty()) {
                send(new DefaultSpdyDataFrame(STDIN).setLast(true));
            }
        } catch (IOException ended) {
            // The command has ended without reading it all, and its exit code is on the way.
        }
    }

    private void sendSize(Window.Size size) {
        try {
            send(new DefaultSpdyDataFrame(
                    FOURTH,
                    Unpooled.copiedBuffer(
                            "{\"Width\":" + size.columns() + ",\"Height\":" + size.rows() + "}\n", UTF_8)));
        } catch (IOException ended) {
            // As above.
        }
    }

    private int exitCode() throws IOException {
        JsonNode status = Json.MAPPER.readTree(errorStream.toByteArray());
        if (status.path("status").asText().equals("Success")) {
            return 0;
        }
        return status.at("/details/causes")
                .valueStream()
                .filter(cause -> cause.path("reason").asText().equals("ExitCode"))
                .mapToInt(cause -> cause.path("message").asInt())
                .findFirst()
                .orElseThrow(
                        () -> Refusal.of(status.path("message").asText("the container runtime ended the connection")));
    }
}
