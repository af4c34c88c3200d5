package io.cglet.agent.runtime.cri;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.cglet.agent.base.Modes;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.PodDns;
import io.cglet.agent.model.config.ImageConfig;
import io.cglet.wire.Cri;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A pod's host name, resolver and /etc/hosts, as the kubelet makes them. */
record PodNames(Pod pod, ImageConfig.Dns dns) {
    private static final Path RESOLV_CONF = Path.of("/etc/resolv.conf");

    /** Lists the real servers, where /etc/resolv.conf has only systemd's stub on the machine's own loopback. */
    private static final Path BEHIND_STUB = Path.of("/run/systemd/resolve/resolv.conf");

    private static final int MAX_LABEL = 63;
    private static final int MAX_HOST_NAME = 64;
    private static final int MAX_SERVERS = 3;

    private PodDns spec() {
        return pod.spec().dns();
    }

    private String shortName() {
        String name = spec().hostname().orElse(pod.key().name());
        return name.substring(0, Math.min(name.length(), MAX_LABEL)).replaceFirst("[-.]+$", "");
    }

    private Optional<String> fullName() {
        return spec().subdomain()
                .map(subdomain -> String.join(
                                ".", shortName(), subdomain, pod.key().namespace(), "svc", dns.clusterDomain())
                        .replaceFirst("\\.$", ""));
    }

    /** Empty for the machine's. */
    String hostName() throws IOException {
        String name = fullName().filter(any -> spec().setHostnameAsFqdn()).orElse(shortName());
        if (name.length() > MAX_HOST_NAME) {
            throw new IOException("setHostnameAsFQDN: " + name + " is longer than the 64 characters of a host name");
        }
        return pod.spec().hostNetwork() ? "" : name;
    }

    Cri.DNSConfig resolver() throws IOException {
        String policy = spec().policy();
        boolean cluster = !dns.clusterServers().isEmpty()
                && (policy.equals("ClusterFirstWithHostNet")
                        || (policy.equals("ClusterFirst") && !pod.spec().hostNetwork()));
        List<String> lines = policy.equals("None") ? List.of() : machineLines();
        Set<String> servers = new LinkedHashSet<>(cluster ? dns.clusterServers() : words(lines, "nameserver"));
        Set<String> searches = new LinkedHashSet<>();
        if (cluster && !dns.clusterDomain().isEmpty()) {
            searches.addAll(List.of(
                    pod.key().namespace() + ".svc." + dns.clusterDomain(),
                    "svc." + dns.clusterDomain(),
                    dns.clusterDomain()));
        }
        // Each such line replaces the one before; see resolv.conf(5).
        linesOf(lines, "search").reduce((earlier, later) -> later).orElse(List.of()).stream()
                .map(it -> it.replaceFirst("\\.$", ""))
                .filter(it -> !it.isEmpty())
                .forEach(searches::add);
        Map<String, String> options = new LinkedHashMap<>();
        (cluster ? List.of("ndots:5") : words(lines, "options"))
                .forEach(option -> options.put(option.split(":", 2)[0], option));

        PodDns.Config own = spec().config();
        servers.addAll(own.nameservers());
        searches.addAll(own.searches());
        own.options().forEach((name, value) -> options.put(name, value.isEmpty() ? name : name + ":" + value));
        return Cri.DNSConfig.newBuilder()
                .addAllServers(servers.stream().limit(MAX_SERVERS).toList())
                .addAllSearches(searches)
                .addAllOptions(options.values())
                .build();
    }

    private List<String> machineLines() throws IOException {
        if (dns.resolvConf().isPresent()) {
            return Files.readAllLines(dns.resolvConf().get(), ISO_8859_1);
        }
        List<String> lines = Files.exists(RESOLV_CONF) ? Files.readAllLines(RESOLV_CONF, ISO_8859_1) : List.of();
        boolean unreachable =
                !pod.spec().hostNetwork() && words(lines, "nameserver").equals(List.of("127.0.0.53"));
        return unreachable && Files.exists(BEHIND_STUB) ? Files.readAllLines(BEHIND_STUB, ISO_8859_1) : lines;
    }

    private static List<String> words(List<String> lines, String keyword) {
        return linesOf(lines, keyword).flatMap(List::stream).toList();
    }

    /** The words after the keyword, of each line that begins with it. */
    private static Stream<List<String>> linesOf(List<String> lines, String keyword) {
        return lines.stream()
                .map(line -> List.of(line.replaceFirst("[#;].*", "").strip().split("\\s+", -1)))
                .filter(words -> words.get(0).equals(keyword))
                .map(words -> words.subList(1, words.size()));
    }

    /** Written once for a sandbox, since its containers have the file mounted and may add to it. */
    Optional<Path> writeHosts(Path file, List<String> addresses) throws IOException {
        if (addresses.isEmpty() && !pod.spec().hostNetwork()) {
            return Optional.empty();
        }
        String heading = "# Made by cglet for "
                + (addresses.isEmpty() ? "the machine's network" : String.join(", ", addresses)) + ".\n";
        if (Files.exists(file) && startsWith(file, heading)) {
            return Optional.of(file);
        }
        StringBuilder text = new StringBuilder(heading);
        if (pod.spec().hostNetwork()) {
            text.append(Files.readString(Path.of("/etc/hosts"), ISO_8859_1)).append('\n');
        } else {
            text.append("127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n");
            addresses.forEach(address ->
                    text.append(address + "\t" + fullName().map(it -> it + "\t").orElse("") + shortName() + "\n"));
        }
        for (PodDns.HostAlias alias : spec().hostAliases()) {
            Stream<String> words = Stream.concat(Stream.of(alias.ip()), alias.hostnames().stream());
            text.append(words.map(word -> word.replaceAll("[^!-~]", "")).collect(Collectors.joining("\t", "", "\n")));
        }
        Modes.set(Files.writeString(file, text, ISO_8859_1), 0644);
        return Optional.of(file);
    }

    private static boolean startsWith(Path file, String heading) throws IOException {
        try (InputStream in = Files.newInputStream(file)) {
            return new String(in.readNBytes(heading.length()), ISO_8859_1).equals(heading);
        }
    }
}
