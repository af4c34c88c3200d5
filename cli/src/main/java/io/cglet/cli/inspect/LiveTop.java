package io.cglet.cli.inspect;

import io.cglet.cli.render.SystemTerminal;
import java.io.IOError;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jline.terminal.Attributes;
import org.jline.terminal.Size;
import org.jline.terminal.Terminal;
import org.jline.utils.Display;
import org.jline.utils.InfoCmp.Capability;

/** Holds the terminal while {@code top} is live, and gives it back however that ends. */
final class LiveTop implements AutoCloseable {
    /** How soon a new size or a signal is noticed. */
    private static final long POLL_MILLIS = 100;

    /** The first rates come after this, so that the first screen is soon useful. */
    private static final Duration FIRST_INTERVAL = Duration.ofMillis(300);

    private final Terminal terminal;
    private final Attributes usual;
    private final Display display;
    private final AtomicBoolean resized = new AtomicBoolean(true);
    private volatile boolean interrupted;
    private boolean closed;

    private LiveTop(Terminal terminal) {
        this.terminal = terminal;
        this.usual = terminal.getAttributes();
        this.display = new Display(terminal, true);
    }

    static void run(TopState state, Duration interval, boolean colour) throws IOException {
        try (LiveTop top = new LiveTop(SystemTerminal.open("use --once"))) {
            // SIGTERM and SIGHUP end the JVM without leaving this block.
            Runtime.getRuntime().addShutdownHook(new Thread(top::close, "cglet-top-restore"));
            top.takeOver();
            top.loop(state, interval, colour);
        }
    }

    private synchronized void takeOver() {
        terminal.handle(Terminal.Signal.WINCH, signal -> resized.set(true));
        terminal.handle(Terminal.Signal.CONT, signal -> resized.set(true));
        terminal.handle(Terminal.Signal.INT, signal -> interrupted = true);
        terminal.handle(Terminal.Signal.QUIT, signal -> interrupted = true);
        terminal.enterRawMode();
        // Ctrl-Z would stop it with the screen still taken.
        Attributes raw = terminal.getAttributes();
        raw.setLocalFlag(Attributes.LocalFlag.ISIG, false);
        terminal.setAttributes(raw);
        terminal.puts(Capability.enter_ca_mode);
        terminal.puts(Capability.cursor_invisible);
    }

    private void loop(TopState state, Duration interval, boolean colour) throws IOException {
        TopState.Next next = TopState.Next.SAMPLE;
        while (next != TopState.Next.QUIT) {
            boolean asked = next == TopState.Next.SAMPLE && state.page() != TopState.Page.EXPLANATION;
            state.sample();
            long due = System.nanoTime()
                    + (asked ? Collections.min(List.of(FIRST_INTERVAL, interval)) : interval).toNanos();
            draw(state, colour);
            next = TopState.Next.DRAW;
            while (next == TopState.Next.DRAW && System.nanoTime() - due < 0) {
                int key = interrupted ? Keys.CLOSED : Keys.read(terminal.reader(), POLL_MILLIS);
                next = key == Keys.NONE ? next : state.press(key);
                if (next == TopState.Next.DRAW && (key != Keys.NONE || resized.get())) {
                    draw(state, colour);
                }
            }
        }
    }

    private synchronized void draw(TopState state, boolean colour) {
        if (closed) {
            return;
        }
        if (resized.getAndSet(false)) {
            // A serial line may report no size.
            Size size = terminal.getSize();
            display.resize(size.getRows() > 0 && size.getColumns() > 0 ? size : Size.of(80, 24));
            display.clear();
        }
        display.update(
                new ArrayList<>(new TopScreen(state, display.getColumns(), display.getRows(), colour).draw()), 0);
        terminal.flush();
    }

    @Override
    public synchronized void close() {
        if (closed) {
            return;
        }
        closed = true;
        try {
            // After a resize, tmux would leave parts of the last screen among the shell's lines.
            terminal.puts(Capability.clear_screen);
            terminal.puts(Capability.cursor_normal);
            terminal.puts(Capability.exit_ca_mode);
            terminal.flush();
            terminal.setAttributes(usual);
            terminal.close();
        } catch (IOException | IOError | IllegalStateException hungUp) {
            // The terminal is gone, or the library's own shutdown hook has restored it.
        }
    }
}
