package io.cglet.agent.model.api;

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
}
