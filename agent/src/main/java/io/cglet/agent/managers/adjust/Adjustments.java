package io.cglet.agent.managers.adjust;

import io.cglet.agent.base.Futures;
import io.cglet.agent.policy.resources.Adjustment;
import io.cglet.agent.policy.resources.Amounts;
import io.cglet.agent.policy.resources.NodeResources;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Makes and undoes adjustments, each with its event. Under {@code cglet.adjustments: report} there is only the event. */
final class Adjustments {
    private static final String ADJUSTED = "Adjusted";

    /** One of a workload's possible adjustments. */
    private record Slot(Adjustable workload, Class<?> kind, String about) {}

    final AdjustmentManager.Context context;
    final List<Adjustables> kinds;
    final Meter meter;

    /** The last thing said of what was not done, so that it is not said in each pass. */
    private final Map<Slot, String> said = new HashMap<>();

    /** Why no throttle may be written, if none may. */
    Optional<String> noThrottles = Optional.empty();

    Adjustments(AdjustmentManager.Context context, List<Adjustables> kinds) {
        this.context = context;
        this.kinds = kinds;
        this.meter = context.meter();
    }

    boolean onlyReports() {
        return context.config().get().onlyReportsAdjustments();
    }

    NodeResources allocatable() {
        return context.capacity().get().allocatable(context.config().get());
    }

    Adjustable.Headroom spareMemory() {
        return new Adjustable.Headroom(
                allocatable().memoryBytes().orElse(Long.MAX_VALUE)
                        - kinds.stream()
                                .mapToLong(Adjustables::takenMemoryBytes)
                                .sum(),
                "the rest of the node's allocatable memory is requested");
    }

    /** Does work that may block, and comes back to the loop. */
    <T> void inBackground(Callable<T> work, Consumer<T> done, Consumer<Throwable> failed) {
        Futures.whenDone(Futures.submit(context.slow(), work), context.loop(), done, failed);
    }

    void failure(String what, Throwable failure) {
        context.events().failure(context.events().node(), what, failure);
    }

    static <T extends Adjustment> Stream<T> all(Adjustable workload, Class<T> kind) {
        return workload.adjustments().stream().filter(kind::isInstance).map(kind::cast);
    }

    static <T extends Adjustment> Optional<T> find(Adjustable workload, Class<T> kind, String about) {
        return all(workload, kind).filter(it -> it.about().equals(about)).findFirst();
    }

    /** {@code because} ends the event's sentence. Without it there is no event. */
    void put(Adjustable workload, Adjustment next, Optional<String> because) {
        Slot slot = new Slot(workload, next.getClass(), next.about());
        Optional<String> message = because.map(why -> next.describe() + why);
        if (onlyReports()) {
            message.filter(any -> isNews(slot, next.describe()))
                    .ifPresent(text -> tell(workload, "Reported only: " + text));
        } else if (next instanceof Adjustment.Throttle && noThrottles.isPresent()) {
            refuse(workload, next.getClass(), next.about(), "Not done: " + next.describe() + ". " + noThrottles.get());
        } else if (!workload.adjustments().contains(next)) {
            said.remove(slot);
            workload.setAdjustments(Stream.concat(others(slot), Stream.of(next)).toList());
            message.ifPresent(text -> tell(workload, text));
        }
    }

    /** For what would be done in many small steps. It is said once. */
    void report(Adjustable workload, Class<? extends Adjustment> kind, String about, String message) {
        if (isNews(new Slot(workload, kind, about), message)) {
            tell(workload, "Reported only: " + message);
        }
    }

    /** The message is for the event, if there was such an adjustment. */
    void drop(Adjustable workload, Class<? extends Adjustment> kind, String about, Optional<String> message) {
        Slot slot = new Slot(workload, kind, about);
        if (onlyReports()) {
            said.remove(slot);
        }
        if (find(workload, kind, about).isPresent()) {
            workload.setAdjustments(others(slot).toList());
            message.filter(any -> workload.isRunning()).ifPresent(text -> tell(workload, text));
        }
    }

    private static Stream<Adjustment> others(Slot slot) {
        return slot.workload().adjustments().stream()
                .filter(it -> !slot.kind().isInstance(it) || !it.about().equals(slot.about()));
    }

    private void tell(Adjustable workload, String message) {
        context.events().normal(workload.subject(), ADJUSTED, workload.eventPrefix() + message);
    }

    void refuse(Adjustable workload, Class<? extends Adjustment> kind, String about, String message) {
        if (isNews(new Slot(workload, kind, about), message)) {
            context.events().warning(workload.subject(), "AdjustmentRefused", workload.eventPrefix() + message);
        }
    }

    /** Says so if an annotation that raises limits has none to raise. */
    void requireLimitBelow(Adjustable workload, String annotation, String resource, long most) {
        if (workload.parts().stream()
                .mapToLong(it -> it.limits().of(resource))
                .noneMatch(limit -> limit > 0 && limit < most)) {
            refuse(
                    workload,
                    Adjustment.class,
                    annotation,
                    annotation + " does nothing, since there is no " + resource + " limit below "
                            + Amounts.format(resource, most) + " to raise");
        }
    }

    private boolean isNews(Slot slot, String text) {
        return !text.equals(said.put(slot, text));
    }

    void forgetGone() {
        said.keySet().removeIf(slot -> !slot.workload().isPresent());
    }
}
