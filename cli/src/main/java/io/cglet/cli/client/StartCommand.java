package io.cglet.cli.client;

import io.cglet.agent.server.control.Operation;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** {@code cglet start}. */
@Command(
        name = "start",
        description = "Let a workload run again that 'cglet stop' holds down.",
        footerHeading = "%nExample:%n",
        footer = "  cglet start statefulset db")
public final class StartCommand extends Subcommand {
    @Mixin
    private WorkloadName workload = new WorkloadName();

    public StartCommand(Session session) {
        super(session);
    }

    @Override
    public Integer call() throws IOException {
        session.client().ask(workload.request(Operation.START));
        session.terminal().out().println(workload.label() + " started");
        return 0;
    }
}
