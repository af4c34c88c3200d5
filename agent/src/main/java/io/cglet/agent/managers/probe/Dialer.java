package io.cglet.agent.managers.probe;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Futures;
import io.cglet.agent.base.Threads;
import io.cglet.agent.base.net.Sockets;
import io.cglet.agent.pods.Outcome;
import io.netty.channel.Channel;
import io.netty.channel.socket.nio.NioSocketChannel;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.channels.SocketChannel;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/** Opens a TCP connection for an attempt, which closes it when it ends. As Go does, it tries each address of a name. */
record Dialer(String host, int port, Attempt attempt, Consumer<Channel> connected) {
    private static final Pattern IP_LITERAL = Pattern.compile("[0-9]{1,3}(\\.[0-9]{1,3}){3}|.*:.*");

    /** The C library's lookups block, so a name server that is down must not hold up the probes that need none. */
    private static final Executor LOOKUPS = Threads.pool("lookup", 4);

    static boolean isAddress(String host) {
        return IP_LITERAL.matcher(host).matches();
    }

    /** {@code connected} runs on the sockets' thread. */
    void dial() {
        attempt.follow(
                Futures.submit(isAddress(host) ? Runnable::run : LOOKUPS, this::lookUp),
                addresses -> Sockets.group().execute(() -> connect(addresses)));
    }

    private List<InetAddress> lookUp() {
        try {
            return attempt.outcome().isDone() ? List.of() : List.of(InetAddress.getAllByName(host));
        } catch (UnknownHostException e) {
            try {
                SocketChannel.open().close(); // a lookup fails in the same way for want of a descriptor
                attempt.finish(Outcome.failed("dial tcp: lookup " + Failures.describe(e)));
            } catch (IOException noDescriptor) {
                attempt.finish(Outcome.errored(Failures.describe(noDescriptor)));
            }
            return List.of();
        }
    }

    private void connect(List<InetAddress> addresses) {
        if (attempt.outcome().isDone()) {
            return;
        }
        try {
            Channel channel = new NioSocketChannel();
            channel.config().setConnectTimeoutMillis(0);
            var unused = Sockets.group().register(channel);
            attempt.onEnd(() -> {
                var unusedClose = channel.close();
            });
            var unusedToo = channel.connect(new InetSocketAddress(addresses.get(0), port))
                    .addListener(tried -> {
                        if (tried.isSuccess()) {
                            attempt.guard(() -> connected.accept(channel));
                        } else if (addresses.size() > 1) {
                            connect(addresses.subList(1, addresses.size()));
                        } else {
                            fail(tried.cause());
                        }
                    });
        } catch (RuntimeException | LinkageError e) {
            fail(e);
        }
    }

    /** Netty's wrappers only repeat the address. */
    private void fail(Throwable failure) {
        Throwable reason = Objects.requireNonNullElse(failure.getCause(), failure);
        attempt.fail("dial tcp " + ProbeUrl.authority(host, port) + ": " + Failures.describe(reason), failure);
    }
}
