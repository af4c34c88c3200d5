package io.cglet.agent.app;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Folders;
import io.cglet.agent.base.Threads;
import io.cglet.agent.model.config.NodeConfig;
import io.cglet.agent.runtime.cri.CriRuntime;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Spends the idle time of an agent that starts without pods on the code that its first pod needs. A JVM's first run of
 * that code takes several times as long as the next. Whatever goes wrong here costs only speed.
 */
final class WarmUp implements Closeable {
    private static final Logger LOG = LoggerFactory.getLogger(WarmUp.class);
    private static final Duration TIDYING_UP = Duration.ofSeconds(10);
    private static final String SAMPLE =
            "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}";

    interface Work {
        void run(CompletableFuture<?> unwanted) throws IOException, InterruptedException;
    }

    private final CompletableFuture<?> unwanted = new CompletableFuture<>();
    private final CompletableFuture<?> ended;

    WarmUp(Work work) {
        Runnable task = () -> {
            try {
                work.run(unwanted);
            } catch (IOException | InterruptedException e) {
                throw new CompletionException(e);
            }
        };
        ended = CompletableFuture.runAsync(task, Threads.pool("rehearsal", 1)).exceptionally(failure -> {
            LOG.debug("The warm-up failed: {}", Failures.describeAny(failure));
            return null;
        });
    }

    /** Call it before the source and the loop run. */
    static WarmUp start(AgentOptions options, AgentParts parts, boolean takesPods) {
        Path folder = options.stateDir().path().resolve("rehearsal");
        NodeConfig config = parts.reconciler().policy().config();
        boolean idle = takesPods
                && parts.source().current().workloads().isEmpty()
                && parts.reconciler().queries().views(key -> true, false).isEmpty();
        return new WarmUp(unwanted -> {
            Folders.remove(folder); // what an agent that was killed has left
            if (idle
                    && options.isRealRoot()
                    && !options.runsAllAsHostPods(config)
                    && CriRuntime.hasSocket(config.images())) {
                LOG.debug("The rehearsal had these events: {}", ImageRehearsal.perform(folder, unwanted));
            } else if (idle) {
                parts.reader().read("sample", SAMPLE.getBytes(UTF_8));
            }
        });
    }

    /** Ends the work, and waits for it to remove its files. */
    @Override
    public void close() {
        unwanted.complete(null);
        ended.copy()
                .completeOnTimeout(null, TIDYING_UP.toMillis(), TimeUnit.MILLISECONDS)
                .join();
    }
}
