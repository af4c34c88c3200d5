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
                    Action.Scheme.valueOf(Nodes.textOrEmpty(get, "scheme")),
                    Nodes.text(get, "host"),
                    new Action.PortRef(Nodes.textOrEmpty(get, "port")),
                    Nodes.textOrEmpty(get, "path"),
                    Nodes.list(
                            get,
                            "httpHeaders",
                            header -> new Action.Header(
                                    Nodes.textOrEmpty(header, "name"), Nodes.textOrEmpty(header, "value"))));
        }
        if (handler.get("tcpSocket") instanceof ObjectNode socket) {
            return new Action.TcpSocket(
                    Nodes.text(socket, "host"), new Action.PortRef(Nodes.textOrEmpty(socket, "port")));
        }
        if (handler.get("grpc") instanceof ObjectNode grpc) {
            return new Action.Grpc(grpc.path("port").asInt(), Nodes.text(grpc, "service"));
        }
        if (handler.get("sleep") instanceof ObjectNode sleep) {
            return new Action.Sleep(Nodes.seconds(sleep, "seconds").orElse(Duration.ZERO));
        }
        return new Action.Exec(Nodes.texts(handler.path("exec"), "command"));
    }
}
