package io.cglet.agent.runtime;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Set;

/**
 * What a runtime cannot do of what a pod asks.
 *
 * @param refusals limits and confinement that it cannot apply, each naming field and cause; the pod must not start
 * @param ignored the paths of other fields that will have no effect
 */
public record Support(List<String> refusals, List<String> ignored) {
    /** False for a field that is absent, empty or switched off. */
    public static boolean asksForSomething(JsonNode value) {
        return value.isContainerNode()
                ? !value.isEmpty()
                : !value.isNull() && !Set.of("", "false").contains(value.asText());
    }
}
