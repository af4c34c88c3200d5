package io.cglet.agent.base.plugin;

import io.cglet.agent.base.net.RpcServer;
import java.io.Closeable;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.Consumer;

/** A socket in the root folder that the agent serves by gRPC. It listens at once, and loads gRPC for its first client. Thread-safe. */
public final class ServiceSocket implements Closeable {
    private final Path path;
    private final ServerSocketChannel listener;
    private final Object inode;
    private Optional<Closeable> server = Optional.empty();

    /** Replaces a socket that is there. Only the agent's user can connect. */
    public ServiceSocket(Path path) throws IOException {
        this.path = path;
        Files.deleteIfExists(path);
        listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
        try (SocketAlias alias = SocketAlias.of(path)) {
            listener.bind(alias.address()).configureBlocking(false);
            Files.setPosixFilePermissions(path, PosixFilePermissions.fromString("rw-------"));
            inode = Files.getAttribute(path, "unix:ino");
        } catch (IOException e) {
            listener.close();
            throw e;
        }
    }

    /** Whether some process listens there. */
    public static boolean isServed(Path socket) {
        try (SocketAlias alias = SocketAlias.of(socket);
                SocketChannel probe = SocketChannel.open(StandardProtocolFamily.UNIX)) {
            probe.configureBlocking(false);
            probe.connect(alias.address());
            return true;
        } catch (IOException refused) {
            return false;
        }
    }

    public ServerSocketChannel listener() {
        return listener;
    }

    /** Whether its path leads to another's socket. The inode cannot have been used again while this one listens. */
    public boolean isReplaced() {
        try {
            return !Files.getAttribute(path, "unix:ino").equals(inode);
        } catch (IOException removed) {
            return false;
        }
    }

    /** Blocks. */
    public synchronized void serve(Consumer<RpcServer> methods, Executor executor) throws IOException {
        if (listener.isOpen()) {
            RpcServer started = new RpcServer();
            methods.accept(started);
            started.start(listener, executor);
            server = Optional.of(started);
        }
    }

    /** The path stays, since a kubelet may be binding it at this very moment. */
    @Override
    public synchronized void close() throws IOException {
        if (server.isPresent()) {
            server.get().close();
        }
        listener.close();
    }
}
