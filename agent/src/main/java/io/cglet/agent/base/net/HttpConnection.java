package io.cglet.agent.base.net;

import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.handler.codec.http.DefaultHttpContent;
import io.netty.handler.codec.http.DefaultLastHttpContent;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpUtil;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** One client of an {@link HttpPort}, whose requests are answered one after another. Its state is the sockets' thread's. */
final class HttpConnection extends SimpleChannelInboundHandler<HttpObject> implements AwaitedClients.Client {
    private static final Duration CLIENT_TIMEOUT = Duration.ofMinutes(2);

    /** An answer is written in pieces, since each write is copied, and the copy is kept until the client has read it. */
    private static final int PIECE_BYTES = 16 << 10;

    private final Channel channel;
    private final AwaitedClients awaited;
    private final Consumer<HttpCall> handler;
    private Optional<Future<?>> timeout = Optional.empty();
    private Optional<HttpRequest> next = Optional.empty();
    private boolean answering;
    private volatile boolean keepsAlive = true;

    HttpConnection(Channel channel, AwaitedClients awaited, Consumer<HttpCall> handler) {
        this.channel = channel;
        this.awaited = awaited;
        this.handler = handler;
    }

    Channel channel() {
        return channel;
    }

    @Override
    public void channelActive(ChannelHandlerContext context) {
        awaitClient(0);
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        stopWaiting();
    }

    private void awaitClient(int heldBytes) {
        stopWaiting();
        if (channel.isActive()) {
            timeout = Optional.of(
                    channel.eventLoop().schedule(this::disconnect, CLIENT_TIMEOUT.toSeconds(), TimeUnit.SECONDS));
            awaited.add(this, heldBytes);
        }
    }

    private void stopWaiting() {
        timeout.ifPresent(it -> it.cancel(false));
        awaited.remove(this);
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, HttpObject message) {
        // The next request can arrive just before the last answer is seen to be sent. No client needs to be further
        // ahead.
        if (message.decoderResult().isFailure() || (message instanceof HttpRequest && next.isPresent())) {
            disconnect();
        } else if (message instanceof HttpRequest request) {
            if (answering) {
                next = Optional.of(request);
            } else {
                begin(request);
            }
        }
    }

    private void begin(HttpRequest request) {
        answering = true;
        if (!HttpUtil.isKeepAlive(request) || !request.protocolVersion().isKeepAliveDefault()) {
            keepsAlive = false;
        }
        stopWaiting();
        handler.accept(new HttpCall(this, request));
    }

    /** On any thread. */
    void answer(HttpResponse head, byte[] body) {
        channel.eventLoop().execute(() -> {
            HttpUtil.setKeepAlive(head, keepsAlive);
            var unused = channel.write(head);
            write(body, 0);
        });
    }

    private void write(byte[] body, int from) {
        awaitClient(body.length);
        int length = Math.min(PIECE_BYTES, body.length - from);
        boolean last = from + length == body.length;
        var piece = Unpooled.wrappedBuffer(body, from, length);
        var unused = channel.writeAndFlush(last ? new DefaultLastHttpContent(piece) : new DefaultHttpContent(piece))
                .addListener(sent -> {
                    if (!sent.isSuccess()) {
                        disconnect();
                    } else if (last) {
                        finish();
                    } else {
                        write(body, from + length);
                    }
                });
    }

    /** The answer has been sent. */
    void finish() {
        answering = false;
        Optional<HttpRequest> waiting = next;
        next = Optional.empty();
        if (keepsAlive) {
            waiting.ifPresentOrElse(this::begin, () -> awaitClient(0));
        } else {
            disconnect();
        }
    }

    /** Closes it once the answer that is under way, if any, has been sent. On any thread. */
    void retire() {
        keepsAlive = false;
        channel.eventLoop().execute(() -> {
            if (!answering) {
                disconnect();
            }
        });
    }

    @Override
    public void disconnect() {
        var unused = channel.close();
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        if (event instanceof ChannelInputShutdownEvent) {
            retire();
        }
    }

    /** Such as a failed handshake, which is the caller's affair. */
    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        disconnect();
    }
}
