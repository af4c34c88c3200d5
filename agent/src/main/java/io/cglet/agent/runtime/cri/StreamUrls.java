package io.cglet.agent.runtime.cri;

import io.cglet.agent.base.Futures;
import io.cglet.agent.policy.lifecycle.RuntimeIds;
import io.cglet.agent.runtime.Sandbox;
import io.cglet.agent.runtime.StreamRequest;
import io.cglet.wire.Cri;
import java.io.IOException;
import java.net.URI;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Asks a runtime where its streaming server will take one connection. Blocks. */
final class StreamUrls {
    private StreamUrls() {}

    static URI ofContainer(CriClient client, RuntimeIds container, StreamRequest request) throws IOException {
        return url(
                request.command().isEmpty()
                        ? client.call(
                                        Calls.ATTACH,
                                        Cri.AttachRequest.newBuilder()
                                                .setId(container.bareId())
                                                .setStdin(request.stdin())
                                                .setStdout(request.stdout())
                                                .setStderr(request.stderr())
                                                .setTty(request.tty())
                                                .build())
                                .thenApply(Cri.AttachResponse::getUrl)
                        : client.call(
                                        Calls.EXEC,
                                        Cri.ExecRequest.newBuilder()
                                                .setId(container.bareId())
                                                .addAllCommand(request.command())
                                                .setStdin(request.stdin())
                                                .setStdout(request.stdout())
                                                .setStderr(request.stderr())
                                                .setTty(request.tty())
                                                .build())
                                .thenApply(Cri.ExecResponse::getUrl));
    }

    static URI ofPorts(CriClient client, Sandbox sandbox, List<Integer> ports) throws IOException {
        return url(client.call(
                        Calls.PORT_FORWARD,
                        Cri.PortForwardRequest.newBuilder()
                                .setSandbox(sandbox.id())
                                .addAllPorts(ports)
                                .build())
                .thenApply(Cri.PortForwardResponse::getUrl));
    }

    private static URI url(CompletableFuture<String> answer) throws IOException {
        URI url = URI.create(Futures.get(answer));
        if (!"http".equals(url.getScheme())) {
            throw new IOException(
                    "the runtime streams over TLS, which cglet does not; set enable_tls_streaming = false");
        }
        return url;
    }
}
