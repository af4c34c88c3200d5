package io.cglet.agent.server.control;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;

/** Reaches a Unix socket whose path may be longer than a socket address can hold. */
final class SocketPath {
    private static final int MAX_ADDRESS_BYTES = 100;

    interface Use {
        void at(UnixDomainSocketAddress address) throws IOException;
    }

    private SocketPath() {}

    static void use(Path socket, Use use) throws IOException {
        if (socket.toString().getBytes(UTF_8).length <= MAX_ADDRESS_BYTES) {
            use.at(UnixDomainSocketAddress.of(socket));
            return;
        }
        Path shortcut = Files.createTempDirectory("cglet");
        try {
            Path folder = Files.createSymbolicLink(
                    shortcut.resolve("s"), socket.resolve("..").normalize());
            use.at(UnixDomainSocketAddress.of(folder.resolve(socket.getFileName())));
        } finally {
            Files.deleteIfExists(shortcut.resolve("s"));
            Files.delete(shortcut);
        }
    }
}
