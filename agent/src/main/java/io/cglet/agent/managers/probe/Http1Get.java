package io.cglet.agent.managers.probe;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpDecoderConfig;
import io.netty.handler.codec.http.HttpMessage;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseDecoder;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import java.util.Optional;

/** A probe's request and response in HTTP/1.1. */
final class Http1Get extends SimpleChannelInboundHandler<HttpObject> {
    private final HttpProbe probe;

    private Http1Get(HttpProbe probe) {
        this.probe = probe;
    }

    static void start(Channel channel, GetRequest request, HttpProbe probe) {
        // The strictness that protects a proxy from smuggled requests would here only fail servers that Go accepts.
        HttpDecoderConfig lenient = new HttpDecoderConfig()
                .setMaxInitialLineLength(HttpProbe.MAX_HEAD_BYTES)
                .setMaxHeaderSize(HttpProbe.MAX_HEAD_BYTES)
                .setValidateHeaders(false)
                .setStrictLineParsing(false)
                .setAllowDuplicateContentLengths(true)
                .setUseRfc9112TransferEncoding(false);
        channel.pipeline().addLast(new Decoder(lenient), new Http1Get(probe), probe);

        // Netty's encoder would replace the bytes that are not ASCII.
        StringBuilder head = new StringBuilder("GET " + request.target() + " HTTP/1.1\r\n");
        head.append("Host: " + request.host() + "\r\n");
        request.fields().forEach(field -> head.append(field.name() + ": " + field.value() + "\r\n"));
        var unused = channel.writeAndFlush(
                Unpooled.wrappedBuffer(head.append("\r\n").toString().getBytes(ISO_8859_1)));
    }

    private static final class Decoder extends HttpResponseDecoder {
        Decoder(HttpDecoderConfig config) {
            super(config);
        }

        /** This is asked before the body's framing is chosen. HTTP/1.0 has no chunks, so Go ignores a claim of them. */
        @Override
        protected boolean isContentAlwaysEmpty(HttpMessage head) {
            if (head.protocolVersion().equals(HttpVersion.HTTP_1_0)) {
                head.headers().remove("Transfer-Encoding");
            }
            return super.isContentAlwaysEmpty(head);
        }
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, HttpObject message) {
        if (message.decoderResult().isFailure()) {
            probe.fail(message.decoderResult().cause());
        } else if (message instanceof HttpResponse head) {
            probe.onHead(
                    head.status().code(),
                    Optional.ofNullable(head.headers().get("Location")),
                    HttpUtil.getContentLength(head, -1L));
        } else if (message instanceof HttpContent piece) {
            probe.onBody(piece.content().readableBytes());
            if (piece instanceof LastHttpContent) {
                probe.onEnd();
            }
        }
    }
}
