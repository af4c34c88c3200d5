package io.cglet.cgroupfs.process;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;

/** The counters of one network interface. */
public record NetworkInterfaceStats(String name, Direction received, Direction transmitted) {
    private static final int FIELDS_PER_DIRECTION = 8;

    public record Direction(long bytes, long packets, long errors, long dropped) {}

    /** Those in the network namespace of a process, without loopback. None if it has ended. */
    public static List<NetworkInterfaceStats> of(int pid) {
        try {
            return parse(Files.readString(Path.of("/proc", Integer.toString(pid), "net/dev"), ISO_8859_1));
        } catch (IOException ended) {
            return List.of();
        }
    }

    /** After two lines of headings, each line has a name, a colon, and eight numbers for each direction. */
    static List<NetworkInterfaceStats> parse(String text) {
        return text.lines()
                .skip(2)
                .map(line -> line.strip().split("[: ]+", -1))
                .filter(fields -> !fields[0].equals("lo"))
                .map(fields -> new NetworkInterfaceStats(
                        fields[0], direction(fields, 1), direction(fields, 1 + FIELDS_PER_DIRECTION)))
                .toList();
    }

    private static Direction direction(String[] fields, int first) {
        long[] counts = Arrays.stream(fields, first, first + 4)
                .mapToLong(Long::parseUnsignedLong)
                .toArray();
        return new Direction(counts[0], counts[1], counts[2], counts[3]);
    }
}
