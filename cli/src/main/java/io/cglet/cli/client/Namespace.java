package io.cglet.cli.client;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.server.control.ControlClient;
import io.cglet.agent.server.control.Operation;
import picocli.CommandLine.Option;

/** The {@code -n} option. */
public class Namespace {
    @Option(
            names = {"-n", "--namespace"},
            paramLabel = "NAME",
            description = "The namespace. Default: default.")
    private String namespace = "default";

    public String name() {
        return namespace;
    }

    /** A request about one object, whose name may have a kind or a namespace in front: pod/web, team/web. */
    ObjectNode request(Operation operation, String object) {
        int slash = object.indexOf('/');
        String prefix = slash < 0 ? "" : object.substring(0, slash);
        boolean ownNamespace = !prefix.isEmpty() && Kind.named(prefix).isEmpty();
        return ControlClient.request(operation)
                .put("namespace", ownNamespace ? prefix : name())
                .put("name", object.substring(slash + 1));
    }
}
