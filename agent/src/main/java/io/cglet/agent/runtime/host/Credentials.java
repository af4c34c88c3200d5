package io.cglet.agent.runtime.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.api.PodSpec;
import io.cglet.agent.model.api.SecurityContext;
import io.cglet.cgroupfs.linux.Descriptor;
import io.cglet.cgroupfs.linux.Identity;
import io.cglet.cgroupfs.linux.KernelException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Who a container's processes run as, and which privileges they give up. */
record Credentials(long uid, long gid, String home, List<String> setprivOptions) {
    private static final Path PASSWD = Path.of("/etc/passwd");

    static long uidOf(PodSpec pod, Container container, Identity agent) {
        return pod.securityContext().effectiveFor(container).runAsUser().orElse(agent.uid());
    }

    static OptionalLong askedGid(PodSpec pod, Container container) {
        return pod.securityContext().effectiveFor(container).runAsGroup();
    }

    static List<Long> extraGroups(PodSpec pod) {
        return Stream.concat(
                        pod.securityContext().supplementalGroups().stream(),
                        pod.securityContext().fsGroup().stream().boxed())
                .distinct()
                .toList();
    }

    /** For a pod that {@link HostSupport} has passed. */
    static Credentials of(PodSpec pod, Container container, Identity agent) throws IOException {
        long uid = uidOf(pod, container, agent);
        Optional<String[]> account = account(uid);
        // An image's unknown user gets group 0. On the host that would open root's group files to it.
        long usualGid = uid == agent.uid()
                ? agent.gid()
                : account.map(it -> Long.parseLong(it[3])).orElse(uid);
        long gid = askedGid(pod, container).orElse(usualGid);
        List<Long> groups = extraGroups(pod);
        List<String> options = new ArrayList<>();
        if (agent.isRoot() && (uid != agent.uid() || gid != agent.gid() || !groups.isEmpty())) {
            options.addAll(identityOptions(uid, gid, groups));
        }
        options.addAll(privilegeOptions(container.securityContext(), agent));
        return new Credentials(uid, gid, account.map(it -> it[5]).orElse("/"), List.copyOf(options));
    }

    static List<String> identityOptions(long uid, long gid, List<Long> extraGroups) {
        return List.of(
                "--reuid=" + uid,
                "--regid=" + gid,
                Stream.concat(Stream.of(gid), extraGroups.stream())
                        .distinct()
                        .map(String::valueOf)
                        .collect(Collectors.joining(",", "--groups=", "")));
    }

    /** Picks setpriv's options out of a command line. */
    static Credentials fromOptions(List<String> words, String home, Identity agent) {
        List<String> options =
                words.stream().filter(word -> word.startsWith("--")).toList();
        return new Credentials(
                number(options, "--reuid=").orElse(agent.uid()),
                number(options, "--regid=").orElse(agent.gid()),
                home,
                options);
    }

    private static OptionalLong number(List<String> options, String prefix) {
        return options.stream()
                .filter(option -> option.startsWith(prefix))
                .mapToLong(option -> Long.parseLong(option.substring(prefix.length())))
                .findFirst();
    }

    boolean changesIdentity() {
        return number(setprivOptions, "--reuid=").isPresent();
    }

    boolean hasOneGroup() {
        return setprivOptions.contains("--groups=" + gid);
    }

    private static List<String> privilegeOptions(SecurityContext context, Identity agent) {
        List<String> options = new ArrayList<>();
        List<String> dropped = context.capabilities().drop().stream()
                .map(Credentials::capability)
                .toList();
        if (!dropped.isEmpty() && agent.isRoot()) {
            // As in containerd: ALL is dropped first, then come the additions, then the named drops.
            Stream<String> kept = dropped.contains("all")
                    ? Stream.concat(
                            Stream.of("-all"),
                            context.capabilities().add().stream().map(name -> "+" + capability(name)))
                    : Stream.empty();
            Stream<String> named =
                    dropped.stream().filter(name -> !name.equals("all")).map(name -> "-" + name);
            options.add("--inh-caps=-all");
            options.add(Stream.concat(kept, named).collect(Collectors.joining(",", "--bounding-set=", "")));
        }
        // An ordinary user has no capability to drop, and cannot gain one once privileges may not rise.
        if (!context.allowPrivilegeEscalation() || (!dropped.isEmpty() && !agent.isRoot())) {
            options.add("--no-new-privs");
        }
        return options;
    }

    /** Gives the user a pipe, without which it could not open /dev/stdout. */
    void own(Descriptor.Pipe pipe, Identity agent) throws KernelException {
        if (uid != agent.uid()) {
            pipe.writeEnd().chown((int) uid, (int) gid);
        }
    }

    private static String capability(String name) {
        return name.toLowerCase(Locale.ROOT).replaceFirst("^cap_", "");
    }

    private static Optional<String[]> account(long uid) throws IOException {
        if (!Files.exists(PASSWD)) {
            return Optional.empty();
        }
        return new String(Files.readAllBytes(PASSWD), UTF_8)
                .lines()
                .map(line -> line.split(":", -1))
                .filter(fields -> fields.length == 7 && fields[2].equals(Long.toString(uid)))
                .findFirst();
    }
}
