package io.cglet.agent.pods;

import io.cglet.agent.base.Futures;
import io.cglet.agent.managers.service.Proxy;
import io.cglet.agent.policy.service.AllocatedService;
import io.cglet.agent.policy.service.ProxyPlan;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** A kernel and a state file for Services, which outlive the agent. */
final class FakeProxy implements Proxy {
    /** Every plan that was put in force. */
    final List<ProxyPlan> applied = new ArrayList<>();

    /** While set, plans fail with this message. */
    Optional<String> fault = Optional.empty();

    /** While set, plans wait in {@link #held}. */
    boolean slow;

    final Deque<Runnable> held = new ArrayDeque<>();
    Runnable disturb = () -> {};

    private final Executor background;
    private Optional<List<AllocatedService>> stored = Optional.empty();

    FakeProxy(Executor background) {
        this.background = background;
    }

    /** Those of the pods that the kernel sends connections to. */
    List<String> serving() {
        return applied.isEmpty()
                ? List.of()
                : applied.get(applied.size() - 1).services().stream()
                        .flatMap(it -> it.serving().stream())
                        .map(pod -> pod.key().name())
                        .distinct()
                        .sorted()
                        .toList();
    }

    @Override
    public Optional<List<AllocatedService>> recover() {
        return stored;
    }

    @Override
    public CompletableFuture<Result> apply(ProxyPlan plan, Runnable disturbed) {
        disturb = disturbed;
        return Futures.submit(slow ? held::add : background, () -> {
            stored = Optional.of(plan.allocations()).filter(all -> !all.isEmpty());
            if (fault.isPresent()) {
                throw new IOException(fault.get());
            }
            applied.add(plan);
            return Result.PLAIN;
        });
    }

    @Override
    public void release() {
        throw new UnsupportedOperationException("the reconciler never calls this");
    }
}
