package io.cglet.agent.source.apiserver;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Io;
import io.cglet.agent.model.api.CsiDriverSpec;
import io.cglet.agent.model.api.CsiVolume;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Secret;
import io.cglet.agent.policy.environment.Expansion;
import io.cglet.agent.source.ClusterStorage;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/** Serves CSI volumes from the API server. It watches nothing, and asks only when a volume is being set up or kept. */
final class ApiStorage implements ClusterStorage {
    private static final String STORAGE = "/apis/storage.k8s.io/v1/";

    private record TokenKey(String podUid, CsiDriverSpec.TokenRequest request) {}

    private record Token(JsonNode status, Moment renewAt) {}

    private final Api api;
    private final Clock clock;
    private final String nodeName;
    private final VolumesInUse inUse;
    private final Consumer<Set<String>> heldPods;
    private final RetryingTask csiNode;
    private final Map<TokenKey, Token> tokens = new ConcurrentHashMap<>();
    private volatile Map<String, DriverInfo> drivers = Map.of();

    /** @param heldPods hears the UIDs of the pods that have volumes */
    ApiStorage(Reflector.Context context, String nodeName, Reflector node, Consumer<Set<String>> heldPods) {
        this.api = context.api();
        this.clock = context.clock();
        this.nodeName = nodeName;
        this.inUse = new VolumesInUse(context, nodeName, node);
        this.heldPods = heldPods;
        CsiNodeWriter writer = new CsiNodeWriter(api, nodeName);
        this.csiNode = new RetryingTask(
                "register a CSI driver", context.worker(), context.outages(), () -> writer.write(drivers));
    }

    void nodeChanged() {
        inUse.check();
    }

    @Override
    public void reportDrivers(Map<String, DriverInfo> registered) {
        if (!drivers.isEmpty() || !registered.isEmpty()) {
            drivers = registered;
            csiNode.request(Duration.ZERO);
        }
    }

    @Override
    public void reportInUse(Set<String> attached, Set<String> podUids) {
        inUse.set(attached);
        heldPods.accept(podUids);
        tokens.keySet().removeIf(key -> !podUids.contains(key.podUid()));
    }

    @Override
    public CompletableFuture<CsiDriverSpec> driverSpec(String name) {
        return api.read(STORAGE + "csidrivers/" + Api.escape(name))
                .thenApply(CsiDriverSpec::of)
                .exceptionallyCompose(failure -> ApiFailure.in(failure)
                                .filter(it -> it.code() == ApiFailure.NOT_FOUND)
                                .isPresent()
                        ? CompletableFuture.completedFuture(CsiDriverSpec.DEFAULTS)
                        : CompletableFuture.failedFuture(failure));
    }

    /** The controller takes a volume off the Node's list before it detaches it, and does neither to one that is in use. */
    @Override
    public CompletableFuture<Map<String, String>> attachment(String driver, String handle) {
        String volume = CsiVolume.uniqueName(driver, handle);
        String name = CsiVolume.attachmentName(driver, handle, nodeName);
        return inUse.confirm().thenCompose(node -> {
            boolean isListed = VolumesInUse.namesIn(node).contains(volume)
                    && node.at("/status/volumesAttached")
                            .findValuesAsText("name")
                            .contains(volume);
            // A node is forbidden to read one that is not there.
            return api.read(STORAGE + "volumeattachments/" + name)
                    .exceptionallyCompose(failure -> isListed
                            ? CompletableFuture.failedFuture(failure)
                            : CompletableFuture.completedFuture(MissingNode.getInstance()))
                    .thenApply(attachment -> Io.get(() -> publishContext(name, attachment, isListed)));
        });
    }

    private static Map<String, String> publishContext(String name, JsonNode attachment, boolean isListed)
            throws IOException {
        if (attachment.path("metadata").has("deletionTimestamp")) {
            throw new IOException("it is being detached; see VolumeAttachment " + name);
        }
        if (!isListed || !attachment.at("/status/attached").asBoolean()) {
            String error = attachment.at("/status/attachError/message").asText();
            throw new IOException("it is not attached to the node yet; see VolumeAttachment " + name
                    + (error.isEmpty() ? "" : ": " + error));
        }
        return attachment
                .at("/status/attachmentMetadata")
                .propertyStream()
                .collect(Collectors.toMap(Map.Entry::getKey, it -> it.getValue().asText()));
    }

    @Override
    public CompletableFuture<Map<String, String>> secret(NamespacedName name) {
        return api.read(Api.path("secrets", name.namespace(), name.name()))
                .thenApply(Secret::of)
                .thenApply(secret -> Io.get(() -> {
                    if (!secret.binary().isEmpty()) {
                        throw new IOException(
                                "the Secret " + name + " has values that are not UTF-8, which CSI cannot carry: "
                                        + secret.binary().keySet());
                    }
                    return secret.data();
                }));
    }

    @Override
    public CompletableFuture<String> tokens(Pod pod, List<CsiDriverSpec.TokenRequest> requests) {
        ObjectNode all = JsonNodeFactory.instance.objectNode();
        return Io.inSequence(
                        requests,
                        request -> token(pod, request)
                                .thenAccept(it -> all.set(request.audience().orElse(""), it.status())))
                .thenApply(done -> all.toString());
    }

    private CompletableFuture<Token> token(Pod pod, CsiDriverSpec.TokenRequest request) {
        TokenKey key = new TokenKey(pod.clusterUid().orElseThrow(), request);
        Token held = tokens.get(key);
        if (held != null && clock.now().isBefore(held.renewAt())) {
            return CompletableFuture.completedFuture(held);
        }
        return TokenManager.ask(api, pod, request.audience(), request.expirationSeconds())
                .thenApply(answer -> {
                    Token token = new Token(
                            answer.path("status"),
                            clock.now().plus(TokenManager.useOf(answer, request.expirationSeconds())));
                    tokens.put(key, token);
                    return token;
                });
    }

    @Override
    public CompletableFuture<ClaimSize> sizeOf(NamespacedName claim, String volume) {
        return new ClaimResizes(api, clock).sizeOf(claim, volume);
    }

    @Override
    public CompletableFuture<Void> reportExpansion(NamespacedName claim, Expansion state, long bytes, String message) {
        return new ClaimResizes(api, clock).report(claim, state, bytes, message);
    }
}
