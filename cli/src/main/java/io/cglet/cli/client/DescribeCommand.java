package io.cglet.cli.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.agent.server.control.ControlClient;
import io.cglet.agent.server.control.Operation;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code cglet describe}. */
@Command(
        name = "describe",
        description = "Show one pod, workload, Service, policy or claim in full, with its conditions and events.",
        footer = {"  cglet describe pod web", "  cglet describe pod/db -n team"})
public final class DescribeCommand extends Subcommand {
    @Parameters(
            arity = "1..2",
            paramLabel = "KIND NAME",
            hideParamSyntax = true,
            description = "A pod, a workload such as a deployment, a service, a policy or a pvc.")
    private List<String> words = List.of();

    @Mixin
    private Namespace namespace = new Namespace();

    public DescribeCommand(Session session) {
        super(session);
    }

    @Override
    public Integer call() throws IOException {
        Kind.Target target = Kind.target(
                words,
                Kind.controllersAnd(Kind.POD, Kind.SERVICE, Kind.RESOURCEPOLICY, Kind.PERSISTENTVOLUMECLAIM),
                true);
        JsonNode item =
                Listing.of(target, namespace).measured(true).view(session).get(0);
        JsonNode metadata = item.at("/object/metadata");
        String source = metadata.path("annotations").path(PodAnnotations.SOURCE).asText();
        String fileName = source.substring(source.lastIndexOf('/') + 1) + ":";
        List<JsonNode> events = new ArrayList<>();
        ObjectNode request = ControlClient.request(Operation.EVENTS)
                .put("namespace", metadata.path("namespace").asText());
        for (JsonNode event : session.client().ask(request).path("items")) {
            // What is wrong with its file is an event of the node, and the likeliest thing to be looked for here.
            boolean ofItsFile = event.path("reason").asText().equals("InvalidManifest")
                    && event.path("message").asText().contains(fileName);
            if (metadata.has("uid")
                    && (ofItsFile || event.at("/involvedObject/uid").equals(metadata.path("uid")))) {
                events.add(event);
            }
        }
        Description out = new Description(session.terminal().out());
        if (target.kind() == Kind.POD) {
            new PodDescription(out).print(item.path("object"), item.path("summary"), events);
        } else if (target.kind() == Kind.RESOURCEPOLICY) {
            PolicyTables.describe(item, events, out);
        } else {
            new WorkloadDescription(out).print(item, events);
        }
        return 0;
    }

    @Override
    public boolean printsTextOnce() {
        return true;
    }
}
