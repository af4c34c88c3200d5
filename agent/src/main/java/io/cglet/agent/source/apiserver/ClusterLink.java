package io.cglet.agent.source.apiserver;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Futures;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.config.ClusterConfig;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.report.events.EventLog;
import io.cglet.agent.report.measure.Measure;
import io.cglet.agent.runtime.ImageService;
import io.cglet.agent.source.ClusterStorage;
import io.cglet.agent.source.JoinOptions;
import io.cglet.agent.source.PodSource;
import io.cglet.agent.source.SourceSnapshot;
import io.cglet.cgroupfs.time.Clock;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/** Makes an agent a Node. Without a kubeconfig this class is not loaded, nor any that it needs. */
public final class ClusterLink implements PodSource, Closeable {
    private static final Duration NODE_CHECK = Duration.ofSeconds(10);
    private static final Duration CERTIFICATE_CHECK = Duration.ofSeconds(10);
    private static final Duration WHILE_APPROVING = Duration.ofSeconds(2);
    /** An API server that does not answer must not hold up the machine's shutdown. */
    private static final Duration LONGEST_FLUSH = Duration.ofSeconds(10);

    private final CompletableFuture<Void> closing = new CompletableFuture<>();

    private final EventLog events;
    private final Credentials credentials;
    private final CertificateMeter clientMeter;
    private final ClusterCache cache;
    private final ClusterSource source;
    private final StatusWriter statuses;
    private final EventPoster poster;
    private final ApiStorage storage;
    private final Worker forNode;
    private final NodeWriter nodeWriter;
    private final RetryingTask nodeStatus;
    private final Optional<RetryingTask> servingCertificate;
    private final RetryingTask podCidr;
    private final RetryingTask certificate;
    private final LeaseController lease;
    private volatile Consumer<SourceSnapshot> listener = snapshot -> {};
    private volatile Runnable tlsCheck = () -> {};
    private SourceSnapshot cached;
    private String passedPodCidr = "";
    private volatile boolean joined;

    /** Reads its files, and makes no request yet. */
    public ClusterLink(
            JoinOptions membership,
            LocalNode node,
            ClusterConfig config,
            StateDir stateDir,
            Clock clock,
            EventLog events)
            throws IOException {

        this.events = events;
        String name = node.identity().name();
        Outages outages = new Outages(events);
        credentials = new Credentials(membership, name, stateDir, config.rotatesCertificate(), clock, events);
        Api api = credentials.api();
        clientMeter = new CertificateMeter(
                events.measurements(), Measure.CLIENT_CERTIFICATE_TTL, Measure.CLIENT_CERTIFICATE_ERRORS, clock);
        cache = new ClusterCache(stateDir.runtimeDir(), events::stateWarning);
        cached = cache.load();

        Worker forGrants = Worker.named("grants", closing);
        Worker forStatus = Worker.named("status", closing);
        forNode = Worker.named("node", closing);
        source = new ClusterSource(
                new Reflector.Context(api, Worker.named("cluster", closing), outages, clock),
                forGrants,
                name,
                cached,
                this::publish,
                this::touch,
                this::nodeChanged);
        statuses = new StatusWriter(api, node, source, outages, clock, forStatus);
        poster = new EventPoster(new Reflector.Context(api, forGrants, outages, clock), name, source.pods());
        storage = new ApiStorage(
                new Reflector.Context(api, forNode, outages, clock), name, source.node(), statuses::delayDeletionOf);
        nodeWriter = new NodeWriter(api, node, source.node(), clock, events, membership.release());
        nodeStatus = new RetryingTask("report the node", forNode, outages, nodeWriter::write);
        Optional<ImageService> images =
                node.runtimes().images().filter(any -> !node.runtimes().allHostPods());
        images.ifPresent(it -> it.useServiceAccounts(new ClusterAccounts(api)));
        podCidr = new RetryingTask(
                "pass the Node's podCIDR to the container runtime", forGrants, outages, () -> passPodCidr(images));
        CertificateMeter serverMeter = new CertificateMeter(
                events.measurements(), Measure.SERVER_CERTIFICATE_TTL, Measure.SERVER_CERTIFICATE_ERRORS, clock);
        servingCertificate = Optional.of(config)
                .filter(ClusterConfig::requestsServingCertificate)
                .map(any -> new ServingCertificate(
                        new SigningRequests(SigningRequests.Kind.SERVING, api, name, events),
                        source.node(),
                        stateDir,
                        clock))
                .map(serving -> new RetryingTask("get a serving certificate", forNode, outages, () -> {
                    if (serverMeter.around(serving::keepValid, serving::served)) {
                        tlsCheck.run();
                    }
                }));
        certificate = new RetryingTask("get a certificate", forNode, outages, this::keepCredentials);
        lease = new LeaseController(
                new Reflector.Context(api, Worker.named("lease", closing), outages, clock),
                name,
                config.lease(),
                source.node(),
                source::reconnect);

        if (config.clientAuthority().isEmpty()) {
            events.warning(
                    events.node(),
                    "ConfigWarning",
                    "authentication.x509.clientCAFile is not set, so the API server's certificate is not trusted, and kubectl logs and exec will be refused");
        }
    }

