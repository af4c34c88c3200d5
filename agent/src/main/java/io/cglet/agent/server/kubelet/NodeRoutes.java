package io.cglet.agent.server.kubelet;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.cglet.agent.base.Io;
import io.cglet.agent.base.Refusal;
import io.cglet.agent.base.net.StreamSlots;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.policy.lifecycle.ContainerState;
import io.cglet.agent.policy.lifecycle.LoggedRuns;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.lifecycle.RuntimeIds;
import io.cglet.agent.policy.lifecycle.SourceKind;
import io.cglet.agent.report.metrics.Routes;
import io.cglet.agent.report.status.PodView;
import io.cglet.agent.runtime.ContainerId;
import io.cglet.agent.runtime.LogQuery;
import io.cglet.agent.runtime.Runtimes;
import io.cglet.agent.runtime.StreamRequest;
import io.cglet.agent.runtime.StreamingServer;
import io.cglet.agent.source.apiserver.LocalNode;
import io.cglet.agent.source.apiserver.MirrorPods;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import java.time.Instant;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** What the node's HTTPS API answers, and to whom. Blocks. */
record NodeRoutes(LocalNode node, Authorizer callers, StreamSlots logReaders, boolean debuggingHandlers) {
    private static final List<String> STREAMS = List.of("exec", "attach", "portForward");

    void serve(Exchange exchange) throws IOException {
        Optional<ObjectNode> user = callers.identify(exchange.certificates(), exchange.token());
        if (user.isEmpty()) {
            exchange.answer(401, "Unauthorized");
            return;
        }
        List<String> path = Arrays.stream(exchange.path().split("/", -1))
                .filter(part -> !part.isEmpty())
                .toList();
        String route = path.isEmpty() ? "" : path.get(0);
        // A WebSocket begins with a GET, but the right to read must not be one to run commands.
        String verb = STREAMS.contains(route) || !exchange.method().equals("GET") ? "create" : "get";
        List<String> subresources = switch (route) {
            case "stats", "metrics" -> List.of(route);
            case "pods", "healthz", "configz" -> List.of(route, "proxy");
            default -> List.of("proxy");
        };
        if (callers.may(user.get(), verb, subresources)) {
            route(route, path, exchange);
        } else {
            exchange.answer(
                    403,
                    "Forbidden (user=" + user.get().path("user").asText() + ", verb=" + verb
                            + ", resource=nodes, subresource(s)=" + subresources + ")");
        }
    }

    private void route(String route, List<String> path, Exchange exchange) throws IOException {
        boolean ofPod = (route.equals("containerLogs") || STREAMS.contains(route))
                && path.size() == (route.equals("portForward") ? 3 : 4);
        if (ofPod && !debuggingHandlers) {
            exchange.answer(405, "Debug endpoints are disabled.");
        } else if (ofPod) {
            NamespacedName key = new NamespacedName(path.get(1), path.get(2));
            Optional<PodState> pod = find(key);
            if (pod.isEmpty()
                    || (path.size() == 4
                            && pod.get().pod().spec().container(path.get(3)).isEmpty())) {
                exchange.answer(
                        404,
                        pod.isEmpty()
                                ? "pod \"" + key + "\" does not exist on this node"
                                : "the pod has no container \"" + path.get(3) + "\"");
            } else if (route.equals("containerLogs")) {
                logsIfSlotFree(pod.get(), path.get(3), exchange);
            } else {
                exchange.relay(streamUrl(route, pod.get(), path.get(path.size() - 1), exchange));
            }
        } else if (!exchange.method().equals("GET")) {
            exchange.answer(405, "only GET is allowed here");
        } else if (path.equals(List.of("configz"))) {
            exchange.answer(
                    Routes.Answer.json(JsonNodeFactory.instance.objectNode().set("kubeletconfig", node.settings())));
        } else {
            exchange.answer(node.routes().get("/" + String.join("/", path)));
        }
    }

