package io.cglet.agent.report.metrics;

import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;

/** {@code /healthz}, and {@code /metrics/slis}, which has its checks' results under the kubelet's names. Thread-safe. */
final class HealthChecks {
    private final BooleanSupplier loopIsStuck;
    private final AtomicLong passed = new AtomicLong();
    private final AtomicLong failed = new AtomicLong();

    HealthChecks(BooleanSupplier loopIsStuck) {
        this.loopIsStuck = loopIsStuck;
    }

    Routes.Answer check() {
        boolean stuck = loopIsStuck.getAsBoolean();
        (stuck ? failed : passed).incrementAndGet();
        return stuck ? Routes.Answer.text(500, "the sync loop is stuck\n") : Routes.Answer.text(200, "ok");
    }

    Families families() {
        Families families = new Families();
        add(families, "ping", true, passed.get() + failed.get(), 0);
        add(families, "syncloop", !loopIsStuck.getAsBoolean(), passed.get(), failed.get());
        return families;
    }

    private static void add(Families families, String name, boolean passes, long successes, long errors) {
        Families.Series series = families.labelled("name", name, "type", "healthz");
        series.add("kubernetes_healthcheck", passes ? 1 : 0, "1 if the check passes.");
        Map.of("success", successes, "error", errors)
                .forEach((status, count) -> series.with("status", status)
                        .add("kubernetes_healthchecks_total", count, "Checks, by result."));
    }
}
