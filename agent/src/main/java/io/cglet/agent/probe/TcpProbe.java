package io.cglet.agent.probe;

import io.cglet.agent.state.Failures;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.AsynchronousSocketChannel;
import java.nio.channels.CompletionHandler;

/** Passes if a connection opens. */
final class TcpProbe implements CompletionHandler<Void, Attempt> {
    private final String target;

    private TcpProbe(String target) {
        this.target = target;
    }

    static void open(String host, int port, Attempt attempt) throws IOException {
        InetSocketAddress address = new InetSocketAddress(InetAddress.getByName(host), port);
        AsynchronousSocketChannel channel = AsynchronousSocketChannel.open();
        attempt.onEnd(() -> {
            try {
                channel.close();
            } catch (IOException e) {
                // The descriptor is freed all the same, and the outcome is known.
            }
        });
        channel.connect(address, attempt, new TcpProbe(host + ":" + port));
    }

    @Override
    public void completed(Void result, Attempt attempt) {
        attempt.finish(Outcome.PASSED);
    }

    @Override
    public void failed(Throwable failure, Attempt attempt) {
        attempt.finish(Outcome.failed("dial tcp " + target + ": " + Failures.describe(failure)));
    }
}
