package io.cglet.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Json;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.server.control.ControlClient;
import io.cglet.agent.server.control.Operation;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Whatever is sent to the control socket, a daemon with the launcher's heap goes on with its pods. */
class ControlFuzzTest {
    private static String send(SimulatedNode node, int length, String payload) throws IOException {
        byte[] bytes = payload.getBytes(UTF_8);
        try (SocketChannel socket = SocketChannel.open(UnixDomainSocketAddress.of(new StateDir(node.state).socket()))) {
            socket.write(ByteBuffer.allocate(5 + bytes.length)
                    .put((byte) 'm')
                    .putInt(length)
                    .put(bytes)
                    .flip());
            socket.shutdownOutput();
            return new String(Channels.newInputStream(socket).readAllBytes(), UTF_8);
        }
    }

    private static String send(SimulatedNode node, String payload) throws IOException {
        return send(node, payload.getBytes(UTF_8).length, payload);
    }

    @Test
    void oversizedNestedAndMistypedRequestsAreAnswered(@TempDir Path folder) throws IOException {
        try (SimulatedNode node = new SimulatedNode(folder)) {
            node.write("web", SimulatedNode.pod("web", "echo $$$$; exec sleep 9999"));
            node.start("daemon");
            long pid = node.awaitPid("web");

            assertThat(send(node, Integer.MAX_VALUE, "")).contains("over the limit");
            assertThat(send(node, -1, "")).contains("over the limit");
            assertThat(send(node, "[".repeat(1 << 20))).contains("\"error\"");
            assertThat(send(node, "[" + "{},".repeat(2_700_000) + "{}]")).contains("Token count");
            Random random = new Random(1);
            List<String> values = List.of(
                    "null",
                    "-1",
                    "9223372036854775807",
                    "1e999",
                    "\"\"",
                    "\"../\\u0000\"",
                    "[]",
                    "{}",
                    "[[null]]",
                    "true");
            for (Operation operation : Operation.values()) {
                for (int round = 0; round < 30; round++) {
                    ObjectNode request = ControlClient.request(operation);
                    for (String field : List.of(
                            "namespace",
                            "name",
                            "kind",
                            "container",
                            "command",
                            "millis",
                            "tail",
                            "files",
                            "objects")) {
                        request.set(field, Json.MAPPER.readTree(values.get(random.nextInt(values.size()))));
                    }
                    assertThat(send(node, request.toString()))
                            .as("%s", request)
                            .containsPattern("\"(error|result)\"")
                            .doesNotContain("Exception");
                }
            }

            assertThat(node.awaitPid("web")).isEqualTo(pid);
            assertThat(SimulatedNode.isAlive(pid)).isTrue();
        }
    }
}
