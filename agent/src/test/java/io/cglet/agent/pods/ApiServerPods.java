package io.cglet.agent.pods;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.policy.lifecycle.DesiredPod;
import io.cglet.agent.policy.lifecycle.SourceKind;
import io.cglet.agent.source.SourceSnapshot;
import io.cglet.agent.source.apiserver.InMemoryApiServer;
import io.cglet.agent.source.apiserver.TestClusterLink;
import io.cglet.cgroupfs.time.Moment;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;

/** Pods that an in-memory API server binds to the node. The real source reads them, and their statuses are written back. */
final class ApiServerPods implements SimulatedSource {
    private static final String HUGE = "huge";
    private static final Pod TOO_LARGE = TestNode.desire(
                    TestNode.pod(HUGE, "containers: [{name: app, command: [x], resources: {requests: {cpu: 99}}}]"))
            .pods()
            .get(TestNode.key(HUGE))
            .pod();

    private final InMemoryApiServer server = new InMemoryApiServer();
    private final TestNode node;
    private final Random random;
    private final List<String> story;
    private final ClusterInvariants invariants;
    private Optional<TestClusterLink> link = Optional.empty();

    /** What the agent keeps on tmpfs, by boot. */
    private final Map<String, SourceSnapshot> cache = new HashMap<>();

    ApiServerPods(TestNode node, Random random, List<String> story) {
        this.node = node;
        this.random = random;
        this.story = story;
        this.invariants = new ClusterInvariants(node, server);
    }

    @Override
    public SourceSnapshot start() {
        server.breakWatches();
        invariants.noteNewAgent();
        SourceSnapshot cached = cache.getOrDefault(
                node.clock.bootId(), SourceSnapshot.unread(SourceKind.API_SERVER, ConfigObjects.NONE, Policies.NONE));
        link = Optional.of(new TestClusterLink(server, node.clock, node.log, cached, this::publish, node::askLoop));
        node.reconciler.afterEachSync(key -> link.ifPresent(it -> {
            invariants.checkSynced(key);
            it.touch(key);
        }));
        return cached;
    }

    private void publish(SourceSnapshot next) {
        cache.put(node.clock.bootId(), SourceSnapshot.unread(next.kind(), next.objects(), next.policies()));
        node.publish(next);
    }

    /** A bound pod's spec cannot be edited, so another version is another pod of the same name. */
    @Override
    public void want(String name, Optional<DesiredPod> pod) {
        if (server.boundPods().containsKey(name)) {
            delete(name, pod.isPresent() ? 0 : 4 * random.nextInt(3));
        }
        pod.ifPresent(it -> bind(it.pod()));
    }

    private void bind(Pod pod) {
        ObjectNode bound = server.create(pod.document());
        story.add("  " + pod.key().name() + " is bound as " + InMemoryApiServer.uidOf(bound));
        invariants.noteBound(bound);
    }

    private void delete(String name, int graceSeconds) {
        story.add("  " + name + " is deleted with a grace period of " + graceSeconds);
        server.delete(name, graceSeconds);
    }

    @Override
    public void disturb() {
        List<String> names = List.copyOf(server.boundPods().keySet());
        Optional<String> some =
                names.isEmpty() ? Optional.empty() : Optional.of(names.get(random.nextInt(names.size())));
        switch (random.nextInt(16)) {
            case 0, 1, 2 ->
                some.filter(name -> !name.equals(HUGE)).ifPresent(name -> server.update(name, this::resize));
            case 3 -> some.ifPresent(name -> delete(name, 1 + random.nextInt(20)));
            case 4 -> {
                story.add("the watches break");
                server.breakWatches();
            }
            case 5 -> {
                story.add("the API server compacts its history");
                server.compact();
            }
            case 6, 7 -> setDown(!server.isDown());
            case 8 -> setDown(false);
            case 9 -> {
                if (!names.contains(HUGE)) {
                    bind(TOO_LARGE);
                }
            }
            default -> {}
        }
    }

    /** Keeps the QoS class, as an API server demands. */
    private void resize(ObjectNode pod) {
        JsonNode resources = pod.at("/spec/containers/0/resources");
        JsonNode request = resources.at("/requests/cpu");
        JsonNode limit = resources.at("/limits/cpu");
        if (request.isMissingNode() && limit.isMissingNode()) {
            return;
        }
        String cpu = 50 * (1 + random.nextInt(3)) + "m";
        if (!limit.isMissingNode() && (request.isMissingNode() || request.equals(limit))) {
            ((ObjectNode) resources.path("limits")).put("cpu", cpu);
        }
        if (!request.isMissingNode()) {
            ((ObjectNode) resources.path("requests")).put("cpu", cpu);
        }
        story.add(pod.at("/metadata/name").asText() + " is resized to " + resources);
    }

    private void setDown(boolean down) {
        boolean returns = server.isDown() && !down;
        story.add("the API server is down: " + down);
        server.setDown(down);
        if (returns && random.nextBoolean()) {
            link.ifPresent(TestClusterLink::reconnect);
        }
    }

    @Override
    public Optional<Moment> nextDue() {
        return link.flatMap(TestClusterLink::nextDue);
    }

    @Override
    public void runNext() {
        link.orElseThrow().runNext();
    }

    @Override
    public void heal() {
        setDown(false);
    }

    @Override
    public Map<NamespacedName, Pod> expected() {
        return server.boundPods().values().stream()
                .filter(pod -> !InMemoryApiServer.isFinished(pod))
                .map(pod -> Pod.of(pod.deepCopy().retain("metadata", "spec")))
                .collect(Collectors.toMap(Pod::key, pod -> pod));
    }

    @Override
    public Set<NamespacedName> finished() {
        return server.boundPods().entrySet().stream()
                .filter(pod -> InMemoryApiServer.isFinished(pod.getValue()))
                .map(pod -> TestNode.key(pod.getKey()))
                .collect(Collectors.toSet());
    }

    @Override
    public void finish() {
        invariants.checkConverged();
        assertThat(node.runtime.runs)
                .as("runs of a pod that does not fit")
                .noneMatch(run -> run.id().pod().equals(TOO_LARGE.key()));
        assertThat(expected()).as("pods that were not rejected").doesNotContainKey(TOO_LARGE.key());
        link = Optional.empty();
        server.breakWatches();
    }
}
