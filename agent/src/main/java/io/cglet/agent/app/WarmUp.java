package io.cglet.agent.app;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Futures;
import io.cglet.agent.base.Threads;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.runtime.cri.CriRuntime;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.FutureTask;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Spends the idle time of an agent that starts without pods on the code that its first pod needs. A JVM's first run of
 * that code takes several times as long as the next.
 */
final class WarmUp {
    private static final Logger LOG = LoggerFactory.getLogger(WarmUp.class);
    private static final String SAMPLE =
            "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}";

    private WarmUp() {}

    /** Call it before the loop runs. Closing the result waits until the work has tidied up. */
    static Closeable start(AgentOptions options, AgentParts parts) {
        if (!parts.source().current().workloads().isEmpty()
                || !parts.reconciler().queries().views(key -> true, false).isEmpty()) {
            return () -> {};
        }
        NodeConfig config = parts.reconciler().policy().config();
        boolean expectsImages =
                options.isRealRoot() && !options.runsAllAsHostPods(config) && CriRuntime.hasSocket(config.images());
        Runnable work = expectsImages
                ? () -> rehearse(options.stateDir().path().resolve("rehearsal"))
                : () -> parts.reader().read("sample", SAMPLE.getBytes(UTF_8));
        FutureTask<Void> task = new FutureTask<>(work, null);
        Threads.pool("rehearsal", 1).execute(task);
        return () -> Futures.get(task);
    }

    private static void rehearse(Path folder) {
        try {
            LOG.debug("The rehearsal of a first pod had these events: {}", ImageRehearsal.perform(folder));
        } catch (IOException | RuntimeException e) {
            LOG.debug("The rehearsal of a first pod failed, which costs only speed: {}", Failures.describe(e));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
