package io.cglet.agent.managers.adjust;

import io.cglet.agent.base.StatusReason;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.pods.Dependencies;
import io.cglet.agent.pods.PodEntry;
import io.cglet.agent.pods.PodStore;
import io.cglet.agent.policy.lifecycle.PodState;
import io.cglet.agent.policy.resources.Adjustment;
import io.cglet.agent.policy.resources.Amounts;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Makes and undoes adjustments, each with its event. Under {@code cglet.adjustments: report} there is only the event. */
final class Adjustments {
    private static final String ADJUSTED = "Adjusted";

    /** One of a pod's possible adjustments. */
    private record Slot(PodEntry pod, Class<?> kind, String about) {}

    final Dependencies deps;
    final PodStore store;
    final Meter meter;

    /** The last thing said of what was not done, so that it is not said in each pass. */
    private final Map<Slot, String> said = new HashMap<>();

    /** Why no throttle may be written, if none may. */
    Optional<String> noThrottles = Optional.empty();

    Adjustments(Dependencies deps, PodStore store, Meter meter) {
        this.deps = deps;
        this.store = store;
        this.meter = meter;
    }

    boolean onlyReports() {
        return store.config().onlyReportsAdjustments();
    }

    static <T extends Adjustment> Stream<T> all(PodEntry pod, Class<T> kind) {
        return pod.state().adjustments().stream().filter(kind::isInstance).map(kind::cast);
    }

    static <T extends Adjustment> Optional<T> find(PodEntry pod, Class<T> kind, String about) {
        return all(pod, kind).filter(it -> it.about().equals(about)).findFirst();
    }

    /** {@code because} ends the event's sentence. Without it there is no event. */
    void put(PodEntry pod, Adjustment next, Optional<String> because) {
        Slot slot = new Slot(pod, next.getClass(), next.about());
        Optional<String> message = because.map(why -> next.describe() + why);
        if (onlyReports()) {
            message.filter(any -> isNews(slot, next.describe()))
                    .ifPresent(text -> pod.normal(ADJUSTED, "Reported only: " + text));
        } else if (next instanceof Adjustment.Throttle && noThrottles.isPresent()) {
            refuse(pod, next.getClass(), next.about(), "Not done: " + next.describe() + ". " + noThrottles.get());
        } else if (!pod.state().adjustments().contains(next)) {
            said.remove(slot);
            store.update(
                    pod,
                    state -> state.withAdjustments(
                            Stream.concat(others(state, slot), Stream.of(next)).toList()));
            message.ifPresent(text -> pod.normal(ADJUSTED, text));
        }
    }

    /** The message is for the event, if there was such an adjustment. */
    void drop(PodEntry pod, Class<? extends Adjustment> kind, String about, Optional<String> message) {
        Slot slot = new Slot(pod, kind, about);
        if (onlyReports()) {
            said.remove(slot);
        }
        if (find(pod, kind, about).isPresent()) {
            store.update(pod, state -> state.withAdjustments(others(state, slot).toList()));
            message.filter(any -> pod.state().hasInstances()).ifPresent(text -> pod.normal(ADJUSTED, text));
        }
    }

    private static Stream<Adjustment> others(PodState state, Slot slot) {
        return state.adjustments().stream()
                .filter(it -> !slot.kind().isInstance(it) || !it.about().equals(slot.about()));
    }

    void refuse(PodEntry pod, Class<? extends Adjustment> kind, String about, String message) {
        if (isNews(new Slot(pod, kind, about), message)) {
            pod.warning("AdjustmentRefused", message);
        }
    }

    private boolean isNews(Slot slot, String text) {
        return !text.equals(said.put(slot, text));
    }

    /** Why the rules of its namespace would not let a container have these limits, in which zero is no change. */
    Optional<String> ruleAgainst(PodEntry pod, String container, Amounts limits) {
        Pod raised = Adjustment.resized(
                pod.podInfo().pod(), List.of(new Adjustment.Resize(container, Amounts.NONE, limits)));
        return store.admitHandlers()
                .violation(raised)
                .filter(any -> store.admitHandlers().violation(pod.pod()).isEmpty())
                .map(StatusReason::message);
    }

    void forgetGone() {
        said.keySet().removeIf(slot -> !store.contains(slot.pod()));
    }
}
