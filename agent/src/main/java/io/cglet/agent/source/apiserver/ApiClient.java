package io.cglet.agent.source.apiserver;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.Json;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.base.Threads;
import io.cglet.agent.model.document.Documents;
import io.cglet.agent.report.measure.Measure;
import io.cglet.agent.report.measure.Measurements;
import io.fabric8.kubernetes.api.model.NamedAuthInfo;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.http.HttpClient;
import io.fabric8.kubernetes.client.http.HttpRequest;
import io.fabric8.kubernetes.client.http.HttpResponse;
import io.fabric8.kubernetes.client.internal.KubeConfigUtils;
import io.fabric8.kubernetes.client.jdkhttp.JdkHttpClientFactory;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;

/**
 * The API server through fabric8's client, which knows kubeconfigs, their tokens, plugins and proxies. Its model classes
 * are left unloaded. Over HTTP/1.1 each watch has its own connection, so a dead one holds up no other request.
 */
final class ApiClient implements Api {
    private static final int MAX_EVENT_BYTES = 16 << 20;
    private static final Executor THREADS = Threads.pool("api", 3);

    private volatile HttpClient http;
    private final String server;
    private final Measurements measurements;

    ApiClient(Config config, Measurements measurements) throws IOException {
        this.measurements = measurements;
        server = config.getMasterUrl().replaceFirst("/$", "");
        http = connect(config);
    }

    static Config read(Path kubeconfig, String release) throws IOException {
        try {
            if (Files.readString(kubeconfig).isBlank()) {
                throw Refusal.ofBadInput(kubeconfig + ": the kubeconfig is empty");
            }
            Config config = Config.fromKubeconfig(kubeconfig.toAbsolutePath().toFile());
            if (config.getCurrentContext() == null) {
                throw Refusal.ofBadInput(
                        kubeconfig + ": current-context names no context; set it with: kubectl config use-context");
            }
            if (URI.create(config.getMasterUrl()).getHost() == null) {
                throw Refusal.ofBadInput(kubeconfig + ": server must be a URL such as https://192.0.2.1:6443");
            }
            followTokenFile(config, kubeconfig);
            config.setUserAgent("cglet/" + release);
            config.setRequestRetryBackoffLimit(0);
            config.setHttp2Disable(true);
            return config;
        } catch (FileSystemException e) {
            throw Refusal.ofBadInput(
                    Documents.unreadable(String.valueOf(e.getFile()), e).toString());
        } catch (RuntimeException e) {
            // The parser's message may quote a key.
            throw Refusal.ofBadInput(kubeconfig
                    + ": this is not a kubeconfig; check it with: kubectl config view --kubeconfig " + kubeconfig);
        }
    }

    /** The library passes over {@code tokenFile}. It is read for each request, since whoever wrote it may renew it. */
    private static void followTokenFile(Config config, Path kubeconfig) throws IOException {
        for (NamedAuthInfo user :
                KubeConfigUtils.parseConfig(kubeconfig.toFile()).getUsers()) {
            if (user.getName().equals(config.getCurrentContext().getContext().getUser())
                    && user.getUser().getTokenFile() != null) {
                Path file = kubeconfig.resolveSibling(user.getUser().getTokenFile());
                AtomicReference<String> last =
                        new AtomicReference<>(Files.readString(file).strip());
                config.setOauthTokenProvider(() -> {
                    try {
                        last.set(Files.readString(file).strip());
                    } catch (IOException beingReplaced) {
                        // The server says when the last one is no longer good.
                    }
                    return last.get();
                });
            }
        }
    }

    private static HttpClient connect(Config config) throws IOException {
        JdkHttpClientFactory factory = new JdkHttpClientFactory() {
            @Override
            protected java.net.http.HttpClient.Builder createNewHttpClientBuilder() {
                return java.net.http.HttpClient.newBuilder().executor(THREADS);
            }
        };
        try {
            if (config.getClientCertFile() != null && config.getClientCertFile().equals(config.getClientKeyFile())) {
                // A kubelet keeps both in one file, which the library cannot take apart.
                String both = Files.readString(Path.of(config.getClientCertFile()));
                config.setClientCertData(base64(Certificates.blocks(both, "CERTIFICATE")));
                config.setClientKeyData(base64(Certificates.blocks(both, "[A-Z ]*PRIVATE KEY")));
            }
            return factory.newBuilder(config).build();
        } catch (KubernetesClientException | IllegalArgumentException e) {
            throw Refusal.ofBadInput("cannot use the kubeconfig's certificates: " + Failures.describe(rootOf(e)));
        }
    }

