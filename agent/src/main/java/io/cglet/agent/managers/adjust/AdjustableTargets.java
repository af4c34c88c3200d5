package io.cglet.agent.managers.adjust;

import io.cglet.agent.model.api.AdjustmentAnnotations;
import io.cglet.agent.policy.resources.Adjustment;
import io.cglet.agent.policy.resources.HeldTarget;
import io.cglet.agent.report.history.Watched;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.Failsafe;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.LongSupplier;
import java.util.stream.Stream;

/** The targets of policies. Another thread finds them and writes their values, since it may have to wait for systemd. */
public final class AdjustableTargets extends Adjustables {
    /** Takes all the adjustments of the {@link HeldTarget} with that ID. It must not block. */
    public interface Writer {
        void adjust(long id, List<Adjustment> adjustments);
    }

    private final LongSupplier requestedMemoryBytes;
    private final Set<AdjustableTarget> unwritten = new LinkedHashSet<>();
    private Map<Long, AdjustableTarget> targets = Map.of();
    private Writer writer = (id, adjustments) -> {};
    private List<Failsafe.Undo> armed = List.of();

    /** Takes what the pods of a kubelet on this machine request. */
    public AdjustableTargets(LongSupplier requestedMemoryBytes) {
        this.requestedMemoryBytes = requestedMemoryBytes;
    }

    /** Replaces the targets. Call it on the loop. */
    public void offer(List<HeldTarget> latest, Cgroups cgroups, Writer theirWriter) {
        writer = theirWriter;
        Map<Long, AdjustableTarget> next = new LinkedHashMap<>();
        for (HeldTarget held : latest) {
            AdjustableTarget target = Objects.requireNonNullElseGet(
                    targets.get(held.id()), () -> new AdjustableTarget(held, cgroups, unwritten::add));
            target.update(held);
            if (!targets.containsKey(held.id())
                    && held.asked().memoryCeilingBytes().isPresent()) {
                unwritten.add(target); // it has its ceiling until the first answer
            }
            next.put(held.id(), target);
        }
        targets.values().stream().filter(it -> !next.containsKey(it.id())).forEach(AdjustableTarget::end);
        targets = next;
    }

    /** These containers, and the targets whose usage has to be recorded too. */
    public List<Watched> watchedBeside(List<Watched> containers) {
        return Stream.concat(
                        containers.stream(),
                        targets.values().stream()
                                .filter(it -> !it.asked().autosize().isEmpty())
                                .map(AdjustableTarget::watched))
                .toList();
    }

    @Override
    List<Adjustable> asking() {
        return all().filter(it -> !it.asked().equals(AdjustmentAnnotations.NONE))
                .toList();
    }

    @Override
    Stream<Adjustable> all() {
        return targets.values().stream().map(it -> it);
    }

    @Override
    Optional<CgroupPath> commonCgroup() {
        return Optional.empty();
    }

    @Override
    long takenMemoryBytes() {
        return requestedMemoryBytes.getAsLong()
                + targets.values().stream()
                        .mapToLong(AdjustableTarget::takenMemoryBytes)
                        .sum();
    }

    @Override
    List<Failsafe.Undo> undos() {
        return targets.values().stream().flatMap(it -> it.undo().stream()).toList();
    }

    @Override
    boolean takeUndosChanged() {
        List<Failsafe.Undo> before = armed;
        armed = undos();
        return !armed.equals(before);
    }

    @Override
    void commit() {
        unwritten.forEach(it -> writer.adjust(it.id(), it.adjustments()));
        unwritten.clear();
    }
}
