package io.cglet.agent.app;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.DiskUse;
import io.cglet.agent.base.EventLoop;
import io.cglet.agent.base.Futures;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.managers.volume.ClaimStore;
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
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/** Answers the control socket's requests about workloads and claims. */
final class WorkloadRequests {
    static final String CLAIM_KIND = "persistentvolumeclaim";

    private final Assembly.Parts parts;
    private final EventLoop loop;
    private final WorkloadQueries queries;
    private final ClaimStore claims;

    WorkloadRequests(Assembly.Parts parts, StateDir stateDir) {
        this.parts = parts;
        this.loop = parts.loop();
        this.queries = parts.reconciler().workloads();
        this.claims = new ClaimStore(stateDir, parts.deps().events()::stateWarning);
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
            List<String> users = queries.usersOf(key);
            if (!users.isEmpty()) {
                throw Refusal.of("claim " + key + " is in use by " + String.join(", ", users)
                        + "; stop or delete their workloads first");
            }
            return claims.delete(key);
        });
        boolean wasApplied = parts.source().deleteIfApplied(CLAIM_KIND, key);
        claims.removeDeleted();
        if (!hadData && !wasApplied) {
            throw Refusal.of("claim " + key + " has no data, and is not among the applied objects");
        }
        return new LocalSource.Deleted(List.of(CLAIM_KIND + "/" + key.name() + " deleted"), Set.of());
    }

    /** Those that a manifest has, and those that have outlived theirs. */
    ArrayNode claims(NamespacedName pattern, boolean measured) throws IOException {
        Map<NamespacedName, PersistentVolumeClaim> all =
                new TreeMap<>(loop.ask(queries::storage).claims());
        Map<NamespacedName, ClaimStore.Bound> bound = new HashMap<>();
        for (ClaimStore.Bound it : claims.all()) {
            all.putIfAbsent(it.claim().key(), it.claim());
            bound.put(it.claim().key(), it);
        }
        ArrayNode items = JsonNodeFactory.instance.arrayNode();
        for (PersistentVolumeClaim claim : all.values()) {
            if (Requests.matches(pattern, claim.key())) {
                ClaimStore.Bound known = bound.get(claim.key());
                Optional<ClaimJson.Binding> binding =
                        known == null ? Optional.empty() : Optional.of(bindingOf(known, measured));
                items.addObject()
                        .set("object", ClaimJson.of(claim, binding, loop.ask(() -> queries.usersOf(claim.key()))));
            }
        }
        return items;
    }

    private ClaimJson.Binding bindingOf(ClaimStore.Bound bound, boolean measured) throws IOException {
        Path data = Path.of(claims.dataOf(bound).path());
        OptionalLong used = measured && Files.exists(data)
                ? OptionalLong.of(DiskUse.of(data.toRealPath()).bytes())
                : OptionalLong.empty();
        return new ClaimJson.Binding(
                bound.volume(), data.toString(), used, Instant.ofEpochMilli(bound.createdEpochMillis()));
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
