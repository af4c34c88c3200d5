package io.cglet.cgroupfs.watch;

/** A subscription. */
@FunctionalInterface
public interface Watch extends AutoCloseable {
    /** Ends it; may be repeated. A callback that another thread has already set out to run may still finish. */
    @Override
    void close();
}
