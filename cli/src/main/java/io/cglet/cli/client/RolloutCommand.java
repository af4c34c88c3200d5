package io.cglet.cli.client;

import com.fasterxml.jackson.databind.JsonNode;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.report.status.ReplicaStatus;
import io.cglet.agent.server.control.Operation;
import io.cglet.cli.render.Text;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code cglet rollout}. */
@Command(
        name = "rollout",
        description = "Wait for a workload's rollout, or replace its pods as a change of its template would.",
        footer = {
            "  cglet rollout status deployment/web --timeout 2m",
            "  cglet rollout restart statefulset db",
            "  cglet rollout restart job migrate    run a Job again"
        })
public final class RolloutCommand extends Subcommand {
    private enum Action {
        STATUS,
        RESTART
    }

    @Parameters(
            index = "0",
            paramLabel = "status|restart",
            description =
                    "'status' exits 0 once all replicas are updated and available, and 1 at the progress deadline.")
    private Action action = Action.STATUS;

    @Parameters(
            index = "1..2",
            arity = "1..2",
            paramLabel = "KIND NAME",
            hideParamSyntax = true,
            description = "A deployment, statefulset or daemonset.")
    private List<String> words = List.of();

    @Option(
            names = "--timeout",
            paramLabel = "DURATION",
            description = "For 'status': give up after this long. Default: never.")
    private Duration timeout = Duration.ZERO;

    @Option(
            names = {"-w", "--watch"},
            arity = "0..1",
            fallbackValue = "true",
            paramLabel = "BOOLEAN",
            description = "For 'status': wait for the end. Default: true.")
    private boolean watch = true;

    @Mixin
    private Namespace namespace = new Namespace();

    public RolloutCommand(Session session) {
        super(session);
    }

    @Override
    public Integer call() throws IOException, InterruptedException {
        if (action == Action.STATUS) {
            awaitRollout(Listing.of(
                    Kind.target(words, Set.of(Kind.DEPLOYMENT, Kind.STATEFULSET, Kind.DAEMONSET), true), namespace));
            return 0;
        }
        Kind.Target target =
                Kind.target(words, Set.of(Kind.DEPLOYMENT, Kind.STATEFULSET, Kind.DAEMONSET, Kind.JOB), true);
        session.client()
                .ask(namespace
                        .request(Operation.ROLLOUT_RESTART, target.name())
                        .put("kind", target.kind().toString()));
        say(target.kind() + "/" + target.name() + " restarted");
        return 0;
    }

    private void awaitRollout(Listing listing) throws IOException, InterruptedException {
        Waiting waiting = new Waiting(Optional.of(timeout).filter(limit -> !limit.isZero()), this::say);
        while (true) {
            JsonNode rollout = listing.poll(session).stream()
                    .findFirst()
                    .orElseThrow(listing::notFound)
                    .path("rollout");
            ReplicaStatus.Stage stage =
                    ReplicaStatus.Stage.valueOf(rollout.path("stage").asText());
            String message = rollout.path("message").asText();
            if (stage == ReplicaStatus.Stage.FAILED) {
                throw Refusal.of(message);
            }
            if (stage == ReplicaStatus.Stage.COMPLETE || !watch) {
                say(message);
                return;
            }
            waiting.pause(message);
        }
    }

    private void say(String line) {
        session.terminal().out().println(Text.safe(line));
        session.terminal().out().flush();
    }
}
