package io.cglet.agent.app;

import java.io.Closeable;
import java.io.IOException;

/** What {@code cglet daemon} runs. One thread calls {@link #run}; any other may tell it to reload or to end. */
public interface Daemon extends Closeable {
    /** One line on what it does, and where. */
    String description();

    /** Returns when it has ended. */
    void run() throws IOException, InterruptedException;

    /** Reads the configuration again. Blocks briefly. */
    void reload();

    /** Makes {@link #run} return. Blocks briefly. */
    void leave();
}
