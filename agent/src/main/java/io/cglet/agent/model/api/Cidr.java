package io.cglet.agent.model.api;

import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A range of IPv4 addresses. The base has no bit outside the prefix. */
public record Cidr(long base, int prefixBits) {
    private static final int BITS = 32;
    private static final String OCTET = "(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])";
    private static final Pattern ADDRESS = Pattern.compile("(" + OCTET + "\\.){3}" + OCTET);

    public static boolean isAddress(String text) {
        return ADDRESS.matcher(text).matches();
    }

    public static boolean isLoopback(String address) {
        return address.startsWith("127.");
    }

    /** Throws {@link IllegalArgumentException} if the text is no such range. */
    public static Cidr parse(String text) {
        String[] parts = text.strip().split("/", -1);
        if (parts.length != 2 || !isAddress(parts[0]) || !parts[1].matches("3[0-2]|[12]?[0-9]")) {
            throw new IllegalArgumentException(
                    "\"" + text + "\" is not an IPv4 range; write one such as 192.168.0.0/24");
        }
        int prefixBits = Integer.parseInt(parts[1]);
        return new Cidr(numberOf(parts[0]) >> (BITS - prefixBits) << (BITS - prefixBits), prefixBits);
    }

    private static long numberOf(String address) {
        return Stream.of(address.split("\\.", -1))
                .mapToLong(Long::parseLong)
                .reduce(0, (high, octet) -> high << 8 | octet);
    }

    public long size() {
        return 1L << (BITS - prefixBits);
    }

    /** The address that is this far into the range. */
    public String address(long offset) {
        long number = base + offset;
        return (number >> 24) + "." + (number >> 16 & 255) + "." + (number >> 8 & 255) + "." + (number & 255);
    }

    public boolean contains(String address) {
        return isAddress(address) && overlaps(new Cidr(numberOf(address), BITS));
    }

    public boolean overlaps(Cidr other) {
        return base < other.base + other.size() && other.base < base + size();
    }

    @Override
    public String toString() {
        return address(0) + "/" + prefixBits;
    }
}
