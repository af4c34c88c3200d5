package io.cglet.agent.runtime.cri;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.WireFormat;
import io.cglet.agent.base.Futures;
import io.cglet.agent.base.Json;
import io.cglet.agent.model.config.ImageConfig;
import io.cglet.agent.runtime.cri.grpc.Answer;
import io.cglet.agent.runtime.cri.grpc.UnaryClient;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** How a container runtime makes cgroups. The agent lays out its own to match, and so asks as it starts. */
public enum CgroupDriver {
    SYSTEMD,
    CGROUPFS;

    private static final String SERVICE = "runtime.v1.RuntimeService/";
    private static final Duration TIMEOUT = Duration.ofSeconds(10);

    /** {@code StatusRequest{verbose: true}}. */
    private static final byte[] VERBOSE = {8, 1};

    static CgroupDriver of(boolean systemd) {
        return systemd ? SYSTEMD : CGROUPFS;
    }

    /** Empty if no runtime answers, or it does not say. Blocks. Loads none of CRI's messages. */
    public static Optional<CgroupDriver> ofRuntime(ImageConfig config) {
        Path socket = Endpoints.choose(config);
        if (Files.notExists(socket)) {
            return Optional.empty();
        }
        try (UnaryClient client = new UnaryClient(socket, Runnable::run)) {
            byte[] status = ask(client, "Status", VERBOSE);
            for (byte[] info : fields(status, 2)) {
                Optional<CgroupDriver> configured = text(info, 1).equals("config")
                        ? ofContainerd(Json.MAPPER.readTree(text(info, 2)), "")
                        : Optional.empty();
                if (configured.isPresent()) {
                    return configured;
                }
            }
            // The message `linux` has only the driver, and SYSTEMD is the enum's zero, which is not written.
            return fields(ask(client, "RuntimeConfig", new byte[0]), 1).stream()
                    .findFirst()
                    .map(linux -> of(linux.length == 0 || linux[linux.length - 1] == 0));
        } catch (IOException e) {
            return Optional.empty(); // the first pod from an image reports what is wrong with the runtime
        }
    }

    private static byte[] ask(UnaryClient client, String method, byte[] question) throws IOException {
        ByteBuffer message = Futures.get(client.call(SERVICE + method, question, Optional.of(TIMEOUT))
                        .thenApply(Answer::message)
                        .exceptionally(silent -> Optional.empty()))
                .orElseThrow(() -> new IOException("the runtime did not answer " + method));
        byte[] bytes = new byte[message.remaining()];
        message.get(bytes);
        return bytes;
    }

    /** From containerd's configuration, which unlike RuntimeConfig is there before 2.0, and speaks for each handler. */
    static Optional<CgroupDriver> ofContainerd(JsonNode config, String handler) {
        JsonNode containerd = config.path("containerd");
        JsonNode runtime = containerd
                .path("runtimes")
                .path(handler.isEmpty() ? containerd.path("defaultRuntimeName").asText() : handler);
        return runtime.path("runtimeType").asText().equals("io.containerd.runc.v2")
                ? Optional.of(of(runtime.path("options").path("SystemdCgroup").asBoolean()))
                : Optional.empty();
    }

    private static List<byte[]> fields(byte[] message, int number) throws IOException {
        List<byte[]> found = new ArrayList<>();
        CodedInputStream in = CodedInputStream.newInstance(message);
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            if (tag == ((number << 3) | WireFormat.WIRETYPE_LENGTH_DELIMITED)) {
                found.add(in.readByteArray());
            } else {
                in.skipField(tag);
            }
        }
        return found;
    }

    private static String text(byte[] message, int number) throws IOException {
        return fields(message, number).stream()
                .findFirst()
                .map(bytes -> new String(bytes, UTF_8))
                .orElse("");
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
