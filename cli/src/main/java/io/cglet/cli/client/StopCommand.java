package io.cglet.cli.client;

import io.cglet.agent.server.control.Operation;
import io.cglet.agent.server.control.Wire;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code cglet stop}. */
@Command(
        name = "stop",
        description =
                "Stop a workload's pods and hold it down, also across restarts, until 'cglet start'. Its claims keep their data.",
        footerHeading = "%nExample:%n",
        footer = "  cglet stop statefulset db")
public final class StopCommand extends Subcommand {
    @Mixin
    private WorkloadName workload = new WorkloadName();

    @Option(
            names = "--wait",
            arity = "1",
            paramLabel = "BOOLEAN",
            description = "Wait until the pods are gone. Default: true.")
    private boolean wait = true;

    public StopCommand(Session session) {
        super(session);
    }

    @Override
    public Integer call() throws IOException {
        try (Wire wire = session.client().open(workload.request(Operation.STOP).put("wait", wait))) {
            session.awaitStop(wire);
        }
        session.terminal().out().println(workload.label() + " stopped");
        return 0;
    }
}
