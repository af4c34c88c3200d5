package io.cglet.agent.cluster.server;

import io.cglet.agent.control.Refusal;
import io.cglet.agent.metrics.Routes;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.DefaultHttpContent;
import io.netty.handler.codec.http.DefaultHttpResponse;
import io.netty.handler.codec.http.FullHttpResponse;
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
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import javax.net.ssl.SSLPeerUnverifiedException;

/** One request, and the ways to answer it from a thread that may block. */
final class Exchange {
    private static final Duration WRITE_PATIENCE = Duration.ofMinutes(5);

    private final Channel channel;
    private final HttpRequest request;
    private final QueryStringDecoder uri;
    private boolean begun;

    Exchange(Channel channel, HttpRequest request) {
        this.channel = channel;
        this.request = request;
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

    Optional<X509Certificate> certificate() {
        try {
            X509Certificate first = (X509Certificate) channel.pipeline()
                    .get(SslHandler.class)
                    .engine()
                    .getSession()
                    .getPeerCertificates()[0];
            first.checkValidity(); // a connection can outlast it
            return Optional.of(first);
        } catch (SSLPeerUnverifiedException | CertificateException none) {
            return Optional.empty();
        }
    }

    boolean isOpen() {
        return channel.isActive();
    }

    void answer(int status, String text) throws IOException {
        answer(Routes.Answer.text(status, text + "\n"));
    }

    /** Once a stream has begun, all that can be done about a failure is to break it off. */
    void answer(Routes.Answer answer) throws IOException {
        if (begun) {
            var unused = channel.close();
            return;
        }
        FullHttpResponse response = new DefaultFullHttpResponse(
                HttpVersion.HTTP_1_1,
                HttpResponseStatus.valueOf(answer.status()),
                Unpooled.wrappedBuffer(answer.body()));
        response.headers()
                .set("Content-Type", answer.contentType())
                .set("X-Content-Type-Options", "nosniff")
                .setInt("Content-Length", answer.body().length);
        send(response);
    }

    /** The answer begins with the first write or flush, and ends when the stream is closed. */
    OutputStream stream() {
        return new OutputStream() {
            @Override
            public void write(int b) throws IOException {
                write(new byte[] {(byte) b}, 0, 1);
            }

            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                flush();
                send(new DefaultHttpContent(Unpooled.copiedBuffer(bytes, offset, length)));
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
                    send(head);
                }
            }

            @Override
            public void close() throws IOException {
                flush();
                send(LastHttpContent.EMPTY_LAST_CONTENT);
            }
        };
    }

    private void send(Object message) throws IOException {
        ChannelFuture sent = channel.writeAndFlush(message);
        if (!sent.awaitUninterruptibly(WRITE_PATIENCE.toMillis()) || !sent.isSuccess()) {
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
