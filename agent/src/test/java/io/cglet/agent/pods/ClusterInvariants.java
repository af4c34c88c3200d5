package io.cglet.agent.pods;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.SourceKind;
import io.cglet.agent.policy.lifecycle.Termination;
import io.cglet.agent.report.events.Event;
import io.cglet.agent.source.apiserver.InMemoryApiServer;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** What a node owes the pods of its cluster, judged from the API server and from the runs that there ever were. */
final class ClusterInvariants {
    private final TestNode node;
    private final InMemoryApiServer server;

    /** The UIDs of the pods with restartPolicy Never. */
    private final Set<String> runOnce = new TreeSet<>();

    /** By UID, how many runs a pod had had when it was evicted, preempted or rejected. */
    private final Map<String, Integer> runsAtEnd = new TreeMap<>();

    /** By UID, how many events there were when a new agent first found the pod running. */
    private final Map<String, Integer> foundRunningAt = new TreeMap<>();

    ClusterInvariants(TestNode node, InMemoryApiServer server) {
        this.node = node;
        this.server = server;
    }

    void noteBound(JsonNode pod) {
        if (pod.at("/spec/restartPolicy").asText().equals("Never")) {
            runOnce.add(InMemoryApiServer.uidOf(pod));
        }
    }

    /** A new agent cannot know of an end that reached neither the checkpoint nor, if there is none, the API server. */
    void noteNewAgent() {
        checkNoneReturned();
        node.runtime
                .running()
                .forEach(run -> foundRunningAt.putIfAbsent(run.id().podUid(), node.events.size()));
        runsAtEnd
                .keySet()
                .removeIf(uid -> node.store.files.containsKey(uid)
                        ? !isTurnedOut(node.store.files.get(uid).pod())
                        : find(uid).filter(InMemoryApiServer::isFinished).isEmpty());
    }

    /** Above all, neither an outage nor a restart of the agent during one is taken for a deletion. */
    void checkSynced(NamespacedName key) {
        Optional<PodState> synced =
                node.reconciler.queries().state(key).filter(it -> it.source() == SourceKind.API_SERVER);
        synced.ifPresent(pod -> {
            if (pod.isTerminating(Termination.Cause.REMOVED)) {
                assertThat(find(pod.uid()))
                        .as("%s, which the node removes", key)
                        .isEmpty();
            } else if (pod.isTerminating(Termination.Cause.DELETED)) {
                assertThat(find(pod.uid()).filter(ClusterInvariants::isLive))
                        .as("%s, which the node stops", key)
                        .isEmpty();
            } else if (isTurnedOut(pod) && !pod.hasInstances()) {
                runsAtEnd.putIfAbsent(pod.uid(), runsOf(pod.uid()).size());
            }
        });
    }

    void checkConverged() {
        checkNoneReturned();
        for (String uid : runOnce) {
            assertThat(runsOf(uid).stream()
                            .map(run -> run.id().container())
                            .filter(name -> !name.equals(RandomPods.SIDECAR)))
                    .as("the runs of %s, whose restartPolicy is Never", uid)
                    .doesNotHaveDuplicates();
        }
        server.boundPods().forEach((name, pod) -> {
            String uid = InMemoryApiServer.uidOf(pod);
            assertThat(InMemoryApiServer.isBeingDeleted(pod))
                    .as("%s is still being deleted", name)
                    .isFalse();
            if (isLive(pod)) {
                assertThat(node.get(name).at("/metadata/uid").asText()).isEqualTo(uid);
                assertThat(pod.at("/status/phase").asText())
                        .as("the phase of %s", name)
                        .isEqualTo(node.status(name, "/phase"));
            }
            if (isLive(pod) && foundRunningAt.containsKey(uid)) {
                assertThat(node.events.stream()
                                .skip(foundRunningAt.get(uid))
                                .map(Event::message)
                                .filter(it -> it.contains(uid)))
                        .as("%s is no orphan", name)
                        .noneMatch(it -> it.endsWith("belonged to no pod"));
            }
        });
    }

    private void checkNoneReturned() {
        runsAtEnd.forEach((uid, runs) -> assertThat(runsOf(uid))
                .as("the runs of %s, which may not return", uid)
                .hasSize(runs));
    }

    private static boolean isTurnedOut(PodState pod) {
        return pod.termination()
                .filter(it -> it.isDisruption() || it.cause() == Termination.Cause.REJECTED)
                .isPresent();
    }

    private static boolean isLive(JsonNode pod) {
        return !InMemoryApiServer.isFinished(pod) && !InMemoryApiServer.isBeingDeleted(pod);
    }

    private Optional<ObjectNode> find(String uid) {
        return server.boundPods().values().stream()
                .filter(pod -> InMemoryApiServer.uidOf(pod).equals(uid))
                .findFirst();
    }

    private List<FakeRun> runsOf(String uid) {
        return node.runtime.runs.stream()
                .filter(run -> run.id().podUid().equals(uid))
                .toList();
    }
}
