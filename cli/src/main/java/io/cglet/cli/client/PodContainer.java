package io.cglet.cli.client;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.server.control.Operation;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The pod, {@code -c} and {@code -n} of a command that acts on one container. */
final class PodContainer extends Namespace {
    @Parameters(index = "0", paramLabel = "POD", description = "The pod.")
    private String pod = "";

    @Option(
            names = {"-c", "--container"},
            paramLabel = "NAME",
            description = "The container. Default: the first.")
    private String container = "";

    ObjectNode request(Operation operation) {
        return request(operation, pod).put("container", container);
    }
}
