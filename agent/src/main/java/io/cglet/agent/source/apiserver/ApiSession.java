package io.cglet.agent.source.apiserver;

import io.cglet.agent.base.Futures;
import io.cglet.agent.base.Threads;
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
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** The connections and the credentials of one reading of a kubeconfig. Thread-safe. */
final class ApiSession {
    /** How to send one request. */
    record Access(HttpClient http, Optional<String> authorization) {}

    /** For an exec plugin and for names, either of which can take many seconds. */
    private static final Executor BLOCKING = Threads.pool("api-access", 3);

    private final Kubeconfig config;
    private final Optional<URI> proxy;
    private final Clock clock;
    private Access access;
    private CompletableFuture<Access> pluginRun;
    private Optional<ExecPlugin.Credential> fromPlugin = Optional.empty();

    ApiSession(Kubeconfig config, Clock clock) throws IOException {
        this.config = config;
        this.proxy = Proxies.choose(config.cluster(), System.getenv());
        this.clock = clock;
        this.access = new Access(connect(config.user().key()), config.user().header());
        this.pluginRun = CompletableFuture.completedFuture(access);
    }

    /** As in client-go, a plugin yields to other credentials. All who ask while it runs share that run. */
    synchronized CompletableFuture<Access> access() {
        Kubeconfig.User user = config.user();
        user.tokenFile().ifPresent(this::readToken);
        boolean usesPlugin = user.tokenFile().isEmpty()
                && user.header().isEmpty()
                && user.key().isEmpty();
        boolean holdsCredential = fromPlugin
                .filter(it -> it.until().filter(clock.now().wall()::isAfter).isEmpty())
                .isPresent();
        if (user.exec().isEmpty() || !usesPlugin || holdsCredential) {
            return CompletableFuture.completedFuture(access);
        }
        if (pluginRun.isDone()) {
            pluginRun = Futures.submit(BLOCKING, () -> take(user.exec().get().run(config.cluster())));
        }
        return pluginRun;
    }

    private synchronized Access take(ExecPlugin.Credential next) throws IOException {
        access = new Access(
                next.key().isPresent() ? connect(next.key()) : access.http,
                next.token().map(it -> "Bearer " + it));
        fromPlugin = Optional.of(next);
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
        String host = Proxies.hostOf(server);
        return new HttpClient(
                new HttpClient.Route(
                        host,
                        Proxies.portOf(server),
                        tls,
                        cluster.serverName().orElse(host),
                        proxy.map(it -> new HttpClient.Proxy(
                                it.getScheme().equals("socks5"),
                                Proxies.hostOf(it),
                                Proxies.portOf(it),
                                Optional.ofNullable(it.getUserInfo())))),
                BLOCKING);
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
