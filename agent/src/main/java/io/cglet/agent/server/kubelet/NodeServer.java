package io.cglet.agent.server.kubelet;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.Threads;
import io.cglet.agent.base.net.HttpCall;
import io.cglet.agent.base.net.HttpPort;
import io.cglet.agent.base.net.Sockets;
import io.cglet.agent.base.net.StreamSlots;
import io.cglet.agent.model.api.IpAddresses;
import io.cglet.agent.model.config.ClusterConfig;
import io.cglet.agent.model.config.NodeRestrictions;
import io.cglet.agent.report.status.PodJson;
import io.cglet.agent.source.apiserver.Api;
import io.cglet.agent.source.apiserver.ApiFailure;
import io.cglet.agent.source.apiserver.Certificates;
import io.cglet.agent.source.apiserver.LocalNode;
import io.cglet.cgroupfs.time.Clock;
import io.netty.handler.ssl.SslContext;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.security.cert.X509Certificate;
import java.time.format.DateTimeParseException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/**
 * The kubelet's HTTPS port. A request has a thread while its answer is made or streamed. Each of its settings can be changed
 * while it runs, by a method that blocks, and that changes nothing if it fails.
 */
public final class NodeServer implements Closeable {
    /** Fewer than there are threads, so that metrics and health checks always have some. */
    private static final int MOST_LOG_READERS = 192;

    private static final int MOST_REQUESTS = 256;

    private final ExecutorService threads = new ThreadPoolExecutor(
            0, MOST_REQUESTS, 10, TimeUnit.SECONDS, new SynchronousQueue<>(), Threads.named("https"));
    private final HttpPort port = new HttpPort(call -> call.answerOn(threads, () -> serve(call)));
    private final PodJson.Node identity;
    private final String defaultAddress;
    private final Path selfSigned;
    private final Clock clock;
    private final NodeRestrictions restrictions;
    private final NodeRoutes routes;
    private ServerTls tls;

    public NodeServer(ClusterConfig config, LocalNode node, Api api, StateDir stateDir, Clock clock)
            throws IOException {
        this.identity = node.identity();
        this.defaultAddress = config.externalCloudProvider() ? IpAddresses.ANY_V4 : identity.address();
        this.selfSigned = stateDir.certificates().resolve("serving.pem");
        this.clock = clock;
        this.restrictions = config.restrictions();
        Sockets.group(); // before anything of Netty's reads its settings
        routes = new NodeRoutes(
                node,
                new Authorizer(api, identity.name(), clock),
                new StreamSlots(MOST_LOG_READERS),
                restrictions.debuggingHandlers());
        useWebhooks(config.webhooks());
        try {
            tls = new ServerTls(keys(config.servingCertificate()), authorities(config.clientAuthority()));
            apply(tls);
        } catch (IOException e) {
            throw Refusal.ofBadInput("cannot set up HTTPS: " + Failures.describe(e));
        }
        try {
            listen(config.address(), config.port());
        } catch (IOException e) {
            throw Refusal.of(e.getMessage() + "; change port or address in the configuration");
        }
    }

    /** Without an address, at the node's own, or at all if a cloud controller is yet to choose that. */
    public void listen(Optional<String> address, int number) throws IOException {
        port.listen(new InetSocketAddress(address.orElse(defaultAddress), number));
    }

    InetSocketAddress address() {
        return port.address().orElseThrow();
    }

    public void useWebhooks(ClusterConfig.Webhooks webhooks) {
        routes.callers().use(webhooks);
    }

    /** Reads the files again, even if their names are the same. */
    public synchronized void useCertificate(Optional<ClusterConfig.KeyPairFiles> files) throws IOException {
        change(new ServerTls(keys(files), tls.authorities()));
    }

    /** Reads the file again, even if its name is the same. */
    public synchronized void useClientAuthority(Optional<Path> file) throws IOException {
        change(new ServerTls(tls.keys(), authorities(file)));
    }

    private ServerTls.Keys keys(Optional<ClusterConfig.KeyPairFiles> files) throws IOException {
        try {
            return files.isPresent()
                    ? ServerTls.Keys.read(files.get())
                    : ServerTls.Keys.selfSigned(
                            selfSigned, identity, clock.now().wall());
        } catch (IllegalArgumentException e) {
            throw new IOException(Failures.describe(e), e);
        }
    }

    private static List<X509Certificate> authorities(Optional<Path> file) throws IOException {
        return file.isPresent() ? Certificates.in(file.get()) : List.of();
    }

    private void change(ServerTls next) throws IOException {
        if (!next.isSameAs(tls)) {
            apply(next);
            tls = next;
        }
    }

    private void apply(ServerTls next) throws IOException {
        try {
            SslContext context = next.context(restrictions);
            routes.callers().trust(next.trust());
            port.use(context);
        } catch (IllegalArgumentException e) {
            throw new IOException(Failures.describe(e), e);
        }
    }

    private void serve(HttpCall call) {
        Exchange exchange = new Exchange(call);
        try {
            routes.serve(exchange);
        } catch (Refusal | IllegalArgumentException | DateTimeParseException e) {
            exchange.answer(400, Failures.describe(e));
        } catch (ApiFailure e) {
            exchange.answer(503, "cannot authenticate or authorize the request: the call to the API server failed");
        } catch (IOException | UncheckedIOException e) {
            exchange.answer(500, Failures.describe(e));
        }
    }

    @Override
    public void close() {
        port.close();
        threads.shutdownNow();
    }
}