    private static String base64(String text) {
        return Base64.getEncoder().encodeToString(text.getBytes(UTF_8));
    }

    /** Watches that are open keep the old credentials until they end. */
    void use(Config config) throws IOException {
        http = connect(config);
    }

    String server() {
        return server;
    }

    @Override
    public CompletableFuture<JsonNode> send(String method, String path, Optional<JsonNode> body, Duration timeout) {
        HttpRequest.Builder request = request(path).timeout(timeout.toMillis(), TimeUnit.MILLISECONDS);
        String type = method.equals("PATCH") ? "application/strategic-merge-patch+json" : "application/json";
        body.ifPresent(json -> request.method(method, type, json.toString()));
        long start = System.nanoTime();
        CompletableFuture<HttpResponse<byte[]>> sent = http.sendAsync(request.build(), byte[].class);
        // The client's own limit ends with the headers.
        return sent.copy()
                .orTimeout(timeout.toMillis(), TimeUnit.MILLISECONDS)
                .handle((response, failure) -> Io.get(() -> {
                    count(method, failure == null ? Optional.of(response) : Optional.empty());
                    measurements.observeSince(Measure.API_DURATION, start, method, host());
                    if (failure != null) {
                        sent.cancel(true);
                        throw unreachable(failure);
                    }
                    if (!response.isSuccessful()) {
                        throw refusal(response, response.body());
                    }
                    return Json.MAPPER.readTree(response.body());
                }));
    }

    private void count(String method, Optional<? extends HttpResponse<?>> response) {
        measurements.count(
                Measure.API_REQUESTS,
                response.map(it -> Integer.toString(it.code())).orElse("<error>"),
                method,
                host());
    }

    private String host() {
        return URI.create(server).getRawAuthority().replaceFirst(".*@", "");
    }

    private HttpRequest.Builder request(String path) {
        return http.newHttpRequestBuilder().uri(server + path).header("Accept", "application/json");
    }

    @Override
    public CompletableFuture<Void> watch(String path, Consumer<JsonNode> events) {
        CompletableFuture<Void> ended = new CompletableFuture<>();
        ByteArrayOutputStream line = new ByteArrayOutputStream();
        var unused = http.consumeBytes(request(path).forStreaming().build(), (buffers, body) -> {
                    buffers.forEach(buffer -> Io.run(() -> split(buffer, line, events)));
                    body.consume();
                })
                .whenComplete((response, failure) -> count("GET", Optional.ofNullable(response)))
                .thenCompose(response -> {
                    var unusedToo = ended.whenComplete(
                            (done, failure) -> response.body().cancel());
                    if (!response.isSuccessful()) {
                        return CompletableFuture.failedFuture(refusal(response, new byte[0]));
                    }
                    response.body().consume();
                    return response.body().done();
                })
                .whenComplete((done, failure) -> {
                    if (failure == null) {
                        ended.complete(null);
                    } else {
                        ended.completeExceptionally(ApiFailure.in(failure).orElseGet(() -> unreachable(failure)));
                    }
                });
        return ended;
    }

    private static void split(ByteBuffer buffer, ByteArrayOutputStream line, Consumer<JsonNode> events)
            throws IOException {
        while (buffer.hasRemaining()) {
            byte next = buffer.get();
            if (next == '\n') {
                events.accept(Json.MAPPER.readTree(line.toByteArray()));
                line.reset();
            } else if (line.size() < MAX_EVENT_BYTES) {
                line.write(next);
            } else {
                throw new IOException("an event is larger than 16 MiB");
            }
        }
    }

    private static ApiFailure refusal(HttpResponse<?> response, byte[] body) {
        String message;
        try {
            message = Json.MAPPER.readTree(body).path("message").asText();
        } catch (IOException notJson) {
            message = ""; // from a proxy
        }
        String after = response.headers("Retry-After").stream()
                .filter(it -> it.matches("[0-9]{1,3}"))
                .findFirst()
                .orElse("0");
        return new ApiFailure(
                response.code(),
                "the API server answered " + response.code() + (message.isEmpty() ? "" : ": " + message),
                Duration.ofSeconds(Long.parseLong(after)));
    }

    private ApiFailure unreachable(Throwable failure) {
        Throwable root = rootOf(failure);
        String why = root instanceof TimeoutException
                ? "no answer in time"
                : Objects.requireNonNullElse(root.getMessage(), "no connection");
        return new ApiFailure(0, "cannot reach " + server + ": " + why, Duration.ZERO);
    }

    private static Throwable rootOf(Throwable failure) {
        return failure.getCause() == null ? failure : rootOf(failure.getCause());
    }
}
