package io.cglet.agent.probe;

import io.cglet.agent.api.Action;
import io.cglet.agent.net.JdkHttp;
import io.cglet.agent.state.Failures;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.ConnectException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.security.GeneralSecurityException;
import java.util.HexFormat;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.regex.Pattern;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;

/** The kubelet's HTTP probe: passes on 200 to 399, follows redirects on the same host, and verifies no certificate. */
final class HttpProbe {
    private static final int MAX_REDIRECTS = 10;
    private static final Set<Integer> REDIRECTS = Set.of(301, 302, 303, 307, 308);

    /** Go's client would escape these; {@link URI} refuses them. */
    private static final Pattern NOT_IN_URI = Pattern.compile("[ \"<>\\\\^`{|}\\[\\]]|%(?!\\p{XDigit}{2})");

    private final HttpClient client;

    HttpProbe(Executor executor) throws IOException {
        try {
            SSLContext tls = SSLContext.getInstance("TLS");
            tls.init(null, new TrustManager[] {new AnyCertificate()}, null);
            client = JdkHttp.newBuilder()
                    .version(HttpClient.Version.HTTP_1_1)
                    .proxy(HttpClient.Builder.NO_PROXY)
                    .sslContext(tls)
                    .executor(executor)
                    .build();
        } catch (GeneralSecurityException e) {
            throw new IOException("this JVM has no TLS: " + e.getMessage(), e);
        }
    }

    void get(Action.HttpGet action, String host, int port, Attempt attempt) {
        String path = NOT_IN_URI
                .matcher(action.path())
                .replaceAll(found ->
                        "%" + HexFormat.of().toHexDigits((byte) found.group().charAt(0)));
        URI uri = URI.create(action.scheme().name().toLowerCase(Locale.ROOT) + "://"
                + (host.contains(":") ? "[" + host + "]" : host) + ":" + port
                + (path.startsWith("/") ? "" : "/") + path);
        send(action, uri, MAX_REDIRECTS, attempt);
    }

    private void send(Action.HttpGet action, URI uri, int redirectsLeft, Attempt attempt) {
        HttpRequest.Builder request = HttpRequest.newBuilder(uri);
        action.httpHeaders().forEach(header -> request.header(header.name(), header.value()));
        Map.of("User-Agent", "kube-probe/1.33", "Accept", "*/*", "Connection", "close")
                .forEach((name, value) -> {
                    if (action.httpHeaders().stream()
                            .noneMatch(header -> header.name().equalsIgnoreCase(name))) {
                        request.header(name, value);
                    }
                });
        CompletableFuture<HttpResponse<InputStream>> sent =
                client.sendAsync(request.build(), HttpResponse.BodyHandlers.ofInputStream());
        attempt.onEnd(() -> sent.cancel(true));
        attempt.follow(
                sent.handle((response, failure) -> failure == null
                        ? judge(action, response, redirectsLeft, attempt)
                        : Optional.of(Outcome.failed("Get \"" + uri + "\": " + describe(failure)))),
                verdict -> verdict.ifPresent(attempt::finish));
    }

    /** Empty if a redirect is being followed. */
    private Optional<Outcome> judge(
            Action.HttpGet action, HttpResponse<InputStream> response, int redirectsLeft, Attempt attempt) {
        try {
            response.body().close(); // unread, as it may never end
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        int status = response.statusCode();
        Optional<URI> next = response.headers()
                .firstValue("Location")
                .filter(location -> REDIRECTS.contains(status))
                .map(response.uri()::resolve)
                .filter(target ->
                        Objects.equals(target.getHost(), response.uri().getHost()));
        if (next.isEmpty()) {
            boolean passed = status >= 200 && status < 400;
            return Optional.of(
                    passed ? Outcome.PASSED : Outcome.failed("HTTP probe failed with statuscode: " + status));
        }
        if (redirectsLeft == 0) {
            return Optional.of(Outcome.failed("stopped after " + MAX_REDIRECTS + " redirects"));
        }
        send(action, next.get(), redirectsLeft - 1, attempt);
        return Optional.empty();
    }

    /** The client's ConnectException has no message. */
    private static String describe(Throwable failure) {
        return failure.getCause() instanceof ConnectException ? "cannot connect" : Failures.describe(failure);
    }
}
