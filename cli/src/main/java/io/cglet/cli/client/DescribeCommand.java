package io.cglet.cli.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.server.control.ControlClient;
import io.cglet.agent.server.control.Operation;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code cglet describe}. */
@Command(
        name = "describe",
        description = "Show one pod in full: its containers, conditions and events.",
        footer = {"  cglet describe pod web", "  cglet describe pod/db -n team"})
public final class DescribeCommand extends Subcommand {
    @Parameters(arity = "1..2", paramLabel = "pod NAME", hideParamSyntax = true, description = "The pod.")
    private List<String> words = List.of();

    @Mixin
    private Namespace namespace = new Namespace();

    public DescribeCommand(Session session) {
        super(session);
    }

    @Override
    public Integer call() throws IOException {
        String name = Kind.target(words, Set.of(Kind.POD), true).name();
        JsonNode item = session.view(namespace
                        .request(Operation.PODS, name)
                        .put("objects", true)
                        .put("measured", true))
                .at("/items/0");
        JsonNode metadata = item.at("/object/metadata");
        String source = item.at("/summary/source").asText();
        String fileName = source.substring(source.lastIndexOf('/') + 1) + ":";
        List<JsonNode> events = new ArrayList<>();
        ObjectNode request = ControlClient.request(Operation.EVENTS)
                .put("namespace", metadata.path("namespace").asText());
        for (JsonNode event : session.client().ask(request).path("items")) {
            // What is wrong with the pod's file is an event of the node, and the likeliest thing to be looked for here.
            boolean ofItsFile = event.path("reason").asText().equals("InvalidManifest")
                    && event.path("message").asText().contains(fileName);
            if (ofItsFile || event.at("/involvedObject/uid").equals(metadata.path("uid"))) {
                events.add(event);
            }
        }
        new PodDescription(session.terminal().out()).print(item.path("object"), item.path("summary"), events);
        return 0;
    }
}
