package io.cglet.cli.client;

import io.cglet.agent.server.control.Operation;
import io.cglet.cli.render.Text;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code cglet restart}. */
@Command(
        name = "restart",
        description = "Restart a pod's containers now and clear their back-off. A finished pod runs again.",
        footerHeading = "%nExample:%n",
        footer = "  cglet restart pod web")
public final class RestartCommand extends Subcommand {
    @Parameters(arity = "1..2", paramLabel = "pod NAME", hideParamSyntax = true, description = "The pod.")
    private List<String> words = List.of();

    @Mixin
    private Namespace namespace = new Namespace();

    public RestartCommand(Session session) {
        super(session);
    }

    @Override
    public Integer call() throws IOException {
        String name = Kind.target(words, Set.of(Kind.POD), true).name();
        String waits = session.client()
                .ask(namespace.request(Operation.RESTART, name))
                .path("waits")
                .asText();
        session.terminal()
                .out()
                .println("pod/" + Text.safe(name) + (waits.isEmpty() ? " restarted" : " waits: " + Text.safe(waits)));
        return 0;
    }
}
