package io.cglet.agent.app;

import io.cglet.agent.base.Failures;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;

/** What a daemon has opened, so that a failure half-way leaks nothing. It is closed in reverse order. */
final class Resources implements Closeable {
    private final Deque<AutoCloseable> opened = new ArrayDeque<>();

    <T extends AutoCloseable> T add(T resource) {
        opened.push(resource);
        return resource;
    }

    @Override
    public void close() throws IOException {
        while (!opened.isEmpty()) {
            try {
                opened.pop().close();
            } catch (Exception e) {
                throw new IOException(Failures.describe(e), e);
            }
        }
    }
}
