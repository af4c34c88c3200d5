package io.cglet.agent.app;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.EventLoop;
import io.cglet.agent.base.Futures;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.managers.volume.ClaimManager;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.PersistentVolumeClaim;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.model.manifest.Manifests;
import io.cglet.agent.pods.WorkloadQueries;
import io.cglet.agent.report.status.ClaimJson;
import io.cglet.agent.report.status.ManifestDiff;
import io.cglet.agent.report.status.ReplicaStatus;
import io.cglet.agent.report.status.WorkloadJson;
import io.cglet.agent.report.status.WorkloadView;
import io.cglet.agent.runtime.Runtimes;
import io.cglet.agent.source.SourceSnapshot;
import io.cglet.agent.source.file.LocalSource;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/** Answers the control socket's requests about workloads and claims. */
final class WorkloadRequests {
    static final String CLAIM_KIND = "persistentvolumeclaim";

    private final AgentParts parts;
    private final EventLoop loop;
    private final WorkloadQueries queries;
    private final ClaimManager claims;

    WorkloadRequests(AgentParts parts) {
        this.parts = parts;
        this.loop = parts.loop();
        this.queries = parts.reconciler().workloads();
        this.claims = parts.claims();
    }

    static Workload.Id idIn(JsonNode request, NamespacedName key) throws Refusal {
        String kind = request.path("kind").asText();
        return Stream.of(Workload.Kind.values())
                .filter(it -> it.toString().equalsIgnoreCase(kind))
                .map(it -> new Workload.Id(it, key))
                .findFirst()
                .orElseThrow(() -> Refusal.ofBadInput("a " + kind + " is no workload"));
    }

    ArrayNode list(Workload.Id pattern) throws IOException {
        ArrayNode items = JsonNodeFactory.instance.arrayNode();
        for (WorkloadView view : loop.ask(() -> queries.views(pattern.kind()::equals))) {
            if (Requests.matches(pattern.key(), view.workload().key())) {
                ObjectNode item = items.addObject().set("object", WorkloadJson.of(view));
                view.waitsFor().ifPresent(why -> item.put("waitsFor", why));
                view.pods().stream().map(pod -> pod.key().name()).sorted().forEach(item.putArray("pods")::add);
                if (!pattern.kind().isBatch()) {
                    item.putPOJO("rollout", new ReplicaStatus(view).rollout());
                }
            }
        }
        return items;
    }

    void setStopped(Workload.Id id, boolean stopped, boolean waits) throws IOException {
        Futures.get(loop.ask(() -> queries.setStopped(id, stopped)));
        if (stopped && waits) {
            awaitStopped(Set.of(id));
        }
    }

    void restart(Workload.Id id) throws IOException {
        Futures.get(loop.ask(() -> queries.restart(id)));
    }

    void awaitStopped(Set<Workload.Id> workloads) throws IOException {
        while (loop.ask(() -> workloads.stream().anyMatch(queries::isStopping))) {
            LockSupport.parkNanos(Duration.ofMillis(50).toNanos());
        }
    }

    /** For the kinds that the agent deletes by itself, or not only from its applied objects. */
    Optional<LocalSource.Deleted> delete(String kind, NamespacedName key) throws IOException {
        if (kind.equals(CLAIM_KIND)) {
            return Optional.of(deleteClaim(key));
        }
        Optional<Workload.Id> owner = switch (kind) {
            case "pod" -> loop.ask(() -> queries.deleteOwnedPod(key));
            case "job" -> loop.ask(() -> queries.deleteScheduledJob(key));
            default -> Optional.empty();
        };
        return owner.map(id -> new LocalSource.Deleted(List.of(kind + "/" + key.name() + " deleted"), Set.of(id)));
    }

    private LocalSource.Deleted deleteClaim(NamespacedName key) throws IOException {
        // In one step of the loop, so that no pod can begin to use it in between.
        boolean hadData = loop.ask(() -> {
            List<String> users = queries.claimUsers().getOrDefault(key, List.of());
            if (!users.isEmpty()) {
                throw Refusal.of("claim " + key + " is in use by " + String.join(", ", users)
                        + "; stop or delete their workloads first");
            }
            return claims.delete(key);
        });
        boolean wasApplied = parts.source().deleteIfApplied(CLAIM_KIND, key);
        claims.removeDeleted(key);
        if (!hadData && !wasApplied) {
            throw Refusal.of("claim " + key + " has no data, and is not among the applied objects");
        }
        return new LocalSource.Deleted(List.of(CLAIM_KIND + "/" + key.name() + " deleted"), Set.of());
    }

    /** Those that a manifest has, and those that have outlived theirs. */
    ArrayNode claims(NamespacedName pattern, boolean measured) throws IOException {
        Map<NamespacedName, PersistentVolumeClaim> all = new TreeMap<>();
        Stream.concat(loop.ask(queries::storage).admitted(), claims.bound().stream())
                .filter(claim -> Requests.matches(pattern, claim.key()))
                .forEach(claim -> all.putIfAbsent(claim.key(), claim));
        Map<NamespacedName, List<String>> users = loop.ask(queries::claimUsers);
        ArrayNode items = JsonNodeFactory.instance.arrayNode();
        for (PersistentVolumeClaim claim : all.values()) {
            items.addObject()
                    .set(
                            "object",
                            ClaimJson.of(
                                    claim,
                                    claims.bindingOf(claim, measured),
                                    users.getOrDefault(claim.key(), List.of())));
        }
        return items;
    }

    List<String> diff(Manifests manifests) throws IOException {
        SourceSnapshot now = loop.ask(queries::snapshot);
        Runtimes runtimes = parts.deps().runtimes();
        return ManifestDiff.of(
                manifests,
                loop.ask(() -> queries.views(any -> true)),
                now.objects(),
                now.policies(),
                (before, after) -> !runtimes.areSameFor(before, after)
                        || runtimes.of(after).sandboxChange(before, after).isPresent());
    }
}
