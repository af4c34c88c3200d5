package io.cglet.agent.source.apiserver;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.model.document.Documents;
import io.cglet.agent.model.document.Field;
import io.cglet.agent.model.document.Problem;
import java.io.IOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Reads a kubeconfig as client-go does. No error quotes a value, since many are secret. */
final class KubeconfigReader {
    private static final List<String> IMPERSONATION = List.of("as", "as-uid", "as-groups", "as-user-extra");

    private final Path file;
    private final List<Path> files = new ArrayList<>();

    private KubeconfigReader(Path file) {
        this.file = file.toAbsolutePath();
        files.add(file);
    }

    static Kubeconfig read(Path file) throws IOException {
        byte[] content;
        try {
            content = Documents.load(file);
        } catch (IOException e) {
            throw Refusal.ofBadInput(Documents.unreadable(file.toString(), e).toString());
        }
        List<Optional<Kubeconfig>> read = new ArrayList<>();
        List<Problem> errors =
                Documents.read(file.toString(), content, root -> read.add(new KubeconfigReader(file).current(root)))
                        .stream()
                        .filter(Problem::isError)
                        .toList();
        if (read.isEmpty()) {
            throw Refusal.ofBadInput(
                    errors.isEmpty()
                            ? file + ": the kubeconfig is empty"
                            : file + ":" + errors.get(0).line()
                                    + ": this is not a kubeconfig; check it with: kubectl config view --kubeconfig "
                                    + file);
        }
        if (!errors.isEmpty()) {
            throw Refusal.ofBadInput(Problem.errors(errors));
        }
        return read.get(0).orElseThrow();
    }

    private Optional<Kubeconfig> current(Field root) {
        return named(root, "context", root.get("current-context"), "set it with: kubectl config use-context")
                .flatMap(context -> {
                    // A context without a user is anonymous.
                    Optional<Field> user = context.get("user").hasText()
                            ? named(root, "user", context.get("user"), "add one with: kubectl config set-credentials")
                            : Optional.of(context.get("user"));
                    return named(root, "cluster", context.get("cluster"), "add one with: kubectl config set-cluster")
                            .flatMap(this::cluster)
                            .flatMap(cluster -> user.map(
                                    it -> new Kubeconfig(cluster, user(it, cluster.server()), List.copyOf(files))));
                });
    }

    private static Optional<Field> named(Field root, String kind, Field name, String fix) {
        Optional<Field> found = root.get(kind + "s").items().stream()
                .filter(it -> name.hasText() && it.get("name").is(name.text()))
                .map(it -> it.get(kind))
                .findFirst();
        if (found.isEmpty()) {
            name.error("names no " + kind, fix);
        }
        return found;
    }

    private Optional<Kubeconfig.Cluster> cluster(Field cluster) {
        Optional<String> authority = pem(cluster, "certificate-authority");
        authority.ifPresent(pem -> attempt(cluster, "certificate-authority", () -> Certificates.in(pem)));
        Field insecure = cluster.get("insecure-skip-tls-verify");
        if (insecure.isTrue() && authority.isPresent()) {
            insecure.error("cannot be true beside a certificate-authority", "remove one of them");
        }
        Optional<URI> proxy = Optional.of(cluster.get("proxy-url"))
                .filter(Field::hasText)
                .flatMap(it -> url(it, it.text(), Proxies.SCHEMES, "http://192.0.2.1:3128 or socks5://192.0.2.1:1080"));
        Field address = cluster.get("server");
        return url(
                        address,
                        address.text().contains("://") ? address.text() : "https://" + address.text(),
                        Set.of("https", "http"),
                        "https://192.0.2.1:6443")
                .map(server -> new Kubeconfig.Cluster(
                        server, authority, insecure.isTrue(), text(cluster.get("tls-server-name")), proxy));
    }

    private static Optional<URI> url(Field field, String text, Set<String> schemes, String example) {
        try {
            URI url = new URI(text.replaceFirst("/$", ""));
            if (url.getHost() != null && schemes.contains(String.valueOf(url.getScheme()))) {
                return Optional.of(url);
            }
        } catch (URISyntaxException reportedBelow) {
            // Its message would quote a password.
        }
        field.error("must be a URL such as " + example, "");
        return Optional.empty();
    }

    private Kubeconfig.User user(Field user, URI server) {
        if (server.getScheme().equals("http")
                && !Proxies.isLoopback(server)
                && !user.entries().isEmpty()) {
            user.error(
                    "has credentials, which cglet sends to another machine only over TLS",
                    "give the server as an https URL");
        }
        Stream.concat(Stream.of("auth-provider"), IMPERSONATION.stream())
                .map(user::get)
                .filter(it ->
                        it.hasText() || !it.items().isEmpty() || !it.entries().isEmpty())
                .forEach(it ->
                        it.error("is not supported for a node", "use a client certificate, a token or an exec plugin"));
        Optional<String> certificate = pem(user, "client-certificate");
        Optional<String> key = pem(user, "client-key");
        if (isGiven(user, "client-certificate") != isGiven(user, "client-key")) {
            user.error("needs both a client-certificate and a client-key, or neither", "");
        }
        Optional<Kubeconfig.ClientKey> pair = certificate
                .flatMap(pem -> attempt(user, "client-certificate", () -> Certificates.in(pem)))
                .flatMap(chain -> key.flatMap(pem -> attempt(
                        user, "client-key", () -> new Kubeconfig.ClientKey(chain, Certificates.privateKey(pem)))));
        Optional<Path> tokenFile = text(user.get("tokenFile")).map(file::resolveSibling);
        tokenFile.ifPresent(it -> attempt(user, "tokenFile", () -> Files.readString(it)));
        Optional<String> header = text(user.get("token"))
                .map(token -> "Bearer " + token.strip())
                .or(() -> text(user.get("username"))
                        .map(name -> "Basic "
                                + Base64.getEncoder()
                                        .encodeToString((name + ":"
                                                        + user.get("password").text())
                                                .getBytes(UTF_8))));
        return new Kubeconfig.User(
                pair,
                header,
                tokenFile,
                Optional.of(user.get("exec")).filter(Field::isPresent).map(it -> ExecPlugin.of(it, file)));
    }

    private static Optional<String> text(Field field) {
        return Optional.of(field).filter(Field::hasText).map(Field::text);
    }

    private static boolean isGiven(Field parent, String name) {
        return parent.get(name).hasText() || parent.get(name + "-data").hasText();
    }

    /** From the field that has it in base64, or else from the file that the field of this name points to. */
    private Optional<String> pem(Field parent, String name) {
        Optional<String> data = text(parent.get(name + "-data"));
        Optional<Path> path =
                text(parent.get(name)).filter(any -> data.isEmpty()).map(file::resolveSibling);
        path.ifPresent(files::add);
        return data.flatMap(it -> attempt(
                        parent, name, () -> new String(Base64.getMimeDecoder().decode(it), UTF_8)))
                .or(() -> path.flatMap(it -> attempt(parent, name, () -> Files.readString(it))));
    }

    private static <T> Optional<T> attempt(Field parent, String name, Io.Supplier<T> work) {
        try {
            return Optional.of(work.get());
        } catch (IOException | IllegalArgumentException e) {
            parent.get(parent.get(name + "-data").hasText() ? name + "-data" : name)
                    .error("cannot be used: " + Failures.describe(e), "");
            return Optional.empty();
        }
    }
}
