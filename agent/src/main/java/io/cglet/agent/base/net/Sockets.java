package io.cglet.agent.base.net;

import io.cglet.agent.base.Threads;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import org.jspecify.annotations.Nullable;
import org.slf4j.bridge.SLF4JBridgeHandler;

/** The one thread on which Netty serves every connection. Nothing of Netty is loaded before this class is. */
public final class Sockets {
    static {
        NettySettings.apply();
        // gRPC logs through java.util.logging, which nothing else loads.
        SLF4JBridgeHandler.removeHandlersForRootLogger();
        SLF4JBridgeHandler.install();
    }

    private static @Nullable EventLoopGroup group;

    private Sockets() {}

    /** Fails if there is no descriptor or no pid to be had, and may then be called again. */
    public static synchronized EventLoopGroup group() {
        if (group == null) {
            group = new MultiThreadIoEventLoopGroup(1, Threads.named("sockets"), NioIoHandler.newFactory());
        }
        // Its thread starts with the first task. Netty would only log a failure to start it for a channel.
        group.execute(() -> {});
        return group;
    }
}
