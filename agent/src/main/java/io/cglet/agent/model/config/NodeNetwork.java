package io.cglet.agent.model.config;

import io.cglet.agent.model.api.IpAddresses;
import io.cglet.agent.model.document.Field;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/**
 * The node's place on the network.
 *
 * @param addresses none for the machine's main one, and otherwise one of each family at most, the primary first
 * @param podCidr the ranges of pods' addresses, with a comma between them, for as long as no cluster names others
 */
public record NodeNetwork(List<String> addresses, Optional<String> podCidr, Optional<InetSocketAddress> healthzPort) {
    public static final NodeNetwork DEFAULTS = new NodeNetwork(List.of(), Optional.empty(), Optional.empty());

    NodeNetwork withAddresses(List<String> others) {
        return new NodeNetwork(others, podCidr, healthzPort);
    }

    NodeNetwork withHealthzPort(Optional<InetSocketAddress> other) {
        return new NodeNetwork(addresses, podCidr, other);
    }

    /** Of a dual-stack node. */
    public Optional<String> secondAddress() {
        return addresses.stream().skip(1).findFirst();
    }

    /** Those that name an address, and not just a family. */
    public List<String> statedAddresses() {
        return addresses.stream().filter(it -> !isUnspecified(it)).toList();
    }

    private static boolean isUnspecified(String address) {
        return address.equals(IpAddresses.ANY_V4) || address.equals(IpAddresses.ANY_V6);
    }

    static NodeNetwork read(Field root) {
        Field nodeIp = root.get("cglet", "nodeIP");
        List<String> addresses = onePerFamily(nodeIp, NodeNetwork::address, "an IP address, such as 192.0.2.1");
        if (addresses.size() > 1 && addresses.stream().anyMatch(NodeNetwork::isUnspecified)) {
            nodeIp.error("cannot have 0.0.0.0 or :: as one of two addresses", "name both");
        }
        List<String> ranges = onePerFamily(root.get("podCIDR"), NodeNetwork::range, "a range, such as 10.244.0.0/24");
        return new NodeNetwork(
                addresses,
                Optional.of(String.join(",", ranges)).filter(any -> !ranges.isEmpty()),
                NetworkFields.port(root.get("healthzPort"), root.get("healthzBindAddress")));
    }

    private static List<String> onePerFamily(Field field, Function<String, Optional<String>> parser, String expected) {
        List<String> values = new ArrayList<>();
        for (String part : field.hasText() ? field.text().split(",", -1) : new String[0]) {
            parser.apply(part.strip())
                    .ifPresentOrElse(values::add, () -> field.error("\"" + part + "\" is not " + expected, ""));
        }
        if (values.stream().map(IpAddresses::isV6).distinct().count() < values.size()) {
            field.error("has two of the same family", "give one, or one for IPv4 and one for IPv6");
        }
        return List.copyOf(values);
    }

    private static Optional<String> address(String text) {
        return IpAddresses.parse(text).map(IpAddresses::format);
    }

    private static Optional<String> range(String text) {
        String[] parts = text.split("/", -1);
        boolean hasPrefix = parts.length == 2
                && parts[1].matches("[0-9]{1,3}")
                && Integer.parseInt(parts[1]) <= (IpAddresses.isV6(text) ? 128 : 32);
        return hasPrefix ? address(parts[0]).map(base -> base + "/" + parts[1]) : Optional.empty();
    }
}
