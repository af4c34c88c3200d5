package io.cglet.agent.source.apiserver;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.NullNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.RuntimeStatus;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.policy.eviction.NodeCondition;
import io.cglet.agent.report.events.ApiTime;
import io.cglet.agent.report.events.EventLog;
import io.cglet.cgroupfs.machine.MachineIds;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/** Registers the Node, and writes its labels and status when they change, when another has overwritten them, and every few minutes. */
final class NodeWriter {
    static final String CONTENDED = "cglet/contended";

    private static final String ATTACHED_BY_CONTROLLER = "volumes.kubernetes.io/controller-managed-attach-detach";
    private static final String NODES = "/api/v1/nodes";

    private final Api api;
    private final LocalNode node;
    private final Reflector known;
    private final Clock clock;
    private final EventLog events;
    private final NodeVersion version;
    private final MachineIds ids = MachineIds.detect();
    private Optional<ObjectNode> written = Optional.empty();
    private boolean seen;
    private volatile boolean shuttingDown;
    private long writtenVersion;
    private Moment writtenAt;

    NodeWriter(Api api, LocalNode node, Reflector known, Clock clock, EventLog events, String release) {
        this.api = api;
        this.node = node;
        this.known = known;
        this.clock = clock;
        this.events = events;
        this.version = new NodeVersion(api, release, events.measurements());
        this.writtenAt = clock.now();
    }

    /** From the next write on, the Node is not Ready. */
    void noteShutdown() {
        shuttingDown = true;
    }

    void write() throws IOException {
        if (!known.isSynced()) {
            return;
        }
        NodeConfig config = node.config();
        ObjectNode wanted = wanted(config);
        CloudProvider.leaveAddresses(config, wanted, known.objects().values());
        String path = Api.nodePath(node.identity().name());
        JsonNode there = known.objects().values().stream()
                .map(JsonNode.class::cast)
                .findFirst()
                .orElse(MissingNode.getInstance());
        if (there.isMissingNode()) {
            // As with a kubelet: made anew it would be uncordoned, and get pods just before it is switched off.
            if (seen) {
                throw new IOException("the Node object has been deleted; restart cglet to register it again");
            }
            if (!config.cluster().restrictions().registers()) {
                throw new IOException("there is no Node object, and registerNode is false; create it");
            }
            there = register(wanted, config, path);
        } else {
            seen = true;
        }

        boolean overwritten = there.at("/metadata/resourceVersion").asLong() > writtenVersion
                && (!conditionsOf(there).containsAll(conditionsOf(wanted))
                        || new SharedStatus(wanted, there).isStale());
        if (overwritten
                || !written.equals(Optional.of(wanted))
                || !clock.now().isBefore(writtenAt.plus(config.cluster().statusReport()))) {
            writtenVersion = api.write("PATCH", path + "/status", statusPatch(wanted, there))
                    .at("/metadata/resourceVersion")
                    .asLong();
            written = Optional.of(wanted);
            writtenAt = clock.now();
        }
        Optional<ObjectNode> hint = CloudProvider.annotationPatch(config, there);
        if (hint.isPresent()) {
            api.write("PATCH", path, hint.get());
        }
        // Last, since NodeRestriction refuses some labels, and the scheduler must hear of pressure all the same.
        if (!labelsHold(wanted.at("/metadata/labels"), there.at("/metadata/labels"))) {
            ObjectNode labels = JsonNodeFactory.instance.objectNode();
            labels.putObject("metadata").set("labels", wanted.at("/metadata/labels"));
            api.write("PATCH", path, labels);
        }
    }

    /** A label that is null is to be absent. */
    private static boolean labelsHold(JsonNode wanted, JsonNode there) {
        return wanted.propertyStream()
                .allMatch(label -> label.getValue().isNull()
                        ? !there.has(label.getKey())
                        : label.getValue().equals(there.path(label.getKey())));
    }

