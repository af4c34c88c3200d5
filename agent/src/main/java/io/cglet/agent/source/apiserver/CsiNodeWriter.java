package io.cglet.agent.source.apiserver;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Json;
import io.cglet.agent.model.api.InTreeVolumes;
import io.cglet.agent.source.ClusterStorage;
import java.io.IOException;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;

/** Lists the node's CSI drivers in its CSINode, and gives the Node their ids and topology labels. */
final class CsiNodeWriter {
    static final String NODE_IDS = "csi.volume.kubernetes.io/nodeid";
    private static final String CSI_NODES = "/apis/storage.k8s.io/v1/csinodes";

    private final Api api;
    private final String name;

    /** An earlier agent's drivers stay listed, since they are about to register again. */
    private final Set<String> listed = new HashSet<>();

    CsiNodeWriter(Api api, String name) {
        this.api = api;
        this.name = name;
    }

    /** One driver that the cluster refuses holds up no other. */
    void write(Map<String, ClusterStorage.DriverInfo> drivers) throws IOException {
        listed.addAll(drivers.keySet());
        Optional<IOException> failure = Optional.empty();
        for (String driver : new TreeSet<>(listed)) {
            Optional<ClusterStorage.DriverInfo> info = Optional.ofNullable(drivers.get(driver));
            try {
                writeCsiNode(writeNode(driver, info), driver, info);
                if (info.isEmpty()) {
                    listed.remove(driver);
                }
            } catch (IOException e) {
                failure = Optional.of(new IOException(driver + ": " + Failures.describe(e), e));
            }
        }
        if (failure.isPresent()) {
            throw failure.get();
        }
    }

    /** Returns the Node's UID. As with a kubelet, labels outlast their driver. */
    private String writeNode(String driver, Optional<ClusterStorage.DriverInfo> info) throws IOException {
        String path = Api.nodePath(name);
        JsonNode metadata = api.get(path).path("metadata");
        ObjectNode patch = JsonNodeFactory.instance.objectNode();
        for (var label :
                info.map(ClusterStorage.DriverInfo::topology).orElse(Map.of()).entrySet()) {
            JsonNode there = metadata.path("labels").path(label.getKey());
            if (there.isMissingNode()) {
                patch.withObject("/metadata/labels").put(label.getKey(), label.getValue());
            } else if (!there.asText().equals(label.getValue())) {
                throw new IOException("its topology has " + label + ", but the Node's label is " + there.asText());
            }
        }
        ObjectNode before = idsIn(metadata.path("annotations").path(NODE_IDS).asText());
        ObjectNode ids = before.deepCopy().without(driver);
        info.ifPresent(it -> ids.put(driver, it.nodeId()));
        if (!ids.equals(before)) {
            patch.withObject("/metadata/annotations").put(NODE_IDS, ids.isEmpty() ? null : ids.toString());
        }
        if (!patch.isEmpty()) {
            api.write("PATCH", path, patch);
        }
        return metadata.path("uid").asText();
    }

    private static ObjectNode idsIn(String annotation) {
        try {
            if (Json.MAPPER.readTree(annotation) instanceof ObjectNode ids) {
                return ids;
            }
        } catch (IOException garbled) {
            // It is written anew.
        }
        return JsonNodeFactory.instance.objectNode();
    }

    private void writeCsiNode(String nodeUid, String driver, Optional<ClusterStorage.DriverInfo> info)
            throws IOException {
        String path = CSI_NODES + "/" + Api.escape(name);
        JsonNode object = ownCsiNode(path, nodeUid);
        Optional<JsonNode> wanted = info.map(it -> entry(driver, it));
        Predicate<JsonNode> isIts = it -> it.path("name").asText().equals(driver);
        Optional<JsonNode> there =
                object.at("/spec/drivers").valueStream().filter(isIts).findFirst();
        if (there.map(it -> it.<ObjectNode>deepCopy().removeNulls()).equals(wanted)) {
            return;
        }
        // An entry cannot be changed, only removed and added.
        if (there.isPresent()) {
            object.withObjectProperty("spec").withArrayProperty("drivers").removeIf(isIts);
            object = api.write("PUT", path, object);
        }
        if (wanted.isPresent()) {
            object.withObjectProperty("spec").withArrayProperty("drivers").add(wanted.get());
            api.write("PUT", path, object);
        }
    }

    /** That of an earlier Node of this name would soon be collected. */
    private JsonNode ownCsiNode(String path, String nodeUid) throws IOException {
        try {
            JsonNode there = api.get(path);
            if (there.at("/metadata/ownerReferences").findValuesAsText("uid").contains(nodeUid)) {
                return there;
            }
            api.write("DELETE", path, Api.object("v1", "DeleteOptions"));
        } catch (ApiFailure e) {
            if (e.code() != ApiFailure.NOT_FOUND) {
                throw e;
            }
        }
        ObjectNode fresh = Api.object("storage.k8s.io/v1", "CSINode");
        ObjectNode metadata = fresh.putObject("metadata").put("name", name);
        metadata.putObject("annotations").put("storage.alpha.kubernetes.io/migrated-plugins", InTreeVolumes.PLUGINS);
        metadata.putArray("ownerReferences")
                .add(Api.object("v1", "Node").put("name", name).put("uid", nodeUid));
        fresh.putObject("spec").putArray("drivers");
        return api.write("POST", CSI_NODES, fresh);
    }

    private static JsonNode entry(String driver, ClusterStorage.DriverInfo info) {
        ObjectNode entry =
                JsonNodeFactory.instance.objectNode().put("name", driver).put("nodeID", info.nodeId());
        new TreeSet<>(info.topology().keySet())
                .forEach(key -> entry.withArrayProperty("topologyKeys").add(key));
        if (info.mostVolumes() > 0) {
            entry.putObject("allocatable").put("count", (int) Math.min(info.mostVolumes(), Integer.MAX_VALUE));
        }
        return entry;
    }
}
