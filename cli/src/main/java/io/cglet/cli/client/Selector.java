package io.cglet.cli.client;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.model.api.LabelSelector;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import picocli.CommandLine.Option;

/** The {@code -l} option. */
final class Selector {
    @Option(
            names = {"-l", "--selector"},
            paramLabel = "SELECTOR",
            description = "Only objects with these labels, such as app=web,tier!=db.")
    private String text = "";

    boolean isSet() {
        return !text.isEmpty();
    }

    /** For objects as JSON. */
    Predicate<JsonNode> filter() throws Refusal {
        if (!isSet()) {
            return any -> true;
        }
        try {
            LabelSelector selector = LabelSelector.parse(text);
            return object -> selector.matches(object.at("/metadata/labels")
                    .propertyStream()
                    .collect(Collectors.toMap(
                            Map.Entry::getKey, label -> label.getValue().asText())));
        } catch (IllegalArgumentException e) {
            throw Refusal.ofBadInput(String.valueOf(e.getMessage()));
        }
    }
}
