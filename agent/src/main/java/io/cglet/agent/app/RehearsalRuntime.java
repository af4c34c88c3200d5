package io.cglet.agent.app;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.protobuf.MessageLite;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.Threads;
import io.cglet.wire.Cri;
import java.io.Closeable;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A CRI socket that runs nothing. It has every image, and says of every container that it has exited. */
final class RehearsalRuntime implements Closeable {
    /** By method. Any other gets an empty message. */
    private static final Map<String, MessageLite> ANSWERS = Map.of(
            "/ImageStatus",
            Cri.ImageStatusResponse.newBuilder()
                    .setImage(Cri.Image.newBuilder().setId("app"))
                    .build(),
            "/CreateContainer",
            Cri.CreateContainerResponse.newBuilder().setContainerId("app").build(),
            "/ContainerStatus",
            Cri.ContainerStatusResponse.newBuilder()
                    .setStatus(Cri.ContainerStatus.newBuilder().setState(Cri.ContainerState.EXITED))
                    .build());

    private final ServerSocketChannel listener;

    RehearsalRuntime(Path socket) throws IOException {
        listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
        try {
            listener.bind(UnixDomainSocketAddress.of(socket));
            Threads.named("rehearsal").newThread(this::serve).start();
        } catch (IOException | OutOfMemoryError e) { // the latter when no pid is free
            listener.close();
            throw e;
        }
    }

    /** Each call has its own connection, whose first bytes name the method, and is answered with one frame that ends it. */
    private void serve() {
        List<SocketChannel> clients = new ArrayList<>();
        try {
            while (true) {
                SocketChannel client = listener.accept();
                clients.add(client);
                ByteBuffer request = ByteBuffer.allocate(1024);
                client.read(request);
                String start = new String(request.array(), ISO_8859_1);
                byte[] message = ANSWERS.entrySet().stream()
                        .filter(it -> start.contains(it.getKey()))
                        .findFirst()
                        .map(it -> it.getValue().toByteArray())
                        .orElse(new byte[0]);
                client.write(ByteBuffer.allocate(14 + message.length)
                        .putInt((5 + message.length) << 8)
                        .put((byte) 1)
                        .putInt(1)
                        .put((byte) 0)
                        .putInt(message.length)
                        .put(message)
                        .flip());
            }
        } catch (IOException ended) {
            Io.run(listener::close); // or a later call would wait for its answer
            clients.forEach(client -> Io.run(client::close));
        }
    }

    @Override
    public void close() throws IOException {
        listener.close();
    }
}
