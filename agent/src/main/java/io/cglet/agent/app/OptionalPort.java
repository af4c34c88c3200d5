package io.cglet.agent.app;

import io.cglet.agent.base.Io;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.report.metrics.ReadOnlyPort;
import io.cglet.agent.report.metrics.Routes;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Optional;

/** The read-only port, which a reload can open, move or close. None of its code is loaded until it is first asked for. */
final class OptionalPort implements Closeable {
    private final Io.Supplier<Routes> routes;
    private Optional<ReadOnlyPort> port = Optional.empty();
    private Optional<InetSocketAddress> inForce = Optional.empty();

    OptionalPort(Io.Supplier<Routes> routes) {
        this.routes = routes;
    }

    /** At start-up, when a port that is taken is an error. */
    synchronized void open(Optional<InetSocketAddress> address) throws Refusal {
        try {
            listen(address);
            inForce = address;
        } catch (IOException e) {
            throw Refusal.of(e.getMessage() + "; change readOnlyPort or address in the configuration");
        }
    }

    /** Returns the address that is in force. */
    synchronized Optional<InetSocketAddress> reload(Optional<InetSocketAddress> wanted, ReloadReport report) {
        inForce = report.attempt("readOnlyPort, with its address,", inForce, wanted, () -> listen(wanted));
        return inForce;
    }

    private void listen(Optional<InetSocketAddress> address) throws IOException {
        if (port.isEmpty() && address.isPresent()) {
            port = Optional.of(new ReadOnlyPort(routes.get()));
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
