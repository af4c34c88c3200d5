package io.cglet.agent.runtime.cri.grpc;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.base.net.NettySettings;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http2.DefaultHttp2HeadersDecoder;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.handler.codec.http2.Http2Headers;
import java.net.URLDecoder;

/** Why a server refused a call. Netty is loaded only to read one. */
public record GrpcStatus(Code code, String message) {
    private static final long MOST_HEADER_BYTES = 16 << 20;

    /** Those of gRPC's codes that cglet tells apart. */
    public enum Code {
        UNKNOWN,
        DEADLINE_EXCEEDED,
        NOT_FOUND,
        UNIMPLEMENTED,
        UNAVAILABLE;

        private static Code of(int number) {
            return switch (number) {
                case 4 -> DEADLINE_EXCEEDED;
                case 5 -> NOT_FOUND;
                case 12 -> UNIMPLEMENTED;
                case 14 -> UNAVAILABLE;
                default -> UNKNOWN;
            };
        }
    }

    public static GrpcStatus of(Answer refusal) {
        NettySettings.apply();
        try {
            Http2Headers headers = new DefaultHttp2HeadersDecoder(false, MOST_HEADER_BYTES)
                    .decodeHeaders(1, Unpooled.wrappedBuffer(refusal.headers()));
            int number = headers.getInt("grpc-status", 0);
            String text = headers.get("grpc-message", "gRPC status " + number + ", and no message")
                    .toString();
            // Percent-encoded, but with a plus sign for itself.
            return new GrpcStatus(Code.of(number), URLDecoder.decode(text.replace("+", "%2B"), UTF_8));
        } catch (Http2Exception | IllegalArgumentException e) {
            return new GrpcStatus(Code.UNKNOWN, "the answer cannot be read: " + e.getMessage());
        }
    }
}
