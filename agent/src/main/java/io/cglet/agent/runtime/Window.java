package io.cglet.agent.runtime;

import java.util.Optional;
import java.util.function.Consumer;

/** The size of the terminal that a command runs in. Thread-safe. */
public final class Window {
    public record Size(int columns, int rows) {}

    private Optional<Size> size = Optional.empty();
    private Consumer<Size> listener = unheard -> {};

    public synchronized void resize(Size next) {
        size = Optional.of(next);
        listener.accept(next);
    }

    /** The listener hears of the present size first. */
    public synchronized void follow(Consumer<Size> next) {
        listener = next;
        size.ifPresent(next);
    }
}
