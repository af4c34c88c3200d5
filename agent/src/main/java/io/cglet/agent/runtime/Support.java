package io.cglet.agent.runtime;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Set;

/**
 * What a runtime cannot do of what a pod asks. docs/fields.md sorts every field.
 *
 * @param refusals what it cannot honour, each naming field and cause; the pod must not start
 * @param notices fields that have no effect here though their author may expect one, each with the cause
 */
public record Support(List<String> refusals, List<String> notices) {
    /** False for a field that is absent, empty or switched off. */
    public static boolean asksForSomething(JsonNode value) {
        return value.isContainerNode()
                ? !value.isEmpty()
                : !value.isNull() && !Set.of("", "false").contains(value.asText());
    }
}
