package io.cglet.cli.client;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.model.api.GoDuration;
import io.cglet.agent.server.control.Operation;
import io.cglet.cli.render.Text;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code cglet pause}. */
@Command(
        name = "pause",
        description =
                "Suspend drift repair for a pod, so that its cgroup files can be changed by hand. The pod keeps running.",
        footer = {"  cglet pause web --for 30m", "  cglet pause web --for 0s     resume, and put the values back"})
public final class PauseCommand extends Subcommand {
    @Parameters(arity = "1..2", paramLabel = "[pod] NAME", hideParamSyntax = true, description = "The pod.")
    private List<String> words = List.of();

    @Option(names = "--for", paramLabel = "DURATION", description = "How long. Default: 30m.")
    private Duration duration = Duration.ofMinutes(30);

    @Mixin
    private Namespace namespace = new Namespace();

    public PauseCommand(Session session) {
        super(session);
    }

    @Override
    public Integer call() throws IOException {
        String name = words.size() == 1
                ? words.get(0)
                : Kind.target(words, Set.of(Kind.POD), true).name();
        ObjectNode request = namespace.request(Operation.PAUSE, name).put("millis", duration.toMillis());
        session.client().ask(request);
        String outcome = duration.isZero() ? "resumed" : "suspended for " + GoDuration.format(duration);
        session.terminal()
                .out()
                .println("pod/" + Text.safe(request.path("name").asText()) + ": drift repair " + outcome);
        return 0;
    }
}
