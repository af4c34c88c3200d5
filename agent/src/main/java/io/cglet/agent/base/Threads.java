package io.cglet.agent.base;

import java.util.concurrent.ExecutorService;
import java.util.concurrent.ThreadFactory;

/** The agent's threads: named, bounded in number, and never blocking the JVM's exit. */
public final class Threads {

    private Threads() {}

    public static ThreadFactory named(String name) {
        return task -> {
            Thread thread = new Thread(task, "cglet-" + name);
            thread.setDaemon(true);
            return thread;
        };
    }

    /** Its threads end when idle, and its tasks run even while the machine has no pid for a new one. */
    public static ExecutorService pool(String name, int size) {
        return new WorkerPool(size, named(name));
    }

    /** A scheduled executor would keep a task's failure to itself, and an ordinary one would end its thread. */
    public static Runnable reportingFailures(Runnable task) {
        return () -> {
            try {
                task.run();
            } catch (RuntimeException | OutOfMemoryError e) {
                Thread.currentThread().getUncaughtExceptionHandler().uncaughtException(Thread.currentThread(), e);
            }
        };
    }
}
