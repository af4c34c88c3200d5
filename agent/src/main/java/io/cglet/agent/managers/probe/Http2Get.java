package io.cglet.agent.managers.probe;

import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.http2.DefaultHttp2Headers;
import io.netty.handler.codec.http2.DefaultHttp2HeadersFrame;
import io.netty.handler.codec.http2.Http2ChannelDuplexHandler;
import io.netty.handler.codec.http2.Http2DataFrame;
import io.netty.handler.codec.http2.Http2FrameCodecBuilder;
import io.netty.handler.codec.http2.Http2Headers;
import io.netty.handler.codec.http2.Http2HeadersFrame;
import io.netty.handler.codec.http2.Http2ResetFrame;
import io.netty.handler.codec.http2.Http2Settings;
import io.netty.util.ReferenceCountUtil;
import java.io.IOException;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;

/** A probe's request and response in HTTP/2, which some servers' TLS ports speak alone. */
final class Http2Get extends Http2ChannelDuplexHandler {
    private static final Set<String> OF_HTTP_1 = Set.of("Connection", "Keep-Alive", "Proxy-Connection", "Upgrade");

    private final HttpProbe probe;

    private Http2Get(HttpProbe probe) {
        this.probe = probe;
    }

    static void start(Channel channel, GetRequest request, HttpProbe probe) {
        Http2Get handler = new Http2Get(probe);
        channel.pipeline()
                .addLast(
                        Http2FrameCodecBuilder.forClient()
                                .initialSettings(new Http2Settings()
                                        .pushEnabled(false)
                                        .maxHeaderListSize(HttpProbe.MAX_HEAD_BYTES))
                                .validateHeaders(false)
                                .gracefulShutdownTimeoutMillis(0)
                                .build(),
                        handler,
                        probe);
        Http2Headers headers = new DefaultHttp2Headers(false)
                .authority(request.host())
                .method("GET")
                .path(request.target())
                .scheme("https");
        request.fields().stream()
                .filter(field -> !OF_HTTP_1.contains(field.name()))
                .forEach(field -> headers.add(field.name().toLowerCase(Locale.ROOT), field.value()));
        var unused = channel.writeAndFlush(new DefaultHttp2HeadersFrame(headers, true).stream(handler.newStream()));
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object frame) {
        try {
            if (frame instanceof Http2HeadersFrame head) {
                Http2Headers headers = head.headers();
                if (headers.status() != null) { // trailers have none
                    probe.onHead(
                            Integer.parseInt(headers.status().toString()),
                            Optional.ofNullable(headers.get("location")).map(String::valueOf),
                            headers.getLong("content-length", -1));
                }
                endIf(head.isEndStream());
            } else if (frame instanceof Http2DataFrame data) {
                probe.onBody(data.content().readableBytes());
                endIf(data.isEndStream());
            } else if (frame instanceof Http2ResetFrame reset) {
                probe.fail(new IOException("the server reset the stream with error " + reset.errorCode()));
            }
        } finally {
            ReferenceCountUtil.release(frame);
        }
    }

    private void endIf(boolean last) {
        if (last) {
            probe.onEnd();
        }
    }
}
