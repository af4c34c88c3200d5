package io.cglet.agent.runtime;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.PodDns;
import io.cglet.agent.model.config.ImageConfig;
import java.io.IOException;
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

/** A pod's resolver, as the kubelet makes it. */
public record ResolvConf(List<String> servers, List<String> searches, List<String> options) {
    public static final Path PATH = Path.of("/etc/resolv.conf");

    /** Lists the real servers, where /etc/resolv.conf has only systemd's stub on the machine's own loopback. */
    private static final Path BEHIND_STUB = Path.of("/run/systemd/resolve/resolv.conf");

    private static final int MAX_SERVERS = 3;

    /** While cglet serves DNS for its own Services, that stands in for the cluster's. */
    public static ResolvConf of(PodContext context, boolean onMachine) throws IOException {
        ImageConfig.Dns dns = context.dns();
        Pod pod = context.pod();
        PodDns spec = pod.spec().dns();
        Optional<String> own = context.services().nameserver();
        List<String> clusterServers = own.map(List::of).orElse(dns.clusterServers());
        String domain = own.isPresent() ? context.services().domain() : dns.clusterDomain();
        boolean cluster = !clusterServers.isEmpty() && pod.spec().usesClusterNames();
        List<String> lines = spec.policy().equals("None") ? List.of() : machineLines(dns, onMachine);
        Set<String> servers = new LinkedHashSet<>(cluster ? clusterServers : words(lines, "nameserver"));
        Set<String> searches = new LinkedHashSet<>();
        if (cluster && !domain.isEmpty()) {
            searches.addAll(List.of(pod.key().namespace() + ".svc." + domain, "svc." + domain, domain));
        }
        // Each such line replaces the one before; see resolv.conf(5).
        linesOf(lines, "search").reduce((earlier, later) -> later).orElse(List.of()).stream()
                .map(it -> it.replaceFirst("\\.$", ""))
                .filter(it -> !it.isEmpty())
                .forEach(searches::add);
        Map<String, String> options = new LinkedHashMap<>();
        (cluster ? List.of("ndots:5") : words(lines, "options"))
                .forEach(option -> options.put(option.split(":", 2)[0], option));
        servers.addAll(spec.config().nameservers());
        searches.addAll(spec.config().searches());
        spec.config()
                .options()
                .forEach((name, value) -> options.put(name, value.isEmpty() ? name : name + ":" + value));
        return new ResolvConf(
                servers.stream().limit(MAX_SERVERS).toList(), List.copyOf(searches), List.copyOf(options.values()));
    }

    private static List<String> machineLines(ImageConfig.Dns dns, boolean onMachine) throws IOException {
        if (dns.resolvConf().isPresent()) {
            return Files.readAllLines(dns.resolvConf().get(), ISO_8859_1);
        }
        List<String> lines = Files.exists(PATH) ? Files.readAllLines(PATH, ISO_8859_1) : List.of();
        boolean unreachable = !onMachine && words(lines, "nameserver").equals(List.of("127.0.0.53"));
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

    /** As the file has it. */
    public String text() {
        return NameFiles.line("search", searches)
                + servers.stream()
                        .map(it -> NameFiles.line("nameserver", List.of(it)))
                        .collect(Collectors.joining())
                + NameFiles.line("options", options);
    }
}
