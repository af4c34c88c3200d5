package io.cglet.agent.managers.probe;

import java.io.IOException;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** The TCP sockets that listen in the agent's network namespace. */
final class Listeners {
    private static final String LISTEN = "0A";

    private Listeners() {}

    /** Whether one is bound to just this address. Blocks briefly. */
    static boolean has(InetAddress address, int port) throws IOException {
        byte[] bytes = address.getAddress();
        String portSuffix = ":%04X".formatted(port);
        // An IPv6 socket shows an IPv4 address as ::ffff:a.b.c.d.
        byte[] asV6 = ByteBuffer.allocate(16)
                .putShort(10, (short) -1)
                .put(16 - bytes.length, bytes)
                .array();
        List<String> wanted = List.of(hex(bytes) + portSuffix, hex(asV6) + portSuffix);
        for (Path table : List.of(Path.of("/proc/net/tcp"), Path.of("/proc/net/tcp6"))) {
            try (Stream<String> lines = Files.exists(table) ? Files.lines(table) : Stream.empty()) {
                // Listeners come first, and connections may be many.
                if (lines.skip(1)
                        .map(line -> line.strip().split(" +", -1))
                        .takeWhile(fields -> fields[3].equals(LISTEN))
                        .anyMatch(fields -> wanted.contains(fields[1]))) {
                    return true;
                }
            }
        }
        return false;
    }

    /** The kernel prints an address as 32-bit words in the machine's byte order. */
    private static String hex(byte[] address) {
        StringBuilder text = new StringBuilder();
        ByteBuffer words = ByteBuffer.wrap(address).order(ByteOrder.nativeOrder());
        while (words.hasRemaining()) {
            text.append("%08X".formatted(words.getInt()));
        }
        return text.toString();
    }
}
