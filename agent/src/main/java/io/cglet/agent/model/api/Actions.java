package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.Duration;

/** Reads the one action of a probe or hook. */
final class Actions {
    private Actions() {}

    static Action of(JsonNode handler) {
        if (handler.get("httpGet") instanceof ObjectNode get) {
            return new Action.HttpGet(
                    Action.Scheme.valueOf(JsonFields.textOrEmpty(get, "scheme")),
                    JsonFields.text(get, "host"),
                    new Action.PortRef(JsonFields.textOrEmpty(get, "port")),
                    JsonFields.textOrEmpty(get, "path"),
                    JsonFields.list(
                            get,
                            "httpHeaders",
                            header -> new Action.Header(
                                    JsonFields.textOrEmpty(header, "name"), JsonFields.textOrEmpty(header, "value"))));
        }
        if (handler.get("tcpSocket") instanceof ObjectNode socket) {
            return new Action.TcpSocket(
                    JsonFields.text(socket, "host"), new Action.PortRef(JsonFields.textOrEmpty(socket, "port")));
        }
        if (handler.get("grpc") instanceof ObjectNode grpc) {
            return new Action.Grpc(grpc.path("port").asInt(), JsonFields.text(grpc, "service"));
        }
        if (handler.get("sleep") instanceof ObjectNode sleep) {
            return new Action.Sleep(JsonFields.seconds(sleep, "seconds").orElse(Duration.ZERO));
        }
        return new Action.Exec(JsonFields.texts(handler.path("exec"), "command"));
    }
}
