package io.cglet.agent.probe;

import io.cglet.agent.api.Action;
import io.cglet.agent.api.Container;
import io.cglet.agent.loop.Threads;
import io.cglet.agent.loop.Waiting;
import io.cglet.agent.runtime.Run;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import org.jspecify.annotations.Nullable;

/** Exec actions go to the container's runtime; the others go from the agent to the pod's address. */
public final class LiveActions implements ActionRunner {

    /** Name lookups block, so they stay off the threads that start containers. */
    private final ExecutorService network = Threads.pool("probe", 2);

    private @Nullable HttpProbe http;

    @Override
    public CompletableFuture<Outcome> run(Action action, Container container, Run run) {
        Attempt attempt = new Attempt();
        if (action instanceof Action.Exec exec) {
            attempt.follow(run.execQuietly(exec.command()), result -> attempt.finish(outcomeOf(result)));
        } else {
            attempt.follow(
                    Waiting.submit(network, () -> connect(action, container, run.address(), attempt)), begun -> {});
        }
        return attempt.outcome();
    }

    private static Outcome outcomeOf(Run.ExecResult result) {
        String said = result.output().strip();
        return result.code() == 0
                ? Outcome.PASSED
                : Outcome.failed(said.isEmpty() ? "exit code " + result.code() : said);
    }

    private Attempt connect(Action action, Container container, String podAddress, Attempt attempt) throws IOException {
        if (action instanceof Action.HttpGet get) {
            http().get(get, get.host().orElse(podAddress), port(get.port(), container), attempt);
        } else if (action instanceof Action.TcpSocket tcp) {
            TcpProbe.open(tcp.host().orElse(podAddress), port(tcp.port(), container), attempt);
        } else if (action instanceof Action.Grpc grpc) {
            GrpcProbe.check(podAddress, grpc, attempt);
        } else {
            throw new IOException("cglet cannot run " + action);
        }
        return attempt;
    }

    private static int port(Action.PortRef port, Container container) throws IOException {
        return port.resolve(container)
                .orElseThrow(() -> new IOException("the container has no port named " + port.nameOrNumber()));
    }

    /** The HTTP client costs memory that a node without HTTP probes should not pay. */
    private synchronized HttpProbe http() throws IOException {
        if (http == null) {
            http = new HttpProbe(network);
        }
        return http;
    }
}
