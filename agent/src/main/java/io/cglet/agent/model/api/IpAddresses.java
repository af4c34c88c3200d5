package io.cglet.agent.model.api;

import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** IPv4 and IPv6 addresses as text. */
public final class IpAddresses {
    /** With these as its address, a node takes the machine's main one of that family. */
    public static final String ANY_V4 = "0.0.0.0";

    public static final String ANY_V6 = "::";

    private IpAddresses() {}

    /** For an address, or a range of them. */
    public static boolean isV6(String address) {
        return address.contains(":");
    }

    /** Asks no name server. */
    public static Optional<InetAddress> parse(String text) {
        try {
            return Cidr.isAddress(text) || text.matches("[0-9a-fA-F]*:[0-9a-fA-F:.]+")
                    ? Optional.of(InetAddress.getByName(text))
                    : Optional.empty();
        } catch (UnknownHostException malformed) {
            return Optional.empty();
        }
    }

    /** The form of RFC 5952, which Kubernetes compares as text. Java spells out every group, and adds the interface. */
    public static String format(InetAddress address) {
        String full = address.getHostAddress().replaceFirst("%.*", "");
        return Pattern.compile("(^|:)0(:0)+(:|$)")
                .matcher(full)
                .results()
                .reduce((first, later) -> zeros(later) > zeros(first) ? later : first)
                .map(run -> full.substring(0, run.start()) + "::" + full.substring(run.end()))
                .orElse(full);
    }

    private static int zeros(MatchResult run) {
        return run.group().replace(":", "").length();
    }
}
