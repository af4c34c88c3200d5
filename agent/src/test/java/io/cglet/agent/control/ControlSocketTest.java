package io.cglet.agent.control;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.state.StateDir;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ControlSocketTest {
    @TempDir
    Path folder;

    private static JsonNode echo(JsonNode request, Wire wire) throws IOException {
        if (request.has("bad")) {
            throw Refusal.ofBadInput("no");
        }
        return request;
    }

    @Test
    void servesAStateFolderOfAnyDepthToItsOwnerAlone() throws IOException {
        StateDir deep = new StateDir(Files.createDirectories(folder.resolve("d".repeat(200))));
        ControlClient client = new ControlClient(deep);
        ObjectNode request = ControlClient.request(Operation.NODE).put("padding", "x".repeat(300_000));

        try (ControlServer server = new ControlServer(deep.socket(), ControlSocketTest::echo)) {
            assertThat(client.ask(request)).isEqualTo(request);
            assertThatThrownBy(() -> client.ask(request.put("bad", true)))
                    .isInstanceOfSatisfying(
                            Refusal.class, it -> assertThat(it.isBadInput()).isTrue());
            assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(deep.socket())))
                    .isEqualTo("rw-------");
        }
        assertThatThrownBy(() -> client.ask(request)).hasMessageContaining("no agent is running");
    }

    @Test
    void givesItsReasonToAClientThatIsStillSending() throws IOException {
        StateDir state = new StateDir(folder);
        ObjectNode request = ControlClient.request(Operation.NODE).put("padding", "x".repeat(4 << 20));
        List<SocketChannel> idle = new ArrayList<>();

        try (ControlServer server = new ControlServer(state.socket(), ControlSocketTest::echo)) {
            while (idle.size() < ControlServer.MAX_CLIENTS) {
                idle.add(SocketChannel.open(UnixDomainSocketAddress.of(state.socket())));
            }
            assertThatThrownBy(() -> new ControlClient(state).ask(request)).hasMessageContaining("clients already");
        } finally {
            for (SocketChannel channel : idle) {
                channel.close();
            }
        }
    }

    @Test
    void refusesWhatIsOversizedOrMalformedAndGoesOn() throws IOException {
        StateDir state = new StateDir(folder);
        byte[] nested = "[".repeat(50_000).getBytes(UTF_8);
        Map<ByteBuffer, String> refusals = Map.of(
                ByteBuffer.wrap("GET / HTTP/1.1\r\n".getBytes(UTF_8)), "not cglet's control protocol",
                ByteBuffer.allocate(5).put((byte) 'm').putInt(Integer.MAX_VALUE).flip(), "over the limit",
                ByteBuffer.allocate(5 + nested.length)
                                .put((byte) 'm')
                                .putInt(nested.length)
                                .put(nested)
                                .flip(),
                        "nesting");

        try (ControlServer server = new ControlServer(state.socket(), ControlSocketTest::echo)) {
            for (Map.Entry<ByteBuffer, String> bad : refusals.entrySet()) {
                try (SocketChannel channel = SocketChannel.open(UnixDomainSocketAddress.of(state.socket()))) {
                    channel.write(bad.getKey().duplicate());
                    assertThatThrownBy(() -> ControlClient.result(new Wire(channel).receive(Wire.MAX_FRAME_BYTES)))
                            .hasMessageContaining(bad.getValue());
                }
            }
            assertThat(new ControlClient(state)
                            .ask(ControlClient.request(Operation.NODE))
                            .has("operation"))
                    .isTrue();
        }
    }
}
