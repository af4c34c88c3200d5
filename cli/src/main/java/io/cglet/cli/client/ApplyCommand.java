package io.cglet.cli.client;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.server.control.Operation;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code cglet apply}. */
@Command(
        name = "apply",
        description = "Create or update pods, workloads, ConfigMaps or Secrets. The agent keeps them until deleted.",
        footer = {"  cglet apply -f web.yaml", "  helm template ./chart | cglet apply -f -"})
public final class ApplyCommand extends Subcommand {
    @Option(
            names = {"-f", "--filename"},
            required = true,
            paramLabel = "PATH",
            description = "A file, a folder, or - for standard input. May be repeated.")
    private List<Path> paths = List.of();

    public ApplyCommand(Session session) {
        super(session);
    }

    @Override
    public Integer call() throws IOException {
        ObjectNode request = Uploads.request(Operation.APPLY, paths, session.terminal());
        session.printLines(session.client().ask(request));
        return 0;
    }
}
