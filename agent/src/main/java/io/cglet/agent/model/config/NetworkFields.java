package io.cglet.agent.model.config;

import io.cglet.agent.model.api.Cidr;
import io.cglet.agent.model.api.IpAddresses;
import io.cglet.agent.model.document.Field;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** Reads the fields that say where cglet listens, and whom it asks. */
final class NetworkFields {
    private static final int LAST_PORT = 65535;

    private NetworkFields() {}

    static Optional<InetSocketAddress> readOnlyPort(Field root) {
        return port(root.get("readOnlyPort"), root.get("address"));
    }

    /** Empty for the port 0, which is off. */
    static Optional<InetSocketAddress> port(Field number, Field address) {
        number.requireRange(0, LAST_PORT);
        long port = number.integer().orElse(0);
        return address(address)
                .filter(it -> port > 0 && port <= LAST_PORT)
                .map(it -> new InetSocketAddress(it, (int) port));
    }

    static Optional<InetAddress> address(Field field) {
        String text = field.hasText() ? field.text() : "127.0.0.1";
        Optional<InetAddress> address = IpAddresses.parse(text);
        if (address.isEmpty()) {
            field.error("\"" + text + "\" is not an IP address", "write for example 127.0.0.1, or 0.0.0.0 for all");
        }
        return address;
    }

    static Cidr serviceCidr(Field field) {
        Cidr range = Optional.of(field)
                .filter(Field::hasText)
                .flatMap(it -> it.parse(Cidr::parse))
                .orElse(NodeConfig.DEFAULTS.serviceCidr());
        if (range.prefixBits() < 12 || range.prefixBits() > 24 || Cidr.isLoopback(range.address(0))) {
            field.error("must be a range from /12 to /24, outside loopback", "write for example 10.86.0.0/16");
        }
        return range;
    }

    /** It goes into pods' /etc/hosts and resolv.conf as it is. */
    static String domain(Field field) {
        if (!field.text().matches("[-.\\w]{0,253}")) {
            field.error("is not a domain name", "write for example cluster.local");
        }
        return field.text();
    }

    static Observing observing(Field own, String sourceName) {
        return new Observing(
                own.get("enforceIo").isTrue(),
                own.get("enforceAnnotations").isTrue(),
                kubelet(own.get("kubelet"), sourceName),
                ConfigReader.path(own.get("hostRoot"), sourceName).orElse(Observing.DEFAULTS.hostRoot()));
    }

    private static Optional<Observing.Kubelet> kubelet(Field kubelet, String sourceName) {
        if (!kubelet.isPresent()) {
            return Optional.empty();
        }
        Optional<URI> url = url(kubelet.get("url"));
        for (String name : List.of("tokenFile", "caFile")) {
            if (kubelet.get(name).hasText()
                    && url.filter(it -> it.getScheme().equals("http")).isPresent()) {
                kubelet.get(name).error("needs an https url", "");
            }
        }
        Optional<Path> token = ConfigReader.path(kubelet.get("tokenFile"), sourceName);
        Optional<Path> ca = ConfigReader.path(kubelet.get("caFile"), sourceName);
        return url.map(it -> new Observing.Kubelet(it, token, ca));
    }

    private static Optional<URI> url(Field field) {
        try {
            URI url = new URI(field.text());
            if (field.text().matches("https?://[^/?#@]+/?") && url.getHost() != null && url.getPort() <= LAST_PORT) {
                return Optional.of(url);
            }
        } catch (URISyntaxException e) {
            // Reported below, without the text, which could hold a password.
        }
        field.error("must be a scheme, a host and a port", "write for example http://127.0.0.1:10255");
        return Optional.empty();
    }
}