    private static List<String> conditionsOf(JsonNode node) {
        return node.at("/status/conditions")
                .valueStream()
                .map(it -> it.path("type").asText() + "=" + it.path("status").asText())
                .toList();
    }

    /** Only now may a node give itself taints. */
    private JsonNode register(ObjectNode wanted, NodeConfig config, String path) throws IOException {
        ObjectNode object = wanted.deepCopy();
        object.withObject("/metadata/labels").removeNulls();
        ObjectNode spec = object.putObject("spec");
        config.cluster().providerId().ifPresent(id -> spec.put("providerID", id));
        config.admission()
                .taints()
                .forEach(it -> spec.withArrayProperty("taints")
                        .addObject()
                        .put("key", it.key())
                        .put("value", it.value())
                        .put("effect", it.effect()));
        CloudProvider.prepareRegistration(config, object);
        try {
            JsonNode created = api.write("POST", NODES, object);
            events.normal(
                    events.node(),
                    "Registered",
                    "Registered the node " + node.identity().name());
            written = Optional.empty();
            return created;
        } catch (ApiFailure e) {
            if (e.code() != ApiFailure.CONFLICT) {
                throw e;
            }
            return api.get(path);
        }
    }

    private ObjectNode wanted(NodeConfig config) throws IOException {
        ObjectNode wanted = node.describe();
        wanted.remove("spec");
        wanted.withObjectProperty("metadata").retain("name", "labels");
        ObjectNode status = wanted.withObjectProperty("status");
        boolean contended = Arrays.stream(NodeCondition.values())
                .filter(it -> !it.isShortage())
                .anyMatch(it -> conditionsOf(wanted).contains(it + "=True"));
        wanted.withObject("/metadata/labels").put(CONTENDED, contended ? "true" : null);
        // As with a kubelet, only the pods that bring the network are to be scheduled until there is one.
        Optional.of("node is shutting down")
                .filter(any -> shuttingDown)
                .or(() -> node.runtimes().status().flatMap(RuntimeStatus::notYet))
                .filter(any -> conditionsOf(wanted).contains("Ready=True"))
                .ifPresent(why -> status.withObject("/conditions/0")
                        .put("status", "False")
                        .put("reason", "KubeletNotReady")
                        .put("message", why));
        status.withObject("/daemonEndpoints/kubeletEndpoint")
                .put("Port", config.cluster().port());
        status.withObjectProperty("nodeInfo")
                .put("machineID", ids.machineId())
                .put("systemUUID", ids.systemUuid())
                .put("bootID", ids.bootId());
        version.putInto(status);
        return wanted;
    }

    private ObjectNode statusPatch(ObjectNode wanted, JsonNode there) {
        ObjectNode patch = JsonNodeFactory.instance.objectNode();
        ObjectNode status = patch.putObject("status")
                .setAll(wanted.withObjectProperty("status").deepCopy());
        new SharedStatus(wanted, there).mergeInto(patch);
        patch.withObject("/metadata/annotations").put(ATTACHED_BY_CONTROLLER, "true");
        String now = ApiTime.format(clock.now());
        for (JsonNode condition : status.path("conditions")) {
            Optional<JsonNode> same = there.at("/status/conditions")
                    .valueStream()
                    .filter(it -> it.path("type").equals(condition.path("type"))
                            && it.path("status").equals(condition.path("status")))
                    .findFirst();
            ((ObjectNode) condition)
                    .put("lastHeartbeatTime", now)
                    .put(
                            "lastTransitionTime",
                            same.map(it -> it.path("lastTransitionTime").asText(now))
                                    .orElse(now))
                    .putIfAbsent("message", NullNode.getInstance());
        }
        List<String> own = wanted.at("/status/conditions").findValuesAsText("type");
        Arrays.stream(NodeCondition.values())
                .filter(it -> !it.isShortage() && !own.contains(it.toString()))
                .forEach(it -> status.withArrayProperty("conditions")
                        .addObject()
                        .put("type", it.toString())
                        .put("$patch", "delete"));
        return patch;
    }
}
