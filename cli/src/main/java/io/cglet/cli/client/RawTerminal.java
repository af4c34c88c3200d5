package io.cglet.cli.client;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import io.cglet.agent.server.control.Wire;
import io.cglet.cli.render.SystemTerminal;
import java.io.IOError;
import java.io.IOException;
import org.jline.terminal.Attributes;
import org.jline.terminal.Size;

/** Passes keys on as they are typed, for a command that has a terminal of its own, and gives the terminal back however that ends. */
final class RawTerminal implements AutoCloseable {
    private final org.jline.terminal.Terminal terminal;
    private final Attributes usual;

    /** Tells the agent of the size, now and whenever it changes. */
    RawTerminal(Wire wire) throws IOException {
        terminal = SystemTerminal.open("leave out -t");
        usual = terminal.enterRawMode();
        Runtime.getRuntime().addShutdownHook(new Thread(this::close, "cglet-exec-restore"));
        Attributes raw = terminal.getAttributes();
        raw.setLocalFlag(Attributes.LocalFlag.ISIG, false);
        raw.setOutputFlag(Attributes.OutputFlag.OPOST, false);
        raw.setControlChar(Attributes.ControlChar.VMIN, 1);
        raw.setControlChar(Attributes.ControlChar.VTIME, 0);
        terminal.setAttributes(raw);
        terminal.handle(org.jline.terminal.Terminal.Signal.WINCH, signal -> sendSize(wire));
        sendSize(wire);
    }

    private void sendSize(Wire wire) {
        Size size = terminal.getSize();
        try {
            wire.send(JsonNodeFactory.instance
                    .objectNode()
                    .put("columns", size.getColumns())
                    .put("rows", size.getRows()));
        } catch (IOException ended) {
            // The command's exit code is on the way.
        }
    }

    @Override
    public synchronized void close() {
        try {
            terminal.setAttributes(usual);
            terminal.close();
        } catch (IOException | IOError | IllegalStateException hungUp) {
            // The terminal is gone, or has been given back already.
        }
    }
}
