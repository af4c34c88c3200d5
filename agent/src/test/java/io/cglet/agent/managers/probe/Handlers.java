package io.cglet.agent.managers.probe;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.cglet.agent.model.api.Container;
import io.cglet.agent.model.manifest.ManifestReader;
import io.cglet.agent.pods.ActionRequest;
import io.cglet.agent.pods.Outcome;
import io.cglet.agent.runtime.Run;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Runs the handler of a host pod, as a manifest writes it, as a probe or a hook. */
final class Handlers {
    static final String NODE_ADDRESS = "127.0.0.2";
    static final Duration AMPLE = Duration.ofSeconds(60);

    private static final LiveActions ACTIONS = new LiveActions();
    private static final Run PLAIN_PROCESS = (Run) Proxy.newProxyInstance(
            Run.class.getClassLoader(), new Class<?>[] {Run.class}, InvocationHandler::invokeDefault);

    private Handlers() {}

    static Outcome probe(String handler) {
        return probe(handler, AMPLE).join();
    }

    static CompletableFuture<Outcome> probe(String handler, Duration timeout) {
        return run(handler, PLAIN_PROCESS, Optional.of(timeout));
    }

    static CompletableFuture<Outcome> hook(String handler) {
        return run(handler, PLAIN_PROCESS, Optional.empty());
    }

    static CompletableFuture<Outcome> run(String handler, Run run, Optional<Duration> timeout) {
        String pod =
                "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: app, livenessProbe: {"
                        + handler + "}}]}}";
        Container container = new ManifestReader(true)
                .read("pod.yaml", pod.getBytes(UTF_8))
                .workloads()
                .get(0)
                .template()
                .spec()
                .containers()
                .get(0);
        return ACTIONS.run(new ActionRequest(
                container.livenessProbe().orElseThrow().action(), container, run, NODE_ADDRESS, timeout));
    }
}
