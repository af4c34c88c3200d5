package io.cglet.agent.base.plugin;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.linux.KernelException;
import java.net.UnixDomainSocketAddress;
import java.nio.file.Path;
import java.util.Optional;

/** An address for a socket whose path may be too long for one: it then goes through a descriptor of the socket's folder. */
record SocketAlias(UnixDomainSocketAddress address, Optional<Descriptor> folder) implements AutoCloseable {
    private static final int MAX_ADDRESS_BYTES = 100;

    static SocketAlias of(Path socket) {
        try {
            if (socket.toString().getBytes(UTF_8).length > MAX_ADDRESS_BYTES) {
                Descriptor folder = Descriptor.pin(socket.resolve("..").normalize());
                return new SocketAlias(
                        UnixDomainSocketAddress.of(folder.asPath().resolve(socket.getFileName())), Optional.of(folder));
            }
        } catch (KernelException missing) {
            // The use of the address fails too, and names the path.
        }
        return new SocketAlias(UnixDomainSocketAddress.of(socket), Optional.empty());
    }

    @Override
    public void close() {
        folder.ifPresent(Descriptor::close);
    }
}
