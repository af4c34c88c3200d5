package io.cglet.cli.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import io.cglet.agent.base.Refusal;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What {@code wait --for} asks of an object that exists. */
final class WaitCondition {
    private static final Pattern CONDITION = Pattern.compile("(?i)condition=([^=]+)(?:=(.+))?");
    private static final Pattern JSON_PATH = Pattern.compile("(?i)jsonpath='?\\{(.+)\\}'?(?:=(.*))?");

    /** A field, an index, or a filter on one field of each item. */
    private static final Pattern STEP = Pattern.compile(
            "\\.((?:[^.\\[\\\\]|\\\\.)+)|\\[([0-9]{1,9})]|\\[\\?\\(@\\.(\\w+) *== *[\"']([^\"']*)[\"']\\)]");

    private WaitCondition() {}

    static Predicate<JsonNode> parse(String text) throws Refusal {
        Matcher condition = CONDITION.matcher(text);
        if (condition.matches()) {
            String status = Objects.requireNonNullElse(condition.group(2), "True");
            return object -> object.at("/status/conditions")
                    .valueStream()
                    .anyMatch(it -> it.path("type").asText().equalsIgnoreCase(condition.group(1))
                            && it.path("status").asText().equalsIgnoreCase(status));
        }
        Matcher path = JSON_PATH.matcher(text);
        if (!path.matches()) {
            throw Refusal.ofBadInput(
                    "--for takes create, delete, condition=NAME[=STATUS] or jsonpath='{.status.phase}'[=VALUE], not \""
                            + text + "\"");
        }
        Function<JsonNode, JsonNode> select = selection(path.group(1));
        Optional<String> value = Optional.ofNullable(path.group(2));
        return object -> !select.apply(object).isMissingNode()
                && value.stream().allMatch(select.apply(object).asText()::equals);
    }

    private static Function<JsonNode, JsonNode> selection(String path) throws Refusal {
        Function<JsonNode, JsonNode> select = Function.identity();
        Matcher step = STEP.matcher(path);
        for (int at = 0; at < path.length(); at = step.end()) {
            if (!step.region(at, path.length()).lookingAt()) {
                throw Refusal.ofBadInput("cannot read the jsonpath at \"" + path.substring(at)
                        + "\"; use .field, [0] and [?(@.field==\"value\")]");
            }
            select = select.andThen(stepOf(step.toMatchResult()));
        }
        return select;
    }

    private static UnaryOperator<JsonNode> stepOf(MatchResult step) {
        if (step.group(1) != null) {
            return json -> json.path(step.group(1).replace("\\", ""));
        }
        if (step.group(2) != null) {
            return json -> json.path(Integer.parseInt(step.group(2)));
        }
        return json -> json.valueStream()
                .filter(item -> item.path(step.group(3)).asText().equals(step.group(4)))
                .findFirst()
                .orElse(MissingNode.getInstance());
    }
}
