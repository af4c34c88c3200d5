package io.cglet.cli.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.server.control.Operation;
import java.io.IOException;
import java.util.List;

/** A request for the pods, the Services, the policies, the claims or the workloads of one kind. Each item of the answer has its {@code object}. */
record Listing(Kind kind, ObjectNode request) {
    static Listing of(Kind.Target target, Namespace namespace) {
        Operation operation = switch (target.kind()) {
            case POD -> Operation.PODS;
            case PERSISTENTVOLUMECLAIM -> Operation.CLAIMS;
            case SERVICE -> Operation.SERVICES;
            case RESOURCEPOLICY -> Operation.POLICIES;
            default -> Operation.WORKLOADS;
        };
        return new Listing(
                target.kind(),
                namespace
                        .request(operation, target.name())
                        .put("kind", target.kind().toString())
                        .put("objects", true));
    }

    /** Also with what has to be measured. */
    Listing measured(boolean measured) {
        return new Listing(kind, request.deepCopy().put("measured", measured));
    }

    /** An object that is named and missing is an error. */
    List<JsonNode> view(Session session) throws IOException {
        List<JsonNode> items = session.view(request).path("items").valueStream().toList();
        if (items.isEmpty() && !request.path("name").asText().isEmpty()) {
            throw notFound();
        }
        return items;
    }

    /** For asking again and again. */
    List<JsonNode> poll(Session session) throws IOException {
        return session.client()
                .ask(request.deepCopy().put("mayBeMissing", true))
                .path("items")
                .valueStream()
                .toList();
    }

    Refusal notFound() {
        String namespace = request.path("namespace").asText();
        return Refusal.of(kind + " \"" + request.path("name").asText() + "\" not found"
                + (namespace.isEmpty() ? "" : " in namespace " + namespace));
    }
}
