package io.cglet.agent.runtime.cri;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.cglet.agent.base.StateDir;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.PodDns;
import io.cglet.agent.policy.lifecycle.SourceKind;
import io.cglet.agent.runtime.NameFiles;
import io.cglet.agent.runtime.PodContext;
import io.cglet.agent.runtime.ResolvConf;
import io.cglet.wire.Cri;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A pod's host name, resolver and /etc/hosts, as the kubelet makes them. */
record PodNames(PodContext context) {
    private static final int MAX_LABEL = 63;
    private static final int MAX_HOST_NAME = 64;
    private static final String LOCAL_NAMES = """
            127.0.0.1\tlocalhost
            ::1\tlocalhost ip6-localhost ip6-loopback
            fe00::0\tip6-localnet
            fe00::0\tip6-mcastprefix
            fe00::1\tip6-allnodes
            fe00::2\tip6-allrouters
            """;

    private Pod pod() {
        return context.pod();
    }

    private String shortName() {
        PodDns dns = pod().spec().dns();
        String name =
                dns.hostnameOverride().or(dns::hostname).orElse(pod().key().name());
        return name.substring(0, Math.min(name.length(), MAX_LABEL)).replaceFirst("[-.]+$", "");
    }

    private Optional<String> fullName() {
        String domain = isLocal() ? context.dns().ownDomain() : context.dns().clusterDomain();
        return pod().spec()
                .dns()
                .subdomain()
                .filter(any -> pod().spec().dns().hostnameOverride().isEmpty())
                .map(subdomain -> String.join(
                                ".", shortName(), subdomain, pod().key().namespace(), "svc", domain)
                        .replaceFirst("\\.$", ""));
    }

    private boolean isLocal() {
        return SourceKind.of(pod()) == SourceKind.LOCAL;
    }

    /** Empty for the machine's. */
    String hostName() throws IOException {
        String name =
                fullName().filter(any -> pod().spec().dns().setHostnameAsFqdn()).orElse(shortName());
        if (name.length() > MAX_HOST_NAME) {
            throw new IOException("failed to construct FQDN from pod hostname and cluster domain, FQDN " + name
                    + " is longer than the 64 characters of a host name; shorten it, or remove setHostnameAsFQDN");
        }
        return pod().spec().hostNetwork() ? "" : name;
    }

    Cri.DNSConfig resolver() throws IOException {
        ResolvConf resolver = ResolvConf.of(context, pod().spec().hostNetwork());
        return Cri.DNSConfig.newBuilder()
                .addAllServers(resolver.servers())
                .addAllSearches(resolver.searches())
                .addAllOptions(resolver.options())
                .build();
    }

    /**
     * Writes the files that its containers mount, and returns them by their paths there. The runtime's resolv.conf cannot
     * change, so a pod that may come to need cglet's DNS server has one of cglet's.
     */
    Map<Path, Path> write(StateDir stateDir, List<String> addresses) throws IOException {
        Map<Path, Path> files = new HashMap<>();
        if (!addresses.isEmpty() || pod().spec().hostNetwork()) {
            Path hosts = CriFiles.hosts(stateDir, context.uid());
            createHosts(hosts, addresses);
            NameFiles.putServices(
                    hosts, NameFiles.services(context, pod().spec().hostNetwork()));
            files.put(NameFiles.HOSTS, hosts);
        }
        if (isLocal() && pod().spec().usesClusterNames()) {
            Path resolver = CriFiles.resolvConf(stateDir, context.uid());
            writeResolver(resolver);
            files.put(ResolvConf.PATH, resolver);
        }
        return files;
    }

    /** Only when the server changes, since a container may have edited the file. */
    private void writeResolver(Path file) throws IOException {
        String heading = "# Made by cglet for "
                + context.services()
                        .nameserver()
                        .map(it -> it + " in " + context.services().domain())
                        .orElse("the configured servers")
                + ".\n";
        if (!startsWith(file, heading)) {
            NameFiles.write(
                    file,
                    heading + ResolvConf.of(context, pod().spec().hostNetwork()).text());
        }
    }

    /** Once for a sandbox, since its containers may add to it. */
    private void createHosts(Path file, List<String> addresses) throws IOException {
        // Images and Kubernetes' own tests tell by the kubelet's line that the file is the pod's. The first release had
        // none.
        String kubelets =
                "# Kubernetes-managed hosts file" + (pod().spec().hostNetwork() ? " (host network)" : "") + ".\n";
        String heading = "# Made by cglet for "
                + (addresses.isEmpty() ? "the machine's network" : String.join(", ", addresses)) + ".\n";
        if (startsWith(file, kubelets + heading) || startsWith(file, heading)) {
            return;
        }
        StringBuilder text = new StringBuilder(kubelets + heading);
        if (pod().spec().hostNetwork()) {
            text.append(Files.readString(NameFiles.HOSTS, ISO_8859_1)).append('\n');
        } else {
            text.append(LOCAL_NAMES);
            addresses.forEach(address ->
                    text.append(address + "\t" + fullName().map(it -> it + "\t").orElse("") + shortName() + "\n"));
        }
        String aliases = NameFiles.aliases(pod());
        NameFiles.write(file, text + (aliases.isEmpty() ? "" : "\n# Entries added by HostAliases.\n" + aliases));
    }

    private static boolean startsWith(Path file, String heading) throws IOException {
        try (InputStream in = Files.newInputStream(file)) {
            return new String(in.readNBytes(heading.length()), ISO_8859_1).equals(heading);
        } catch (NoSuchFileException e) {
            return false;
        }
    }
}
