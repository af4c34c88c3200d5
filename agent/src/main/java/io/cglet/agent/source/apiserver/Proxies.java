package io.cglet.agent.source.apiserver;

import io.cglet.agent.base.Refusal;
import io.cglet.agent.model.api.IpAddresses;
import java.math.BigInteger;
import java.net.InetAddress;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Chooses the proxy for the API server as Go does, from the kubeconfig or else the environment. */
final class Proxies {
    static final Set<String> SCHEMES = Set.of("http", "socks5");

    private Proxies() {}

    static Optional<URI> choose(Kubeconfig.Cluster cluster, Map<String, String> environment) throws Refusal {
        String host = hostOf(cluster.server());
        String variable = cluster.server().getScheme().toUpperCase(Locale.ROOT) + "_PROXY";
        String proxy = variable(environment, variable);
        if (cluster.proxy().isPresent()
                || proxy.isEmpty()
                || isLoopback(cluster.server())
                || Stream.of(variable(environment, "NO_PROXY").split(",", -1))
                        .anyMatch(it -> exempts(it.strip().toLowerCase(Locale.ROOT), host, portOf(cluster.server())))) {
            return cluster.proxy();
        }
        try {
            URI url = new URI(proxy.contains("://") ? proxy : "http://" + proxy);
            if (url.getHost() != null && SCHEMES.contains(url.getScheme())) {
                return Optional.of(url);
            }
        } catch (URISyntaxException reportedBelow) {
            // Its message would quote a password.
        }
        throw Refusal.ofBadInput(variable + " must be an http or socks5 URL, such as http://192.0.2.1:3128; or add "
                + host + " to NO_PROXY");
    }

    static String hostOf(URI url) {
        return url.getHost().replaceAll("^\\[|]$", "").toLowerCase(Locale.ROOT);
    }

    static boolean isLoopback(URI url) {
        return hostOf(url).equals("localhost")
                || IpAddresses.parse(hostOf(url))
                        .filter(InetAddress::isLoopbackAddress)
                        .isPresent();
    }

    static int portOf(URI url) {
        return url.getPort() >= 0
                ? url.getPort()
                : Map.of("https", 443, "socks5", 1080).getOrDefault(url.getScheme(), 80);
    }

    private static String variable(Map<String, String> environment, String name) {
        return Stream.of(name, name.toLowerCase(Locale.ROOT))
                .map(it -> environment.getOrDefault(it, ""))
                .filter(it -> !it.isEmpty())
                .findFirst()
                .orElse("");
    }

    /** A name also stands for those below it, and with a dot before it for those alone. */
    private static boolean exempts(String entry, String host, int port) {
        String[] range = entry.split("/", 2);
        if (range.length == 2) {
            return range[1].matches("[0-9]{1,3}") && isInRange(host, range[0], Integer.parseInt(range[1]));
        }
        String name = IpAddresses.parse(entry).isPresent()
                ? entry
                : entry.replaceFirst(":" + port + "$", "").replaceAll("^\\*(?=\\.)|^\\[|]$", "");
        if (IpAddresses.parse(host).isPresent()) {
            return name.equals("*") || IpAddresses.parse(host).equals(IpAddresses.parse(name));
        }
        return name.equals("*")
                || host.equals(name)
                || (!name.isEmpty() && host.endsWith(name.startsWith(".") ? name : "." + name));
    }

    private static boolean isInRange(String host, String base, int prefixBits) {
        byte[] address = IpAddresses.parse(host).map(InetAddress::getAddress).orElse(new byte[0]);
        byte[] start = IpAddresses.parse(base).map(InetAddress::getAddress).orElse(new byte[0]);
        return address.length > 0
                && address.length == start.length
                && new BigInteger(1, address).xor(new BigInteger(1, start)).bitLength()
                        <= Byte.SIZE * address.length - prefixBits;
    }
}
