package io.cglet.agent.source.apiserver;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Futures;
import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.policy.lifecycle.PodPhases;
import io.cglet.agent.policy.lifecycle.SourceKind;
import io.cglet.agent.policy.lifecycle.Termination;
import io.cglet.agent.report.status.PodView;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** Makes the API server's pods say what is so: writes statuses that differ, finishes deletions, and keeps mirrors. */
final class StatusWriter {
    /** A start changes a pod several times within this, and only the last is written. */
    private static final Duration GATHER = Duration.ofMillis(100);

    private static final Duration AFTER_REFUSAL = Duration.ofSeconds(30);
    private static final Duration AFTER_INTERNAL_ERROR = Duration.ofSeconds(5);

    /** The last write to one pod: what was wanted, and the server's version of the pod afterwards. */
    private record Written(String uid, ObjectNode wanted, ObjectNode became, long version) {}

    private final Api api;
    private final LocalNode node;
    private final ClusterSource source;
    private final Outages outages;
    private final Clock clock;
    private final Worker worker;
    private final RetryingTask task;
    private volatile Optional<StatusReason> againstNewPods = Optional.empty();
    private volatile Set<String> withVolumes = Set.of();
    private final Set<NamespacedName> dirty = ConcurrentHashMap.newKeySet();
    private final Set<NamespacedName> awaitingNode = ConcurrentHashMap.newKeySet();
    private final Map<NamespacedName, Written> written = new HashMap<>();
    private final Map<NamespacedName, Moment> refusedUntil = new HashMap<>();

    StatusWriter(Api api, LocalNode node, ClusterSource source, Outages outages, Clock clock, Worker worker) {
        this.api = api;
        this.node = node;
        this.source = source;
        this.outages = outages;
        this.clock = clock;
        this.worker = worker;
        this.task = new RetryingTask("write the status of pods", worker, outages, this::writeAll);
    }

    /** For a pod that may have changed, here or there. Does not block. */
    void touch(NamespacedName key) {
        dirty.add(key);

        task.request(GATHER);
    }

    /** For the pods that a CSI driver has volumes published for. Once a pod's object has gone, its volume may be deleted or go elsewhere. */
    void delayDeletionOf(Set<String> podUids) {
        Set<String> before = withVolumes;
        withVolumes = podUids;
        source.pods().objects().forEach((key, pod) -> {
            String uid = pod.at("/metadata/uid").asText();
            if (before.contains(uid) && !podUids.contains(uid)) {
                touch(key);
            }
        });
    }

    /** A mirror pod names the Node as its owner, and so has to wait for it. */
    void noteNode() {
        for (NamespacedName key : List.copyOf(awaitingNode)) {
            awaitingNode.remove(key);
            touch(key);
        }
    }

    /** From now on, a pod that the node does not have yet fails. */
    void rejectNewPods(StatusReason why) {
        againstNewPods = Optional.of(why);
    }

    /** Writes every status that differs, now. */
    CompletableFuture<?> flush() {
        return Futures.submit(worker, () -> {
            dirty.addAll(source.pods().objects().keySet());
            writeAll();
            return null;
        });
    }

    private void writeAll() throws IOException {
        if (!source.pods().isSynced()) {
            return;
        }
        refusedUntil.values().removeIf(until -> !clock.now().isBefore(until));
        written.keySet().retainAll(source.pods().objects().keySet());
        for (NamespacedName key : List.copyOf(dirty)) {
            dirty.remove(key);
            try {
                if (!refusedUntil.containsKey(key)) {
                    write(key);
                    outages.over(what(key));
                }
            } catch (IOException e) {
                if (!(e instanceof ApiFailure failure) || concernsEveryPod(failure)) {
                    dirty.add(key);
                    throw e;
                }
                refused(key, failure);
            }
        }
    }

    /** An internal error is also what one pod gets whose webhook is down, and that may wait for another's status. */
    private static boolean concernsEveryPod(ApiFailure failure) {
        return failure.isTransient() && failure.code() != ApiFailure.INTERNAL_ERROR;
    }

    private static String what(NamespacedName key) {
        return "report pod " + key;
    }

    /** One pod's trouble holds up no other. If the pod is gone or replaced, the watch is about to say so. */
    private void refused(NamespacedName key, ApiFailure failure) {
        boolean overtaken = failure.code() == ApiFailure.CONFLICT
                || (failure.code() == ApiFailure.NOT_FOUND
                        && source.pods().objects().containsKey(key));
        if (!overtaken) {
            outages.report(what(key), failure);
            Duration wait = Collections.max(List.of(
                    failure.isTransient() ? AFTER_INTERNAL_ERROR : AFTER_REFUSAL, ApiFailure.retryAfter(failure)));
            refusedUntil.put(key, clock.now().plus(wait));
            worker.later(wait, () -> touch(key));
        }
    }

