package io.cglet.agent.model.manifest;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Refusal;
import java.util.Map;
import java.util.Optional;

/** Turns a request of {@code cglet debug} into a core/v1 EphemeralContainer. */
public final class DebugRequest {
    private DebugRequest() {}

    /** The profiles give what kubectl's of the same names do. */
    public static ObjectNode container(JsonNode request, String defaultName) throws Refusal {
        String name = Optional.of(request.path("container").asText())
                .filter(it -> !it.isEmpty())
                .orElse(defaultName);
        if (!Names.DNS_LABEL.allows(name)) {
            throw Refusal.ofBadInput("\"" + name + "\" cannot be a container's name; " + Names.DNS_LABEL.advice());
        }
        ObjectNode container = JsonNodeFactory.instance.objectNode().put("name", name);
        Map.of("image", "image", "target", "targetContainerName").forEach((given, field) -> {
            if (!request.path(given).asText().isBlank()) {
                container.put(field, request.path(given).asText().strip());
            }
        });
        // No shell would expand $(NAME) a second time, and neither may the agent.
        request.path("command")
                .forEach(word ->
                        container.withArrayProperty("command").add(word.asText().replace("$", "$$")));
        if (request.path("stdin").asBoolean()) {
            // The input ends with the session, so that no shell is left behind.
            container
                    .put("stdin", true)
                    .put("stdinOnce", true)
                    .put("tty", request.path("tty").asBoolean());
        }
        String profile = request.path("profile").asText("baseline");
        switch (profile) {
            case "baseline" -> {}
            case "general" ->
                container.withArray("/securityContext/capabilities/add").add("SYS_PTRACE");
            case "netadmin" ->
                container
                        .withArray("/securityContext/capabilities/add")
                        .add("NET_ADMIN")
                        .add("NET_RAW");
            case "sysadmin" -> container.withObjectProperty("securityContext").put("privileged", true);
            default ->
                throw Refusal.ofBadInput(
                        "there is no profile \"" + profile + "\"; use baseline, general, netadmin or sysadmin");
        }
        return container;
    }
}
