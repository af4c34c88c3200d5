package io.cglet.agent.managers.probe;

import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.ssl.NotSslRecordException;
import io.netty.handler.ssl.SslHandler;
import io.netty.handler.ssl.SslHandshakeCompletionEvent;
import io.netty.handler.ssl.util.InsecureTrustManagerFactory;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.util.List;
import javax.net.ssl.SNIServerName;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.StandardConstants;
import org.jspecify.annotations.Nullable;

/** The TLS handshake before a probe's request, in which the server chooses the version of HTTP. */
final class TlsGet extends ChannelInboundHandlerAdapter {
    private static @Nullable SSLContext shared;

    private final SSLEngine engine;
    private final GetRequest request;
    private final HttpProbe probe;

    private TlsGet(SSLEngine engine, GetRequest request, HttpProbe probe) {
        this.engine = engine;
        this.request = request;
        this.probe = probe;
    }

    /** Slow the first time. */
    static synchronized SSLContext context() {
        try {
            if (shared == null) {
                SSLContext made = SSLContext.getInstance("TLS");
                // A probe asks whether a server answers, not who it is: Kubernetes specifies that it verifies nothing.
                made.init(null, InsecureTrustManagerFactory.INSTANCE.getTrustManagers(), null);
                shared = made;
            }
            return shared;
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("this JVM has no TLS: " + e.getMessage(), e);
        }
    }

    static void start(Channel channel, GetRequest request, HttpProbe probe, boolean offersHttp2) {
        SSLEngine engine = context().createSSLEngine();
        engine.setUseClientMode(true);
        SSLParameters parameters = engine.getSSLParameters();
        if (offersHttp2) {
            parameters.setApplicationProtocols(new String[] {"h2", "http/1.1"});
        }
        String name = request.url().host().replaceFirst("\\.$", "");
        if (!Dialer.isAddress(name)) {
            // SNIHostName refuses an underscore.
            parameters.setServerNames(List.of(
                    new SNIServerName(StandardConstants.SNI_HOST_NAME, name.getBytes(StandardCharsets.US_ASCII)) {}));
        }
        engine.setSSLParameters(parameters);
        SslHandler tls = new SslHandler(engine);
        tls.setHandshakeTimeoutMillis(0);
        // The handshake begins as its handler is added, and must not end before there is one to hear of it.
        channel.pipeline().addLast(new TlsGet(engine, request, probe)).addFirst(tls);
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        if (!(event instanceof SslHandshakeCompletionEvent handshake)) {
            return;
        }
        if (handshake.isSuccess()) {
            if ("h2".equals(engine.getApplicationProtocol())) {
                Http2Get.start(context.channel(), request, probe);
            } else {
                Http1Get.start(context.channel(), request, probe);
            }
            context.pipeline().remove(this);
        } else if (handshake.cause() instanceof NotSslRecordException) {
            probe.onNotTls();
        } else {
            probe.fail(handshake.cause());
        }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        probe.fail(cause);
    }
}
