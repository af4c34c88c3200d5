package io.cglet.agent.base.net;

import java.io.IOException;
import java.net.SocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.List;

/** Clients of a test's own server that send some bytes, and then neither send nor read. */
public final class StalledClients implements AutoCloseable {
    private final List<SocketChannel> channels = new ArrayList<>();

    public StalledClients(SocketAddress server, int count, byte[] sent) throws IOException {
        while (channels.size() < count) {
            SocketChannel channel = SocketChannel.open(server);
            channels.add(channel);
            channel.write(ByteBuffer.wrap(sent));
        }
    }

    /** Reads and drops what has come. */
    public int stillConnected() throws IOException {
        int connected = 0;
        for (SocketChannel channel : channels) {
            channel.configureBlocking(false);
            try {
                connected += channel.read(ByteBuffer.allocate(1024)) < 0 ? 0 : 1;
            } catch (IOException reset) {
                // The server has closed it.
            }
        }
        return connected;
    }

    @Override
    public void close() throws IOException {
        for (SocketChannel channel : channels) {
            channel.close();
        }
    }
}
