package io.cglet.agent.model.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/** What a probe or a lifecycle hook does. */
public sealed interface Action {
    /** Runs a command in the container. */
    record Exec(List<String> command) implements Action {}

    /** Sends an HTTP GET; without a host, to the pod's address. */
    record HttpGet(Scheme scheme, Optional<String> host, PortRef port, String path, List<Header> httpHeaders)
            implements Action {}

    /** Opens a TCP connection. */
    record TcpSocket(Optional<String> host, PortRef port) implements Action {}

    /** Calls the gRPC health service. Probes only. */
    record Grpc(int port, Optional<String> service) implements Action {}

    /** Waits. Hooks only. */
    record Sleep(Duration duration) implements Action {}

    /** The protocol of an {@link HttpGet}. */
    enum Scheme {
        HTTP,
        HTTPS
    }

    /** A header of an {@link HttpGet}. */
    record Header(String name, String value) {}

    /** A port's number, or the name of one of the container's ports. */
    record PortRef(String nameOrNumber) {
        /** The number, or empty if the container has no port of this name. */
        public OptionalInt resolve(Container container) {
            if (nameOrNumber.matches("[0-9]{1,5}")) {
                return OptionalInt.of(Integer.parseInt(nameOrNumber));
            }
            return container.ports().stream()
                    .filter(port -> port.name().equals(Optional.of(nameOrNumber)))
                    .mapToInt(Container.Port::containerPort)
                    .findFirst();
        }
    }

    /** Reads the one action of a probe or hook. */
    static Action of(JsonNode handler) {
        if (handler.get("httpGet") instanceof ObjectNode get) {
            return new HttpGet(
                    Scheme.valueOf(JsonFields.textOrEmpty(get, "scheme")),
                    JsonFields.text(get, "host"),
                    new PortRef(JsonFields.textOrEmpty(get, "port")),
                    JsonFields.textOrEmpty(get, "path"),
                    JsonFields.list(
                            get,
                            "httpHeaders",
                            header -> new Header(
                                    JsonFields.textOrEmpty(header, "name"), JsonFields.textOrEmpty(header, "value"))));
        }
        if (handler.get("tcpSocket") instanceof ObjectNode socket) {
            return new TcpSocket(JsonFields.text(socket, "host"), new PortRef(JsonFields.textOrEmpty(socket, "port")));
        }
        if (handler.get("grpc") instanceof ObjectNode grpc) {
            return new Grpc(grpc.path("port").asInt(), JsonFields.text(grpc, "service"));
        }
        if (handler.get("sleep") instanceof ObjectNode sleep) {
            return new Sleep(JsonFields.seconds(sleep, "seconds").orElse(Duration.ZERO));
        }
        return new Exec(JsonFields.texts(handler.path("exec"), "command"));
    }
}
