package io.cglet.agent.source.apiserver;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Futures;
import io.cglet.agent.base.Io;
import io.cglet.agent.model.api.AllocatedClaim;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.PodResourceClaim;
import io.cglet.agent.source.ResourceClaims;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** Reads ResourceClaims when a pod starts, and watches nothing. */
public final class ClusterClaims implements ResourceClaims {
    private static final String GROUP = "/apis/resource.k8s.io/v1";

    /** A claim that a pod names, or that has been {@code generated} for it. */
    private record Reference(String name, boolean generated, List<AllocatedClaim.Use> uses) {}

    private final Api api;
    private final String nodeName;

    public ClusterClaims(Api api, String nodeName) {
        this.api = api;
        this.nodeName = nodeName;
    }

    private CompletableFuture<JsonNode> read(String path) {
        return Futures.orFailed(() -> api.read(path));
    }

    /** Only the pod's status has the names of the claims that were generated for it. */
    @Override
    public CompletableFuture<List<AllocatedClaim>> of(Pod pod) {
        return read(Api.path("pods", pod.key().namespace(), pod.key().name())).thenCompose(known -> {
            List<CompletableFuture<AllocatedClaim>> claims = Io.get(() -> references(pod, known)).stream()
                    .map(it -> fetch(pod, it))
                    .toList();
            return CompletableFuture.allOf(claims.toArray(CompletableFuture<?>[]::new))
                    .thenApply(
                            all -> claims.stream().map(CompletableFuture::join).toList());
        });
    }

    private static List<Reference> references(Pod pod, JsonNode known) throws IOException {
        if (!pod.clusterUid().equals(Optional.of(known.at("/metadata/uid").asText()))) {
            throw new IOException("the cluster has another pod of this name");
        }
        Map<String, Reference> byName = new LinkedHashMap<>();
        for (PodResourceClaim claim : pod.spec().resourceClaims()) {
            Optional<JsonNode> status = known.at("/status/resourceClaimStatuses")
                    .valueStream()
                    .filter(it -> it.path("name").asText().equals(claim.name()))
                    .findFirst();
            if (claim.claimName().isEmpty() && status.isEmpty()) {
                throw new IOException(
                        "the ResourceClaim for " + claim.name() + " has not been made from its template yet");
            }
            // A status without a name says that no claim is needed.
            claim.claimName()
                    .or(() -> status.map(it -> it.path("resourceClaimName").textValue()))
                    .ifPresent(name -> byName.computeIfAbsent(
                                    name,
                                    any -> new Reference(name, claim.claimName().isEmpty(), new ArrayList<>()))
                            .uses()
                            .addAll(uses(pod, claim)));
        }
        // The scheduler makes this one for extended resources that a DeviceClass stands for.
        JsonNode extended = known.at("/status/extendedResourceClaimStatus");
        Optional.ofNullable(extended.path("resourceClaimName").textValue())
                .ifPresent(name -> byName.put(
                        name,
                        new Reference(
                                name,
                                false,
                                extended.path("requestMappings")
                                        .valueStream()
                                        .map(it -> new AllocatedClaim.Use(
                                                it.path("containerName").asText(),
                                                it.path("resourceName").asText(),
                                                it.path("requestName").asText()))
                                        .toList())));
        return List.copyOf(byName.values());
    }

    private static List<AllocatedClaim.Use> uses(Pod pod, PodResourceClaim claim) {
        return pod.spec().allContainers().stream()
                .flatMap(container -> container.claims().stream()
                        .filter(it -> it.name().equals(claim.name()))
                        .map(it -> new AllocatedClaim.Use(
                                container.name(),
                                "claim:" + it.name()
                                        + it.request()
                                                .map(request -> "/" + request)
                                                .orElse(""),
                                it.request().orElse(""))))
                .toList();
    }

    private CompletableFuture<AllocatedClaim> fetch(Pod pod, Reference reference) {
        NamespacedName key = new NamespacedName(pod.key().namespace(), reference.name());
        return read(GROUP + "/namespaces/" + Api.escape(key.namespace()) + "/resourceclaims/" + Api.escape(key.name()))
                .handle((claim, failure) -> Io.get(() -> {
                    Optional<String> fault = failure == null
                            ? fault(claim, reference, pod.clusterUid().orElseThrow())
                            : Optional.of("cannot be read: " + Failures.describeAny(failure));
                    if (fault.isPresent()) {
                        throw new IOException("ResourceClaim " + key.name() + " " + fault.get());
                    }
                    List<String> drivers = claim.at("/status/allocation/devices/results")
                            .valueStream()
                            .map(it -> it.path("driver").asText())
                            .distinct()
                            .toList();
                    return new AllocatedClaim(
                            claim.at("/metadata/uid").asText(), key, drivers, List.copyOf(reference.uses()));
                }));
    }

    private static Optional<String> fault(JsonNode claim, Reference reference, String podUid) {
        if (reference.generated()
                && claim.at("/metadata/ownerReferences")
                        .valueStream()
                        .noneMatch(it -> it.path("controller").asBoolean()
                                && it.path("uid").asText().equals(podUid))) {
            return Optional.of("was not made for this pod");
        }
        if (!claim.path("status").has("allocation")) {
            return Optional.of("is not allocated; only a scheduler does that, so the pod must not set nodeName");
        }
        return claim.at("/status/reservedFor").findValuesAsText("uid").contains(podUid)
                ? Optional.empty()
                : Optional.of("is not reserved for this pod");
    }

    private String slices(String moreFields) {
        return GROUP + "/resourceslices?fieldSelector=" + Api.escape("spec.nodeName=" + nodeName + moreFields);
    }

    @Override
    public CompletableFuture<Set<String>> publishers() {
        return orNone(read(slices("")), it -> !it.isTransient())
                .thenApply(list -> list.path("items")
                        .valueStream()
                        .map(it -> it.at("/spec/driver").asText())
                        .collect(Collectors.toSet()));
    }

    @Override
    public CompletableFuture<Void> deleteSlices(String driver) {
        return orNone(
                        Futures.orFailed(() -> api.send(
                                "DELETE",
                                slices(",spec.driver=" + driver),
                                Optional.of(Api.object("v1", "DeleteOptions")),
                                Api.TIMEOUT)),
                        it -> it.code() == ApiFailure.NOT_FOUND)
                .thenAccept(deleted -> {});
    }

    /** A cluster before 1.34 has no such objects, and may keep its nodes from asking for them. */
    private static CompletableFuture<JsonNode> orNone(
            CompletableFuture<JsonNode> answer, Predicate<ApiFailure> meansNone) {
        return answer.exceptionallyCompose(
                failure -> ApiFailure.in(failure).filter(meansNone).isPresent()
                        ? CompletableFuture.completedFuture(MissingNode.getInstance())
                        : CompletableFuture.failedFuture(failure));
    }
}
