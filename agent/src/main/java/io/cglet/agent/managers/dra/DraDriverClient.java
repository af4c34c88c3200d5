package io.cglet.agent.managers.dra;

import com.google.protobuf.MessageLite;
import io.cglet.agent.base.Failures;
import io.cglet.agent.base.net.Rpc;
import io.cglet.agent.base.plugin.Plugin;
import io.cglet.agent.base.plugin.PluginClient;
import io.cglet.agent.model.api.AllocatedClaim;
import io.cglet.agent.pods.devices.PodClaims;
import io.cglet.agent.policy.resources.DeviceHealth;
import io.cglet.agent.report.measure.Measure;
import io.cglet.agent.report.measure.Measurements;
import io.cglet.wire.DraApi;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/** The calls of one DRA driver. gRPC is not loaded before this class is. */
final class DraDriverClient implements DraDriver {
    private static final Duration TIMEOUT = Duration.ofSeconds(45);
    private static final Duration HEALTH_LASTS = Duration.ofSeconds(30);
    private static final Duration HEALTH_RETRY = Duration.ofSeconds(5);
    private static final int MOST_MESSAGE_CHARS = 256;
    private static final Rpc<DraApi.NodeWatchResourcesRequest, DraApi.NodeWatchResourcesResponse> HEALTH = Rpc.of(
            "v1alpha1.DRAResourceHealth/NodeWatchResources",
            DraApi.NodeWatchResourcesRequest.class,
            DraApi.NodeWatchResourcesResponse.class);

    private final String name;
    private final String service;
    private final PluginClient client;
    private final Measurements measurements;

    /** Counts the changes of the connection. */
    private final AtomicInteger connection = new AtomicInteger();

    /** @param service as the driver names it, such as {@code v1.DRAPlugin} */
    DraDriverClient(Plugin plugin, String service, Executor executor, Measurements measurements) {
        this.name = plugin.name();
        this.service = "k8s.io.kubelet.pkg.apis.dra." + service;
        this.client = new PluginClient(plugin.endpoint(), executor);
        this.measurements = measurements;
    }

    /** Follows the health of its devices anew on each connection. A driver need not report any. */
    void watch(Consumer<Boolean> connected, Consumer<List<DraRegistry.Report>> reports) {
        client.watchConnection(isUp -> {
            connected.accept(isUp);
            int current = connection.incrementAndGet();
            if (isUp) {
                followHealth(current, reports);
            }
        });
    }

    private void followHealth(int onConnection, Consumer<List<DraRegistry.Report>> reports) {
        if (connection.get() == onConnection) {
            var unused = client.follow(
                            HEALTH,
                            DraApi.NodeWatchResourcesRequest.getDefaultInstance(),
                            answer -> reports.accept(answer.getDevicesList().stream()
                                    .map(DraDriverClient::reportOf)
                                    .toList()))
                    .whenComplete((ended, failure) -> {
                        if (!PluginClient.codeOf(failure).equals("UNIMPLEMENTED")) {
                            CompletableFuture.delayedExecutor(
                                            HEALTH_RETRY.toMillis(), TimeUnit.MILLISECONDS, Runnable::run)
                                    .execute(() -> followHealth(onConnection, reports));
                        }
                    });
        }
    }

    private static DraRegistry.Report reportOf(DraApi.DeviceHealth device) {
        DeviceHealth status = switch (device.getHealth()) {
            case HEALTHY -> DeviceHealth.HEALTHY;
            case UNHEALTHY -> DeviceHealth.UNHEALTHY;
            default -> DeviceHealth.UNKNOWN;
        };
        long seconds = Math.min(device.getHealthCheckTimeoutSeconds(), Integer.MAX_VALUE);
        return new DraRegistry.Report(
                device.getDevice().getPoolName(),
                device.getDevice().getDeviceName(),
                new PodClaims.Health(status, cut(device.getMessage())),
                seconds > 0 ? Duration.ofSeconds(seconds) : HEALTH_LASTS);
    }

    /** An API server refuses a status with a message of more than 1024 bytes. */
    private static String cut(String text) {
        return text.codePoints()
                .limit(MOST_MESSAGE_CHARS)
                .collect(StringBuilder::new, StringBuilder::appendCodePoint, StringBuilder::append)
                .toString();
    }

    @Override
    public CompletableFuture<List<PodClaims.Device>> prepare(AllocatedClaim claim) {
        return call("NodePrepareResources", DraApi.NodePrepareResourcesResponse.class, claim)
                .thenApply(answer -> {
                    var result = Optional.ofNullable(answer.getClaimsMap().get(claim.uid()));
                    requireSuccess(claim, result.map(DraApi.NodePrepareResourceResponse::getError));
                    return result.orElseThrow().getDevicesList().stream()
                            .map(it -> new PodClaims.Device(
                                    claim.uid(),
                                    name,
                                    it.getPoolName(),
                                    it.getDeviceName(),
                                    List.copyOf(it.getRequestNamesList()),
                                    List.copyOf(it.getCdiDeviceIdsList())))
                            .toList();
                });
    }

    @Override
    public CompletableFuture<Void> unprepare(AllocatedClaim claim) {
        return call("NodeUnprepareResources", DraApi.NodeUnprepareResourcesResponse.class, claim)
                .thenAccept(answer -> requireSuccess(
                        claim,
                        Optional.ofNullable(answer.getClaimsMap().get(claim.uid()))
                                .map(DraApi.NodeUnprepareResourceResponse::getError)));
    }

    private void requireSuccess(AllocatedClaim claim, Optional<String> error) {
        if (!error.equals(Optional.of(""))) {
            throw failure(claim, cut(error.orElse("its answer leaves the claim out")));
        }
    }

    private UncheckedIOException failure(AllocatedClaim claim, String why) {
        return new UncheckedIOException(new IOException(
                "DRA driver " + name + ", for ResourceClaim " + claim.key().name() + ": " + why));
    }

    private <A extends MessageLite> CompletableFuture<A> call(String method, Class<A> answer, AllocatedClaim claim) {
        var request = DraApi.ClaimsRequest.newBuilder()
                .addClaims(DraApi.Claim.newBuilder()
                        .setNamespace(claim.key().namespace())
                        .setName(claim.key().name())
                        .setUid(claim.uid()));
        long startNanos = System.nanoTime();
        return client.call(Rpc.of(service + "/" + method, DraApi.ClaimsRequest.class, answer), request.build(), TIMEOUT)
                .handle((result, failure) -> {
                    measurements.observeSince(
                            Measure.DRA_CALL,
                            startNanos,
                            name,
                            "/" + service + "/" + method,
                            inGo(PluginClient.codeOf(failure)));
                    if (failure != null) {
                        throw failure(claim, Failures.describeAny(failure));
                    }
                    return result;
                });
    }

    /** A kubelet's label has {@code DeadlineExceeded} for {@code DEADLINE_EXCEEDED}. */
    private static String inGo(String code) {
        return code.equals("OK")
                ? code
                : Pattern.compile("([A-Z])([A-Z]*)_?")
                        .matcher(code)
                        .replaceAll(word -> word.group(1) + word.group(2).toLowerCase(Locale.ROOT));
    }

    void close() {
        connection.incrementAndGet();
        client.close();
    }
}
