package io.cglet.agent.model.manifest;

import io.cglet.agent.model.document.Field;
import java.util.List;

/** A container's probes and lifecycle hooks. */
final class HandlerRules {
    private static final List<String> PROBES = List.of("startupProbe", "livenessProbe", "readinessProbe");

    private HandlerRules() {}

    static void check(Field container, long graceSeconds) {
        for (String name : PROBES) {
            if (container.get(name).isPresent()) {
                probe(container.get(name), container);
            }
        }
        for (String name : List.of("postStart", "preStop")) {
            Field hook = container.get("lifecycle", name);
            if (hook.isPresent()) {
                Rules.exactlyOne(hook, "exec", "httpGet", "tcpSocket", "sleep");
                action(hook, container);
                Field seconds = hook.get("sleep", "seconds");
                if (seconds.integer().orElse(0) > graceSeconds) {
                    seconds.error(
                            "is longer than the grace period of " + graceSeconds + " s",
                            "lower it, or raise terminationGracePeriodSeconds");
                }
                Rules.notNegative(hook.get("sleep"), "seconds");
            }
        }
    }

    private static void probe(Field probe, Field container) {
        Rules.exactlyOne(probe, "exec", "httpGet", "tcpSocket", "grpc");
        action(probe, container);
        Rules.notNegative(
                probe,
                "initialDelaySeconds",
                "timeoutSeconds",
                "periodSeconds",
                "successThreshold",
                "failureThreshold");
        Field grace = probe.get("terminationGracePeriodSeconds");
        if (probe.name().equals("readinessProbe")) {
            Rules.forbid(grace, "cannot be set on a readiness probe, which never stops a container", "remove it");
        } else if (probe.get("successThreshold").integer().orElse(1) > 1) {
            probe.get("successThreshold").error("must be 1 for a liveness or startup probe", "");
        }
        grace.requireRange(1, Long.MAX_VALUE);
    }

    private static void action(Field handler, Field container) {
        Field command = handler.get("exec", "command");
        if (handler.get("exec").isPresent() && command.items().isEmpty()) {
            command.error("is required", "");
        }
        for (String kind : List.of("httpGet", "tcpSocket", "grpc")) {
            port(handler.get(kind, "port"), container);
        }
        for (Field header : handler.get("httpGet", "httpHeaders").items()) {
            Names.HEADER.check(header.get("name"));
        }
    }

    private static void port(Field port, Field container) {
        if (port.integer().isPresent() || !port.hasText()) {
            port.requireRange(1, 65_535);
        } else if (port.text().matches("[0-9]+")) {
            port.error("a quoted value is read as a port name, which needs a letter", "remove the quotes");
        } else {
            Names.PORT.check(port);
            if (container.get("ports").items().stream()
                    .noneMatch(named -> named.get("name").is(port.text()))) {
                port.warn(
                        "the container has no port named \"" + port.text() + "\", so this probe or hook cannot succeed",
                        "name one under ports, or give the number");
            }
        }
    }
}