    public String server() {
        return credentials.api().server();
    }

    public Api api() {
        return credentials.api();
    }

    public ClusterStorage storage() {
        return storage;
    }

    /** What an earlier agent knew is handed over before this returns. */
    @Override
    public void start(Consumer<SourceSnapshot> next) {
        listener = next;
        next.accept(cached);
        certificate.repeat(CERTIFICATE_CHECK);
        checkTls();
    }

    /** Sets what is run at each check of the certificates, and when the cluster has issued a serving certificate. */
    public void onCertificateCheck(Runnable check) {
        tlsCheck = check;
    }

    private void checkTls() {
        forNode.later(CERTIFICATE_CHECK, () -> {
            checkTls();
            tlsCheck.run();
        });
    }

    private void passPodCidr(Optional<ImageService> images) throws IOException {
        String ranges = source.node().objects().values().stream()
                .flatMap(it -> it.at("/spec/podCIDRs").valueStream())
                .map(JsonNode::asText)
                .collect(Collectors.joining(","));
        if (images.isPresent() && !ranges.isEmpty() && !ranges.equals(passedPodCidr)) {
            images.get().usePodCidr(ranges);
            passedPodCidr = ranges;
        }
    }

    private void keepCredentials() throws IOException {
        if (!joined && !credentials.isBootstrapping()) {
            joined = true;
            source.start();
            lease.start();
            nodeStatus.repeat(NODE_CHECK);
            servingCertificate.ifPresent(it -> it.repeat(CERTIFICATE_CHECK));
        }
        boolean bootstrapping = !joined;
        if (clientMeter.around(credentials::keepValid, credentials::rotated)) {
            certificate.request(WHILE_APPROVING);
        } else if (bootstrapping) {
            certificate.request(Duration.ZERO);
        }
    }

    private void publish(SourceSnapshot pods) {
        listener.accept(pods);
        try {
            if (!pods.objects().equals(cached.objects()) || !pods.policies().equals(cached.policies())) {
                cache.save(pods);
                cached = pods;
            }
        } catch (IOException e) {
            events.stateWarning(
                    "cannot cache the ConfigMaps, Secrets and tokens of the cluster's pods: " + Failures.describe(e));
        }
    }

    /** For a pod that may have changed. Does not block. */
    public void touch(NamespacedName pod) {
        statuses.touch(pod);
    }

    private void nodeChanged() {
        checkNode();
        podCidr.request(Duration.ZERO);
        statuses.noteNode();
        storage.nodeChanged();
    }

    private void checkNode() {
        nodeStatus.request(Duration.ZERO);
    }

    /** Does not block. */
    public void heard(Event event) {
        if (joined) {
            poster.offer(event);
            if (event.subject().isNode()) {
                checkNode();
            }
        }
    }

    /**
     * Makes the Node NotReady, since the machine is going down. Does not block.
     *
     * @param rejectsPods whether a pod that arrives now fails, and does not wait for the next boot
     */
    public void shutDown(boolean rejectsPods) {
        nodeWriter.noteShutdown();
        if (rejectsPods) {
            statuses.rejectNewPods(new StatusReason("NodeShutdown", "the node is shutting down"));
        }
        events.normal(events.node(), "Shutdown", "The machine is shutting down, so its pods are being stopped");
        checkNode();
    }

    /** Tries once to write every status that the API server lacks, and then calls back, on any thread. */
    public void flush(Runnable then) {
        CompletableFuture<?> ofNode = Futures.submit(forNode, () -> {
            nodeWriter.write();
            return null;
        });
        var unused = CompletableFuture.allOf(ofNode, statuses.flush())
                .orTimeout(LONGEST_FLUSH.toMillis(), TimeUnit.MILLISECONDS)
                .whenComplete((done, failure) -> {
                    if (failure != null) {
                        events.warning(
                                events.node(),
                                "ApiServerAway",
                                "The API server may lack the last statuses of the node and its pods");
                    }
                    then.run();
                });
    }

    @Override
    public void close() {
        closing.complete(null);
    }
}
