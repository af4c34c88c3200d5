package io.cglet.agent.server.kubelet;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.cglet.agent.base.Failures;
import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.handler.codec.ByteToMessageDecoder;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.ssl.SslHandler;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.List;

/** Joins a caller's connection to a runtime's streaming server, byte for byte, once that server has agreed to upgrade it. */
final class Tunnel extends ChannelInboundHandlerAdapter {
    private static final String UPGRADED = "HTTP/1.1 101";
    private static final List<String> PASSED_ON = List.of(
            "connection",
            "upgrade",
            "x-stream-protocol-version",
            "sec-websocket-key",
            "sec-websocket-version",
            "sec-websocket-protocol");

    private final Channel other;

    private Tunnel(Channel other) {
        this.other = other;
    }

    /** Blocks until the runtime's end is connected. */
    static void open(Channel caller, HttpRequest request, URI url) throws IOException {
        ChannelFuture connecting = new Bootstrap()
                .group(caller.eventLoop())
                .channel(NioSocketChannel.class)
                .handler(new Opening(caller))
                .connect(new InetSocketAddress(url.getHost(), url.getPort()))
                .awaitUninterruptibly();
        if (!connecting.isSuccess()) {
            throw new IOException(
                    "cannot reach the runtime's streaming server: " + Failures.describe(connecting.cause()));
        }
        Channel runtime = connecting.channel();
        StringBuilder head = new StringBuilder(
                request.method() + " " + url.getRawPath() + " HTTP/1.1\r\nHost: " + url.getRawAuthority() + "\r\n");
        PASSED_ON.forEach(
                name -> request.headers().getAll(name).forEach(value -> head.append(name + ": " + value + "\r\n")));
        caller.eventLoop().execute(() -> {
            // From here on nothing that the caller sends is read, unless the upgrade succeeds.
            while (!(caller.pipeline().last() instanceof SslHandler)
                    && caller.pipeline().last() != null) {
                caller.pipeline().removeLast();
            }
            caller.pipeline().addLast(new ChannelInboundHandlerAdapter() {
                @Override
                public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
                    var unused = context.close();
                }
            });
            var unused = caller.closeFuture().addListener(closed -> closeWhenSent(runtime));
            var unusedToo = runtime.closeFuture().addListener(closed -> closeWhenSent(caller));
            var unusedThird =
                    runtime.writeAndFlush(Unpooled.copiedBuffer(head + "Content-Length: 0\r\n\r\n", ISO_8859_1));
        });
    }

    private static void closeWhenSent(Channel channel) {
        var unused = channel.writeAndFlush(Unpooled.EMPTY_BUFFER).addListener(ChannelFutureListener.CLOSE);
    }

    /** A connection that stayed plain HTTP could be used for more requests, which nobody had authorized (CVE-2018-1002105). */
    private static final class Opening extends ByteToMessageDecoder {
        private final Channel caller;

        Opening(Channel caller) {
            this.caller = caller;
        }

        @Override
        protected void decode(ChannelHandlerContext context, ByteBuf in, List<Object> out) {
            if (in.readableBytes() < UPGRADED.length()) {
                return;
            }
            if (in.toString(in.readerIndex(), UPGRADED.length(), ISO_8859_1).equals(UPGRADED)) {
                caller.pipeline().removeLast();
                caller.pipeline().addLast(new Tunnel(context.channel()));
                context.pipeline().addLast(new Tunnel(caller)).remove(this);
            } else {
                var unused = caller.writeAndFlush(in.readRetainedSlice(in.readableBytes()));
                var unusedToo = context.close();
            }
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            var unused = context.close();
        }
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object bytes) {
        var unused = other.writeAndFlush(bytes);
    }

    /** A side that cannot keep up slows the other, and fills no memory. */
    @Override
    public void channelWritabilityChanged(ChannelHandlerContext context) {
        other.config().setAutoRead(context.channel().isWritable());
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        var unused = context.close();
    }
}
