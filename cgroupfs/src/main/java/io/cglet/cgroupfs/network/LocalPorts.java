package io.cglet.cgroupfs.network;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.IntPredicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The ports of this network namespace, from /proc. */
public final class LocalPorts {
    private static final String TCP_LISTEN = "0A";
    private static final String UDP_UNCONNECTED = "07";

    /** An IPv6 socket on all addresses, or on an IPv4 address, takes IPv4 too. Groups: that address, and the port. */
    private static final Pattern LOCAL =
            Pattern.compile("(?:0{24}(?=0{8})|0{16}(?:FFFF0000|0000FFFF))?(\\p{XDigit}{8}):(\\p{XDigit}{4})");

    /** A socket that takes IPv4. The protocol is TCP or UDP, and an empty address stands for all. */
    public record Listener(String protocol, Optional<String> address, int port) {}

    private LocalPorts() {}

    public static List<Listener> listening() throws IOException {
        List<Listener> all = new ArrayList<>();
        for (String name : List.of("tcp", "tcp6", "udp", "udp6")) {
            Path table = Path.of("/proc/net", name);
            if (Files.exists(table)) {
                // The kernel lists the TCP listeners before the connections, of which there may be very many.
                try (Stream<String> lines = Files.lines(table)) {
                    all.addAll(
                            name.startsWith("tcp")
                                    ? listeners("TCP", lines.skip(1).takeWhile(line -> isIn(TCP_LISTEN, line)))
                                    : listeners("UDP", lines.filter(line -> isIn(UDP_UNCONNECTED, line))));
                }
            }
        }
        return all;
    }

    private static boolean isIn(String state, String line) {
        return columns(line)[3].equals(state);
    }

    private static String[] columns(String line) {
        return line.strip().split(" +", 5);
    }

    private static List<Listener> listeners(String protocol, Stream<String> lines) {
        return lines.map(line -> LOCAL.matcher(columns(line)[1]))
                .filter(Matcher::matches)
                .map(local -> new Listener(
                        protocol,
                        address(Integer.parseUnsignedInt(local.group(1), 16)),
                        Integer.parseInt(local.group(2), 16)))
                .toList();
    }

    /** The kernel prints the address's bytes as a number of this machine's. */
    private static Optional<String> address(int number) {
        ByteBuffer bytes = ByteBuffer.allocate(Integer.BYTES)
                .order(ByteOrder.nativeOrder())
                .putInt(number);
        return Optional.of(IntStream.range(0, Integer.BYTES)
                        .mapToObj(i -> Integer.toString(Byte.toUnsignedInt(bytes.get(i))))
                        .collect(Collectors.joining(".")))
                .filter(any -> number != 0);
    }

    /** The ports that the kernel chooses among for clients. */
    public static IntPredicate ephemeral() throws IOException {
        String[] ends = Files.readAllLines(Path.of("/proc/sys/net/ipv4/ip_local_port_range"))
                .get(0)
                .split("\\s+", -1);
        return port -> port >= Integer.parseInt(ends[0]) && port <= Integer.parseInt(ends[1]);
    }
}
