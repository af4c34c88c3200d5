package io.cglet.agent.base.net;

import io.cglet.agent.base.Io;
import io.netty.channel.Channel;
import io.netty.handler.codec.http.DefaultHttpResponse;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.QueryStringDecoder;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;

/** One request to an {@link HttpPort}. It may be answered from any thread, and no method blocks. */
public final class HttpCall implements AwaitedClients.Client {
    private final HttpConnection connection;
    private final HttpRequest request;

    HttpCall(HttpConnection connection, HttpRequest request) {
        this.connection = connection;
        this.request = request;
    }

    public HttpRequest request() {
        return request;
    }

    /** For an answer that is a stream, which {@link #finish} ends. */
    public Channel channel() {
        return connection.channel();
    }

    public String method() {
        return request.method().name();
    }

    /** Decoded, and without the scheme and host that a request through a proxy may have. */
    public String path() {
        return new QueryStringDecoder(request.uri().replaceFirst("^https?://[^/?]*", "")).path();
    }

    /** Has a thread make the answer, or answers 503 if none can be had. */
    public void answerOn(Executor threads, Io.Task work) {
        try {
            threads.execute(() -> {
                try {
                    if (channel().isActive()) {
                        work.run();
                    }
                } catch (IOException gone) {
                    disconnect();
                } catch (RuntimeException | Error bug) {
                    disconnect();
                    throw bug;
                }
            });
        } catch (RejectedExecutionException | OutOfMemoryError noThread) {
            answer(503, Map.of("Retry-After", "1"), new byte[0]);
        }
    }

    /** The body is not copied. */
    public void answer(int status, Map<String, String> headers, byte[] body) {
        HttpResponse head = new DefaultHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.valueOf(status));
        headers.forEach(head.headers()::set);
        head.headers().set("X-Content-Type-Options", "nosniff").setInt("Content-Length", body.length);
        connection.answer(head, body);
    }

    /** Makes way for the connection's next request. */
    public void finish() {
        channel().eventLoop().execute(connection::finish);
    }

    @Override
    public void disconnect() {
        connection.disconnect();
    }
}
