package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;

/**
 * One of a container's {@code restartPolicyRules}.
 *
 * @param negated whether it is for the codes that are not listed
 */
public record RestartRule(Action action, boolean negated, List<Integer> exitCodes) {
    /** What follows an exit that the rule matches. */
    public enum Action {
        RESTART,
        RESTART_ALL_CONTAINERS
    }

    static RestartRule of(JsonNode json) {
        JsonNode codes = json.path("exitCodes");
        return new RestartRule(
                JsonFields.constant(json, "action", Action.RESTART),
                JsonFields.textOrEmpty(codes, "operator").equals("NotIn"),
                JsonFields.list(codes, "values", JsonNode::asInt));
    }

    boolean matches(int exitCode) {
        return exitCodes.contains(exitCode) != negated;
    }
}
