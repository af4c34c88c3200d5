package io.cglet.agent.runtime.cri;

import io.cglet.agent.base.Futures;
import io.cglet.agent.policy.lifecycle.RuntimeIds;
import io.cglet.agent.runtime.Sandbox;
import io.cglet.agent.runtime.StreamRequest;
import io.cglet.wire.Cri;
import java.io.IOException;
import java.net.URI;
import java.util.List;

/** Asks a runtime where its streaming server will take one connection. Blocks. */
final class StreamUrls {
    private StreamUrls() {}

    static URI ofContainer(CriClient client, RuntimeIds container, StreamRequest request) throws IOException {
        if (request.command().isEmpty()) {
            var attach =
                    Cri.AttachRequest.newBuilder().setId(container.bareId()).setTty(request.tty());
            attach.setStdin(request.stdin()).setStdout(request.stdout()).setStderr(request.stderr());
            return url(Futures.get(client.call(Calls.ATTACH, attach.build())).getUrl());
        }
        var exec = Cri.ExecRequest.newBuilder().setId(container.bareId()).setTty(request.tty());
        exec.setStdin(request.stdin()).setStdout(request.stdout()).setStderr(request.stderr());
        exec.addAllCommand(request.command());
        return url(Futures.get(client.call(Calls.EXEC, exec.build())).getUrl());
    }

    static URI ofPorts(CriClient client, Sandbox sandbox, List<Integer> ports) throws IOException {
        var forward =
                Cri.PortForwardRequest.newBuilder().setSandbox(sandbox.id()).addAllPorts(ports);
        return url(Futures.get(client.call(Calls.PORT_FORWARD, forward.build())).getUrl());
    }

    private static URI url(String answer) throws IOException {
        URI url = URI.create(answer);
        if (!"http".equals(url.getScheme())) {
            throw new IOException(
                    "the runtime's streaming server uses TLS, which cglet does not support; set enable_tls_streaming = false in containerd's configuration");
        }
        return url;
    }
}
