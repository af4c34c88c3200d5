package io.cglet.cli.client;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.server.control.Operation;
import io.cglet.cli.render.Text;
import java.util.List;
import picocli.CommandLine.Parameters;

/** The kind, the name and the {@code -n} of a command that acts on one workload. */
final class WorkloadName extends Namespace {
    @Parameters(
            arity = "1..2",
            paramLabel = "KIND NAME",
            hideParamSyntax = true,
            description = "A pod, or a workload such as a deployment.")
    private List<String> words = List.of();

    private Kind.Target target() throws Refusal {
        return Kind.target(words, Kind.controllersAnd(Kind.POD), true);
    }

    ObjectNode request(Operation operation) throws Refusal {
        return request(operation, target().name()).put("kind", target().kind().toString());
    }

    String label() throws Refusal {
        return target().kind() + "/" + Text.safe(target().name());
    }
}
