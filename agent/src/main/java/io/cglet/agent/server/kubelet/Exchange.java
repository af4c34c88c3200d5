package io.cglet.agent.server.kubelet;

import io.cglet.agent.base.Refusal;
import io.cglet.agent.base.net.HttpCall;
import io.cglet.agent.base.net.StreamSlots;
import io.cglet.agent.report.metrics.Routes;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.handler.codec.http.DefaultHttpContent;
import io.netty.handler.codec.http.DefaultHttpResponse;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.handler.codec.http.QueryStringDecoder;
import io.netty.handler.ssl.SslHandler;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import javax.net.ssl.SSLPeerUnverifiedException;

/** One request, and the ways to answer it from a thread that may block. */
final class Exchange {
    private static final Duration WRITE_TIMEOUT = Duration.ofMinutes(5);

    private final HttpCall call;
    private final Channel channel;
    private final HttpRequest request;
    private final QueryStringDecoder uri;
    private boolean begun;

    Exchange(HttpCall call) {
        this.call = call;
        this.channel = call.channel();
        this.request = call.request();
        this.uri = new QueryStringDecoder(request.uri());
    }

    String method() {
        return request.method().name();
    }

    String path() {
        return uri.path();
    }

    List<String> all(String parameter) {
        return uri.parameters().getOrDefault(parameter, List.of());
    }

    Optional<String> parameter(String name) {
        return all(name).stream().findFirst();
    }

    boolean flag(String name) {
        return parameter(name)
                .filter(value -> value.equals("1") || value.equals("true"))
                .isPresent();
    }

    Optional<String> token() {
        return Optional.ofNullable(request.headers().get("Authorization"))
                .filter(value -> value.regionMatches(true, 0, "Bearer ", 0, "Bearer ".length()))
                .map(value -> value.substring("Bearer ".length()).strip())
                .filter(token -> !token.isEmpty());
    }

    /** The caller's own first. */
    List<X509Certificate> certificates() {
        SslHandler tls = channel.pipeline().get(SslHandler.class);
        try {
            return tls == null // the connection has been closed
                    ? List.of()
                    : Arrays.stream(tls.engine().getSession().getPeerCertificates())
                            .map(X509Certificate.class::cast)
                            .toList();
        } catch (SSLPeerUnverifiedException none) {
            return List.of();
        }
    }

    boolean isOpen() {
        return channel.isActive();
    }

    void answer(int status, String text) {
        answer(Routes.Answer.text(status, text + "\n"));
    }

    /** Once a stream has begun, all that can be done about a failure is to break it off. */
    void answer(Routes.Answer answer) {
        if (begun) {
            call.disconnect();
        } else {
            call.answer(answer.status(), Map.of("Content-Type", answer.contentType()), answer.body());
        }
    }

    Optional<StreamSlots.Slot> takeSlot(StreamSlots slots) {
        return slots.take(call);
    }

    /** The answer begins with the first write or flush, and ends when the stream is closed. */
    OutputStream stream(StreamSlots.Slot slot) {
        return new OutputStream() {
            @Override
            public void write(int b) throws IOException {
                write(new byte[] {(byte) b}, 0, 1);
            }

            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                flush();
                slot.write(() -> send(new DefaultHttpContent(Unpooled.copiedBuffer(bytes, offset, length))));
            }

            @Override
            public void flush() throws IOException {
                if (!begun) {
                    begun = true;
                    HttpResponse head = new DefaultHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.OK);
                    head.headers()
                            .set("Content-Type", "text/plain")
                            .set("X-Content-Type-Options", "nosniff")
                            .set("Transfer-Encoding", "chunked");
                    slot.write(() -> send(head));
                }
            }

            @Override
            public void close() throws IOException {
                flush();
                slot.write(() -> send(LastHttpContent.EMPTY_LAST_CONTENT));
                call.finish();
            }
        };
    }

    private void send(Object message) throws IOException {
        ChannelFuture sent = channel.writeAndFlush(message);
        if (!sent.awaitUninterruptibly(WRITE_TIMEOUT.toMillis()) || !sent.isSuccess()) {
            var unused = channel.close();
            throw new IOException("the caller has gone");
        }
    }

    /** Hands the connection over to a runtime's streaming server. */
    void relay(URI url) throws IOException {
        if (!request.headers().contains("Upgrade")) {
            throw Refusal.ofBadInput("this needs a connection that is upgraded, to SPDY or a WebSocket");
        }
        Tunnel.open(channel, request, url);
        begun = true;
    }
}