    /** The server's copy is read first: if it is being deleted, the loop has been told before it answers. */
    private void write(NamespacedName key) throws IOException {
        ObjectNode known = source.pods().objects().get(key);
        String nodeName = node.identity().name();
        NamespacedName mirrorKey = MirrorPods.mirrorOf(key, nodeName);
        ObjectNode mirror = source.pods().objects().get(mirrorKey);
        List<PodView> here = node.pods(it -> MirrorPods.mirrorOf(it, nodeName).equals(mirrorKey));
        if (known != null && !MirrorPods.isMirror(known)) {
            writeBound(
                    known,
                    here.stream().filter(view -> view.state().key().equals(key)).findFirst());
        }
        if (mirror == null || MirrorPods.isMirror(mirror)) {
            writeMirror(
                    Optional.ofNullable(mirror),
                    here.stream()
                            .filter(view -> view.state().source() == SourceKind.LOCAL
                                    && view.state().allocation().isPresent())
                            .findFirst());
        }
        if (known != null && MirrorPods.isMirror(known) && !mirrorKey.equals(key)) {
            delete(known);
        }
    }

    private void writeBound(ObjectNode known, Optional<PodView> ofThatName) throws IOException {
        String uid = known.at("/metadata/uid").asText();
        boolean deleted = known.path("metadata").has("deletionTimestamp");
        Optional<PodView> here = ofThatName.filter(view -> view.state().uid().equals(uid));
        Optional<StatusReason> refusal = source.refusal(uid)
                .or(() -> ofThatName
                        .filter(view -> view.state().source() == SourceKind.LOCAL)
                        .map(view -> new StatusReason(
                                "NameConflict",
                                "the node has a pod of that name from "
                                        + view.state().desired().latest().origin())))
                .or(() -> againstNewPods);
        if (here.isPresent()) {
            writeStatus(known, here.get());
            source.refusal(uid)
                    .ifPresent(why -> outages.report(
                            "apply the edit of pod " + Reflector.keyOf(known), new IOException(why.message())));
        } else if ((deleted || refusal.isPresent()) && !BoundPod.isFinished(known)) {
            patch(known, PodStatuses.failed(known, refusal));
        }
        // With finalizers, a deletion only ends the grace period.
        if (deleted
                && !withVolumes.contains(uid)
                && (known.at("/metadata/deletionGracePeriodSeconds").asLong() > 0
                        || known.at("/metadata/finalizers").isEmpty())
                && here.filter(view -> !PodPhases.isFinished(view.state()) || view.endIsDelayed())
                        .isEmpty()) {
            delete(known);
        }
    }

    private void writeMirror(Optional<ObjectNode> known, Optional<PodView> here) throws IOException {
        Optional<String> nodeUid = source.node().objects().values().stream()
                .map(it -> it.at("/metadata/uid").asText())
                .findFirst();
        if (nodeUid.isEmpty()) {
            here.ifPresent(view -> awaitingNode.add(view.state().key()));
            if (!source.node().objects().isEmpty()) {
                noteNode();
            }
            return;
        }
        Optional<ObjectNode> wanted =
                here.map(view -> MirrorPods.of(view.state(), node.identity().name(), nodeUid.get()));
        if (known.isEmpty() && wanted.isPresent()) {
            api.write("POST", Api.path("pods", Reflector.keyOf(wanted.get()).namespace(), ""), wanted.get());
        } else if (known.isPresent()
                && wanted.filter(it -> MirrorPods.isCurrent(known.get(), it)).isPresent()) {
            writeStatus(known.get(), here.orElseThrow());
        } else if (known.isPresent()) {
            delete(known.get());
        }
    }

    /** A pod that stops with the machine may start again with it, and a finished pod's phase can never change. */
    private void writeStatus(ObjectNode known, PodView view) throws IOException {
        boolean contradicts = BoundPod.isFinished(known) && !PodPhases.isFinished(view.state());
        if (view.state().isTerminating(Termination.Cause.SHUTDOWN)
                || (view.state().isTerminating(Termination.Cause.NODE_SHUTDOWN)
                        && !PodPhases.isFinished(view.state()))) {
            patch(known, PodStatuses.shuttingDown(known, clock.now()));
        } else if (!contradicts) {
            patch(known, PodStatuses.wanted(view, node.identity(), known));
        }
    }

    private void patch(ObjectNode known, ObjectNode wanted) throws IOException {
        NamespacedName key = Reflector.keyOf(known);
        String uid = known.at("/metadata/uid").asText();
        ObjectNode there = PodStatuses.owned(known.path("status"));
        Optional<Written> last =
                Optional.ofNullable(written.get(key)).filter(it -> it.uid().equals(uid));
        // The watch may not have brought the last write back yet, and the server may have tidied what was written.
        boolean same = last.map(it ->
                        it.wanted().equals(wanted) && (versionOf(known) < it.version() || there.equals(it.became())))
                .orElse(there.equals(wanted));
        if (!same) {
            JsonNode answer = api.write(
                    "PATCH",
                    Api.path("pods", key.namespace(), key.name()) + "/status",
                    PodStatuses.patch(wanted, known));
            written.put(key, new Written(uid, wanted, PodStatuses.owned(answer.path("status")), versionOf(answer)));
        }
    }

    private static long versionOf(JsonNode pod) {
        return pod.at("/metadata/resourceVersion").asLong();
    }

    private void delete(ObjectNode pod) throws IOException {
        NamespacedName key = Reflector.keyOf(pod);
        ObjectNode options = Api.object("v1", "DeleteOptions").put("gracePeriodSeconds", 0);
        options.putObject("preconditions").set("uid", pod.at("/metadata/uid"));
        try {
            api.write("DELETE", Api.path("pods", key.namespace(), key.name()), options);
        } catch (ApiFailure e) {
            if (e.code() != ApiFailure.NOT_FOUND) {
                throw e;
            }
        }
    }
}
