package io.cglet.agent.source.apiserver;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.NullNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.ClusterNode;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * The parts of a Node's status that others write too: extended resources and addresses. An annotation lists what cglet
 * last put there, so that it withdraws those and no others, also after a restart.
 *
 * @param wanted the Node as cglet alone would have it
 * @param there the Node as the API server has it
 */
record SharedStatus(JsonNode wanted, JsonNode there) {
    static final String OWN = ClusterNode.OWN_STATUS;

    private record Address(String type, String address) {
        static List<Address> of(JsonNode node) {
            return node.at("/status/addresses")
                    .valueStream()
                    .map(it -> new Address(
                            it.path("type").asText(), it.path("address").asText()))
                    .toList();
        }

        @Override
        public String toString() {
            return type + "=" + address;
        }
    }

    /** Whether a write is due for these parts alone. */
    boolean isStale() {
        return !addresses().equals(Address.of(there))
                || extended("capacity")
                        .anyMatch(name -> !amount("capacity", name).equals(amount("allocatable", name)))
                || extended("allocatable")
                        .anyMatch(name -> amount("capacity", name).isMissingNode());
    }

    /** For a strategic merge patch that has the wanted status. */
    void mergeInto(ObjectNode patch) {
        patch.withObject("/metadata/annotations").put(OWN, String.join(",", own()));
        ObjectNode status = patch.withObjectProperty("status");
        mergeResources(status.withObjectProperty("capacity"), status.withObjectProperty("allocatable"));
        status.remove("addresses");
        // The list can only be replaced whole, so it is left out unless it has to change.
        if (!addresses().equals(Address.of(there))) {
            ArrayNode list = status.putArray("addresses");
            addresses().forEach(it -> list.addObject().put("type", it.type()).put("address", it.address()));
            list.addObject().put("$patch", "replace");
        }
    }

    /** As with a kubelet, what others announce as capacity is allocatable too. */
    private void mergeResources(ObjectNode capacity, ObjectNode allocatable) {
        for (String name :
                names(there, "capacity").filter(name -> !capacity.has(name)).toList()) {
            if (!ClusterNode.isExtended(name) || ownBefore().contains(name)) {
                capacity.putNull(name);
            } else if (isAnotherAgents()) {
                // Its device plugins have yet to register with this agent. A kubelet that has lost them does the same.
                capacity.put(name, "0");
                allocatable.put(name, "0");
            } else {
                allocatable.set(name, amount("capacity", name));
            }
        }
        names(there, "allocatable").forEach(name -> allocatable.putIfAbsent(name, NullNode.getInstance()));
    }

    /** One of cglet's that a cloud controller has replaced with another of its type stays out, or the two would never agree. */
    private List<Address> addresses() {
        List<Address> own = Address.of(wanted);
        Predicate<Address> wasOwn = it -> ownBefore().contains(it.toString());
        Predicate<Address> withdrawn = it -> !own.contains(it)
                && (isAnotherAgents()
                        ? own.stream().anyMatch(mine -> mine.type().equals(it.type()))
                        : wasOwn.test(it));
        List<Address> kept =
                Address.of(there).stream().filter(withdrawn.negate()).toList();
        Stream<Address> added = own.stream()
                .filter(it -> !kept.contains(it))
                .filter(it -> !wasOwn.test(it)
                        || kept.stream().noneMatch(other -> other.type().equals(it.type())));
        return Stream.concat(added, kept.stream()).toList();
    }

    /** Whether the status is as a kubelet or the first release left it. */
    private boolean isAnotherAgents() {
        return !there.at("/metadata/annotations").has(OWN)
                && !there.at("/status/nodeInfo/kubeletVersion").asText().isEmpty();
    }

    private List<String> own() {
        return Stream.concat(
                        names(wanted, "capacity").filter(ClusterNode::isExtended),
                        Address.of(wanted).stream().map(Address::toString))
                .toList();
    }

    private List<String> ownBefore() {
        return List.of(there.at("/metadata/annotations").path(OWN).asText().split(",", -1));
    }

    private Stream<String> extended(String amounts) {
        // Of a device plugin's, fewer may be allocatable than there are.
        return names(there, amounts).filter(name -> ClusterNode.isExtended(name) && !isAsWanted(name));
    }

    private boolean isAsWanted(String name) {
        return Stream.of("capacity", "allocatable")
                .allMatch(it ->
                        amount(it, name).equals(wanted.path("status").path(it).path(name)));
    }

    private JsonNode amount(String amounts, String name) {
        return there.path("status").path(amounts).path(name);
    }

    private static Stream<String> names(JsonNode node, String amounts) {
        return node.path("status").path(amounts).propertyStream().map(Map.Entry::getKey);
    }
}
