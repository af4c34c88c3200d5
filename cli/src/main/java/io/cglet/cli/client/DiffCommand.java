package io.cglet.cli.client;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Failures;
import io.cglet.agent.server.control.Operation;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code cglet diff}. */
@Command(
        name = "diff",
        description = {
            "Show what an apply would change, and which containers it would restart.",
            "Exits 0 if it would change nothing, 1 if it would, and 2 on an error."
        },
        footerHeading = "%nExample:%n",
        footer = "  helm template ./chart | cglet diff -f -")
public final class DiffCommand extends Subcommand {
    private static final int DIFFERS = 1;
    private static final int ERROR = 2;

    @Option(
            names = {"-f", "--filename"},
            required = true,
            paramLabel = "PATH",
            description = "A file, a folder, or - for standard input. May be repeated.")
    private List<Path> paths = List.of();

    public DiffCommand(Session session) {
        super(session);
    }

    @Override
    public Integer call() {
        try {
            JsonNode answer = session.client().ask(Uploads.request(Operation.DIFF, paths, session.terminal()));
            session.printLines(answer);
            return answer.path("lines").isEmpty() ? 0 : DIFFERS;
        } catch (IOException e) {
            session.terminal().error(Failures.describe(e));
            return ERROR;
        }
    }
}
