package io.cglet.cli.node;

import io.cglet.agent.app.Daemon;
import io.cglet.agent.base.Threads;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;

/** Runs the agent's loop apart from the thread that prints. */
final class AgentThread {
    private AgentThread() {}

    static Future<Void> start(Daemon agent, EventPrinter printer) {
        FutureTask<Void> task = new FutureTask<>(() -> {
            agent.run();
            return null;
        });
        Threads.named("loop")
                .newThread(() -> {
                    task.run();
                    printer.wake();
                })
                .start();
        return task;
    }
}
