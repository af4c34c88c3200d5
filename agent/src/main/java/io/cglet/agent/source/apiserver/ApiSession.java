package io.cglet.agent.source.apiserver;

import io.cglet.agent.base.net.HttpClient;
import io.cglet.agent.base.net.NettySettings;
import io.cglet.cgroupfs.time.Clock;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import io.netty.handler.ssl.util.InsecureTrustManagerFactory;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.Executor;

/** The connections and the credentials of one reading of a kubeconfig. Thread-safe. */
final class ApiSession {
    /** How to send one request. */
    record Access(HttpClient http, Optional<String> authorization) {}

    private final Kubeconfig config;
    private final Optional<URI> proxy;
    private final Executor threads;
    private final Clock clock;
    private Access access;
    private Optional<ExecPlugin.Credential> fromPlugin = Optional.empty();

    ApiSession(Kubeconfig config, Executor threads, Clock clock) throws IOException {
        this.config = config;
        this.proxy = Proxies.choose(config.cluster(), System.getenv());
        this.threads = threads;
        this.clock = clock;
        this.access = new Access(connect(config.user().key()), config.user().header());
    }

    /** Blocks while the token's file is read, or an exec plugin runs. As in client-go, a plugin yields to other credentials. */
    synchronized Access access() throws IOException {
        Kubeconfig.User user = config.user();
        if (user.tokenFile().isPresent()) {
            readToken(user.tokenFile().get());
        } else if (user.exec().isPresent()
                && user.header().isEmpty()
                && user.key().isEmpty()
                && fromPlugin
                        .filter(it ->
                                it.until().filter(clock.now().wall()::isAfter).isEmpty())
                        .isEmpty()) {
            ExecPlugin.Credential next = user.exec().get().run(config.cluster());
            access = new Access(
                    next.key().isPresent() ? connect(next.key()) : access.http,
                    next.token().map(it -> "Bearer " + it));
            fromPlugin = Optional.of(next);
        }
        return access;
    }

    /** Whoever wrote it may renew it. */
    private void readToken(Path file) {
        try {
            String token = Files.readString(file).strip();
            access = token.isEmpty() ? access : new Access(access.http, Optional.of("Bearer " + token));
        } catch (IOException beingReplaced) {
            // The server says when the last one is no longer good.
        }
    }

    /** The server has answered 401. */
    synchronized void noteRefusal(Access used) {
        fromPlugin = fromPlugin.filter(any -> !used.equals(access));
    }

    private HttpClient connect(Optional<Kubeconfig.ClientKey> key) throws IOException {
        Kubeconfig.Cluster cluster = config.cluster();
        URI server = cluster.server();
        Optional<SslContext> tls =
                server.getScheme().equals("https") ? Optional.of(tls(cluster, key)) : Optional.empty();
        String host = hostOf(server);
        return new HttpClient(
                new HttpClient.Route(
                        host,
                        Proxies.portOf(server),
                        tls,
                        cluster.serverName().orElse(host),
                        proxy.map(it -> new HttpClient.Proxy(
                                it.getScheme().equals("socks5"),
                                hostOf(it),
                                Proxies.portOf(it),
                                Optional.ofNullable(it.getUserInfo())))),
                threads);
    }

    private static String hostOf(URI url) {
        return url.getHost().replaceAll("^\\[|]$", "");
    }

    private static SslContext tls(Kubeconfig.Cluster cluster, Optional<Kubeconfig.ClientKey> key) throws IOException {
        NettySettings.apply();
        SslContextBuilder tls =
                SslContextBuilder.forClient().sslProvider(SslProvider.JDK).endpointIdentificationAlgorithm("HTTPS");
        key.ifPresent(it -> tls.keyManager(it.key(), it.chain()));
        if (cluster.insecure()) {
            tls.trustManager(InsecureTrustManagerFactory.INSTANCE).endpointIdentificationAlgorithm("");
        } else if (cluster.authority().isPresent()) {
            tls.trustManager(Certificates.in(cluster.authority().get()));
        }
        return tls.build();
    }
}
