package io.cglet.cli.plan;

import io.cglet.agent.api.Quantity;
import io.cglet.agent.document.Spelling;
import io.cglet.agent.resources.NodeResources;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cli.render.CommandFailure;
import io.cglet.cli.render.Text;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;

/** The value of {@code --capacity}. */
final class CapacityOption {
    private static final List<String> RESOURCES = List.of("cpu", "memory", "pids");

    private CapacityOption() {}

    static NodeResources parse(String text, Bytes pageSize) throws CommandFailure {
        Map<String, Long> amounts = new HashMap<>();
        for (String pair : text.split(",", -1)) {
            String[] parts = pair.split("=", 2);
            if (parts.length < 2) {
                throw invalid(pair, "is not NAME=AMOUNT; write for example cpu=8,memory=8Gi");
            }
            String name = parts[0].strip();
            if (!RESOURCES.contains(name)) {
                throw invalid(
                        pair,
                        "names an unknown resource; "
                                + (name.equals("pods")
                                        ? "set maxPods in the configuration"
                                        : Spelling.suggest(name, RESOURCES)));
            }
            Quantity amount = amount(pair, parts[1].strip());
            if (amounts.put(name, name.equals("cpu") ? amount.millis() : amount.value()) != null) {
                throw invalid(pair, "repeats " + name);
            }
        }
        return new NodeResources(find(amounts, "cpu"), find(amounts, "memory"), find(amounts, "pids"), pageSize);
    }

    private static Quantity amount(String pair, String text) throws CommandFailure {
        try {
            Quantity amount = Quantity.parse(text);
            if (amount.signum() <= 0) {
                throw invalid(pair, "must be above 0");
            }
            return amount;
        } catch (IllegalArgumentException e) {
            throw invalid(pair, "needs a quantity such as 8, 1500m or 8Gi");
        }
    }

    private static OptionalLong find(Map<String, Long> amounts, String name) {
        Long amount = amounts.get(name);
        return amount == null ? OptionalLong.empty() : OptionalLong.of(amount);
    }

    private static CommandFailure invalid(String pair, String problem) {
        return CommandFailure.badInput("--capacity: \"" + Text.safe(pair) + "\" " + problem);
    }
}
