package io.cglet.agent.source.apiserver;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Futures;
import java.io.IOException;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** The API server, in JSON. A failure is an {@link ApiFailure}, and nothing is tried twice. */
public interface Api {
    CompletableFuture<JsonNode> send(String method, String path, Optional<JsonNode> body, Duration timeout);

    /** Completes when the server ends the stream. Cancelling it, or completing it, ends the stream. */
    CompletableFuture<Void> watch(String path, Consumer<JsonNode> events);

    Duration TIMEOUT = Duration.ofSeconds(30);

    default JsonNode get(String path) throws IOException {
        return Futures.get(read(path));
    }

    default CompletableFuture<JsonNode> read(String path) {
        return send("GET", path, Optional.empty(), TIMEOUT);
    }

    /** A PATCH is a strategic merge. */
    default JsonNode write(String method, String path, JsonNode body) throws IOException {
        return Futures.get(send(method, path, Optional.of(body), TIMEOUT));
    }

    static ObjectNode object(String apiVersion, String kind) {
        return JsonNodeFactory.instance
                .objectNode()
                .put("apiVersion", apiVersion)
                .put("kind", kind);
    }

    /** Such as {@code /api/v1/namespaces/default/pods/web}; without a name, the collection. */
    static String path(String resource, String namespace, String name) {
        return "/api/v1/namespaces/" + escape(namespace) + "/" + resource + (name.isEmpty() ? "" : "/" + escape(name));
    }

    static String nodePath(String name) {
        return "/api/v1/nodes/" + escape(name);
    }

    static String escape(String text) {
        return URLEncoder.encode(text, UTF_8);
    }
}
