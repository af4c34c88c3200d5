package io.cglet.agent.app;

import io.cglet.agent.base.Io;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.report.metrics.ReadOnlyPort;
import io.cglet.agent.report.metrics.Routes;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Optional;

/** A port without authentication, which a reload can open, move or close. None of its code is loaded until it is first asked for. */
final class OptionalPort implements Closeable {
    private final String field;
    private final String addressField;
    private final Io.Supplier<ReadOnlyPort> server;
    private Optional<ReadOnlyPort> port = Optional.empty();
    private Optional<InetSocketAddress> inForce = Optional.empty();

    /** The read-only port. */
    OptionalPort(Io.Supplier<Routes> routes) {
        this("readOnlyPort", "address", () -> new ReadOnlyPort(routes.get()));
    }

    private OptionalPort(String field, String addressField, Io.Supplier<ReadOnlyPort> server) {
        this.field = field;
        this.addressField = addressField;
        this.server = server;
    }

    static OptionalPort forHealth(Io.Supplier<Routes> routes) {
        return new OptionalPort("healthzPort", "healthzBindAddress", () -> ReadOnlyPort.forHealth(routes.get()));
    }

    /** At start-up, when a port that is taken is an error. */
    synchronized void open(Optional<InetSocketAddress> address) throws Refusal {
        try {
            listen(address);
            inForce = address;
        } catch (IOException e) {
            throw Refusal.of(e.getMessage() + "; change " + field + " or " + addressField + " in the configuration");
        }
    }

    /** Returns the address that is in force. */
    synchronized Optional<InetSocketAddress> reload(Optional<InetSocketAddress> wanted, ReloadReport report) {
        inForce = report.attempt(field + ", with its address,", inForce, wanted, () -> listen(wanted));
        return inForce;
    }

    private void listen(Optional<InetSocketAddress> address) throws IOException {
        if (port.isEmpty() && address.isPresent()) {
            port = Optional.of(server.get());
        }
        if (port.isPresent()) {
            port.get().listen(address);
        }
    }

    @Override
    public synchronized void close() {
        if (port.isPresent()) {
            port.get().close();
        }
    }
}
