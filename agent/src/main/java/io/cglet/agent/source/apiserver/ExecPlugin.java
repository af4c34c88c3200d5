package io.cglet.agent.source.apiserver;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.Json;
import io.cglet.agent.base.Programs;
import io.cglet.agent.model.document.Field;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A kubeconfig's program that hands out credentials, as a cloud's does.
 *
 * @param wantsCluster {@code provideClusterInfo}
 */
record ExecPlugin(String apiVersion, List<String> command, Map<String, String> env, boolean wantsCluster) {
    private static final Duration TIMEOUT = Duration.ofSeconds(30);

    /** Without an end, it lasts until the server refuses it. */
    record Credential(Optional<String> token, Optional<Kubeconfig.ClientKey> key, Optional<Instant> until) {}

    static ExecPlugin of(Field exec, Path kubeconfig) {
        String program = exec.get("command").text();
        if (program.isEmpty()) {
            exec.get("command").error("is required", "name the program");
        }
        Map<String, String> env = new HashMap<>();
        exec.get("env")
                .items()
                .forEach(it -> env.put(it.get("name").text(), it.get("value").text()));
        return new ExecPlugin(
                exec.get("apiVersion").text(),
                Stream.concat(
                                Stream.of(
                                        program.contains("/")
                                                ? kubeconfig
                                                        .resolveSibling(program)
                                                        .toString()
                                                : program),
                                exec.get("args").items().stream().map(Field::text))
                        .toList(),
                env,
                exec.get("provideClusterInfo").isTrue());
    }

    /** Blocks. */
    Credential run(Kubeconfig.Cluster cluster) throws IOException {
        ObjectNode request = Api.object(apiVersion, "ExecCredential");
        ObjectNode spec = request.putObject("spec").put("interactive", false);
        if (wantsCluster) {
            ObjectNode told = spec.putObject("cluster")
                    .put("server", cluster.server().toString())
                    .put("insecure-skip-tls-verify", cluster.insecure());
            cluster.authority().ifPresent(pem -> told.put("certificate-authority-data", pem.getBytes(UTF_8)));
            cluster.serverName().ifPresent(name -> told.put("tls-server-name", name));
            cluster.proxy().ifPresent(url -> told.put("proxy-url", url.toString()));
        }
        Map<String, String> all = new HashMap<>(env);
        all.put("KUBERNETES_EXEC_INFO", request.toString());
        Programs.Result result = Programs.run(command, all, "", TIMEOUT);
        String plugin = "the kubeconfig's exec plugin " + command.get(0);
        if (result.code() != 0) {
            throw new IOException(plugin + " exited with " + result.code() + ": "
                    + result.err().lines().findFirst().orElse(""));
        }
        try {
            JsonNode status = Json.MAPPER.readTree(result.out()).path("status");
            Credential credential = new Credential(
                    text(status, "token"),
                    text(status, "clientCertificateData")
                            .map(pem -> Io.get(() -> Kubeconfig.ClientKey.of(
                                    pem, status.path("clientKeyData").asText()))),
                    text(status, "expirationTimestamp").map(Instant::parse));
            if (credential.token.isPresent() || credential.key.isPresent()) {
                return credential;
            }
        } catch (JacksonException | UncheckedIOException | DateTimeParseException reportedBelow) {
            // Its message may quote the token.
        }
        throw new IOException(plugin + " printed no ExecCredential with a token or a client certificate");
    }

    private static Optional<String> text(JsonNode status, String field) {
        return Optional.of(status.path(field).asText("")).filter(it -> !it.isEmpty());
    }
}