    /** The cluster knows a file's pod by its mirror's name. */
    private Optional<PodState> find(NamespacedName key) throws IOException {
        String name = node.identity().name();
        return node.pods(it -> it.equals(key) || MirrorPods.mirrorOf(it, name).equals(key)).stream()
                .map(PodView::state)
                .filter(pod -> key.equals(
                        pod.source() == SourceKind.API_SERVER ? pod.key() : MirrorPods.mirrorOf(pod.key(), name)))
                .max(Comparator.comparing(PodState::source));
    }

    private void logsIfSlotFree(PodState pod, String container, Exchange exchange) throws IOException {
        Optional<StreamSlots.Slot> free = exchange.takeSlot(logReaders);
        if (free.isEmpty()) {
            exchange.answer(429, "too many logs are being read from this node");
            return;
        }
        try (StreamSlots.Slot slot = free.get()) {
            logs(pod, container, exchange, exchange.stream(slot));
        }
    }

    private void logs(PodState pod, String container, Exchange exchange, OutputStream stream) throws IOException {
        int attempt = LoggedRuns.choose(pod, container, exchange.flag("previous"));
        OptionalLong sinceSeconds = number(exchange, "sinceSeconds");
        Optional<Instant> since = sinceSeconds.isPresent()
                ? Optional.of(Instant.now().minusSeconds(Math.min(sinceSeconds.getAsLong(), Integer.MAX_VALUE)))
                : exchange.parameter("sinceTime").map(Instant::parse);
        LogQuery query = new LogQuery(number(exchange, "tailLines"), since, exchange.flag("timestamps"));
        Capped out = new Capped(stream, number(exchange, "limitBytes").orElse(Long.MAX_VALUE));
        node.runtimes()
                .of(pod.pod())
                .copyLog(
                        new ContainerId(pod.uid(), pod.key(), container, attempt),
                        query,
                        () -> exchange.flag("follow")
                                && exchange.isOpen()
                                && out.left > 0
                                && Io.get(() -> node.pods(pod.key()::equals)).stream()
                                        .anyMatch(now ->
                                                LoggedRuns.stillRuns(now.state(), pod.uid(), container, attempt)),
                        out);
        out.close();
    }

    private static OptionalLong number(Exchange exchange, String name) throws Refusal {
        Optional<String> text = exchange.parameter(name);
        if (text.filter(it -> !it.matches("[0-9]{1,18}")).isPresent()) {
            throw Refusal.ofBadInput(name + " must be a whole number");
        }
        return text.stream().mapToLong(Long::parseLong).findFirst();
    }

    /** Drops what is beyond a number of bytes. */
    private static final class Capped extends FilterOutputStream {
        private long left;

        Capped(OutputStream out, long bytes) {
            super(out);
            left = bytes;
        }

        @Override
        public void write(byte[] bytes, int offset, int length) throws IOException {
            int taken = (int) Math.min(length, left);
            left -= taken;
            if (taken > 0) {
                out.write(bytes, offset, taken);
            }
        }
    }

    private URI streamUrl(String route, PodState pod, String container, Exchange exchange) throws IOException {
        StreamingServer runtime = node.runtimes()
                .cri()
                .filter(any -> !node.runtimes().isHostPod(pod.pod()))
                .map(Runtimes.Cri::streams)
                .orElseThrow(
                        () -> Refusal.of(
                                "a host pod is a plain process on the node, with no container to enter and no network of its own; use cglet exec there"));
        if (route.equals("portForward")) {
            return runtime.forwardUrl(
                    pod.uid(),
                    exchange.all("port").stream()
                            .flatMap(list -> Arrays.stream(list.split(",", -1)))
                            .map(Integer::valueOf)
                            .toList());
        }
        ContainerState state = pod.container(container);
        RuntimeIds ids = state.instance()
                .flatMap(run -> state.idsOf(run.attempt()))
                .orElseThrow(() -> Refusal.of("container \"" + container + "\" is not running"));
        List<String> command = route.equals("exec") ? exchange.all("command") : List.of();
        if (route.equals("exec") && command.isEmpty()) {
            throw Refusal.ofBadInput("give a command");
        }
        boolean tty = exchange.flag("tty");
        return runtime.streamUrl(
                ids,
                new StreamRequest(
                        command, exchange.flag("input"), exchange.flag("output"), exchange.flag("error") && !tty, tty));
    }
}
