package io.cglet.agent.managers.probe;

import io.cglet.agent.base.Futures;
import io.cglet.agent.base.Threads;
import io.cglet.agent.base.net.Sockets;
import io.cglet.agent.model.api.Action;
import io.cglet.agent.pods.ActionRequest;
import io.cglet.agent.pods.ActionRunner;
import io.cglet.agent.pods.Outcome;
import io.cglet.agent.runtime.Run;
import java.io.IOException;
import java.net.InetAddress;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** Exec actions go to the container's runtime; the others go from the agent to the pod's address. */
public final class LiveActions implements ActionRunner {
    /** An action only begins here, since the first of its kind loads classes for longer than the loop may wait. */
    private final Executor starter = Threads.pool("probe", 1);

    @Override
    public CompletableFuture<Outcome> run(ActionRequest request) {
        Attempt attempt = new Attempt(request.probeTimeout());
        attempt.guard(() -> {
            if (request.action() instanceof Action.Exec exec) {
                attempt.follow(request.run().execQuietly(exec.command()), result -> attempt.finish(outcomeOf(result)));
            } else {
                starter.execute(() -> attempt.guard(() -> reach(request, attempt)));
            }
        });
        return attempt.outcome();
    }

    private static Outcome outcomeOf(Run.ExecResult result) {
        String said = result.output().strip();
        return result.code() == 0
                ? Outcome.PASSED
                : Outcome.failed(said.isEmpty() ? "exit code " + result.code() : said);
    }

    /**
     * A host pod's address is loopback. A kubelet would probe it at the node's, so a server that listens only there is healthy
     * too.
     */
    private void reach(ActionRequest request, Attempt whole) throws IOException {
        Target target = Target.of(request);
        String address = target.host.orElse(request.run().address());
        boolean mayBeAtNode =
                target.host.isEmpty() && address.equals(Run.LOOPBACK) && !address.equals(request.nodeAddress());
        whole.follow(connect(request, address, target.port), first -> {
            if (first.result() != Outcome.Result.FAILED || !mayBeAtNode) {
                whole.finish(first);
                return;
            }
            whole.follow(
                    Futures.submit(
                            starter, () -> Listeners.has(InetAddress.getByName(request.nodeAddress()), target.port)),
                    listens -> {
                        if (listens) {
                            whole.follow(connect(request, request.nodeAddress(), target.port), whole::finish);
                        } else {
                            whole.finish(first);
                        }
                    });
        });
    }

    private static CompletableFuture<Outcome> connect(ActionRequest request, String host, int port) {
        Attempt attempt = new Attempt(request.probeTimeout());
        attempt.guard(() -> {
            var timer = Sockets.group();
            if (request.action() instanceof Action.HttpGet get) {
                if (get.scheme() == Action.Scheme.HTTPS) {
                    TlsGet.context();
                }
                HttpProbe.get(GetRequest.of(get, host, port, attempt.isHook()), attempt);
            } else if (request.action() instanceof Action.Grpc grpc) {
                GrpcProbe.check(host, grpc, attempt);
            } else {
                new Dialer(host, port, attempt, channel -> attempt.finish(Outcome.PASSED)).dial();
            }
            attempt.startTimeout(timer);
        });
        return attempt.outcome();
    }

    /** Without a host, the pod. */
    private record Target(Optional<String> host, int port) {
        static Target of(ActionRequest request) throws IOException {
            if (request.action() instanceof Action.HttpGet get) {
                return new Target(get.host(), number(get.port(), request));
            } else if (request.action() instanceof Action.TcpSocket tcp) {
                return new Target(tcp.host(), number(tcp.port(), request));
            } else if (request.action() instanceof Action.Grpc grpc) {
                return new Target(Optional.empty(), grpc.port());
            }
            throw new IOException("cglet cannot run " + request.action());
        }

        private static int number(Action.PortRef port, ActionRequest request) throws IOException {
            return port.resolve(request.container())
                    .orElseThrow(() -> new IOException("the container has no port named " + port.nameOrNumber()));
        }
    }
}
