package io.cglet.agent.managers.cgroup;

import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Io;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.PodAnnotations;
import io.cglet.agent.model.api.Quantity;
import io.cglet.agent.model.api.ResourcePolicy;
import io.cglet.agent.policy.resources.PlannedCgroup;
import io.cglet.agent.policy.resources.TargetPlan;
import io.cglet.agent.report.events.Subject;
import io.cglet.agent.report.targets.TargetRecord;
import io.cglet.agent.report.targets.TargetRecords;
import io.cglet.cgroupfs.Bytes;
import io.cglet.cgroupfs.CgroupPath;
import io.cglet.cgroupfs.CgroupSettings;
import io.cglet.cgroupfs.Cgroups;
import io.cglet.cgroupfs.Convergence;
import io.cglet.cgroupfs.Limit;
import io.cglet.cgroupfs.Setting;
import io.cglet.cgroupfs.systemd.Unit;
import io.cglet.cgroupfs.systemd.UnitOverrides;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;

/**
 * Some settings of a cgroup that has another owner. They are written directly, which is quick and holds back a memory
 * limit that would kill. If the cgroup is a unit's, systemd is then told the same, or its next reload would undo them.
 */
final class ForeignCgroup {
    /** @param units empty on a machine without systemd */
    record Context(
            ManagedCgroups.Context kernel,
            Optional<UnitOverrides> units,
            TargetRecords records,
            Bytes pageSize,
            Bytes machineMemory) {}

    /** Hears what was written, as words for an event. */
    interface Listener {
        void applied(TargetRecord record, List<String> changes);

        void repaired(TargetRecord record, int values);

        /** The record is as it was before. */
        void restored(TargetRecord record, Set<Setting> settings);
    }

    /**
     * What adjustments add to a plan, beyond the limits that they have raised in it.
     *
     * @param throttle puts on the plan what must not outlive the agent
     * @param memoryCeilingBytes systemd is told this in place of each step on the way, since it takes the throttles off
     *     whenever it is told anything. Its reloads then kill nothing. Zero for none
     */
    record Adjusting(
            Optional<TargetRecord.Adjusted> all, UnaryOperator<PlannedCgroup> throttle, long memoryCeilingBytes) {
        static final Adjusting NONE = new Adjusting(Optional.empty(), UnaryOperator.identity(), 0);
    }

    private record Kept(ManagedCgroups cgroups, PlannedCgroup planned, Subject subject) {}

    private final Context context;
    private final Cgroups cgroups;
    private final CgroupPath path;
    private final ForeignFiles files;
    private final OwningUnit owner;
    private final Listener listener;

    private TargetRecord record;
    private Optional<Kept> kept = Optional.empty();
    private Optional<String> failure = Optional.empty();
    private Optional<String> restoreWaits = Optional.empty();

    /** A record without settings is not stored. */
    ForeignCgroup(Context context, TargetRecord record, Listener listener) {
        this.context = context;
        this.cgroups = context.kernel().cgroups();
        this.path = record.path();
        this.files = new ForeignFiles(cgroups, path, context.pageSize());
        this.owner = new OwningUnit(context.units(), files);
        this.record = record;
        this.listener = listener;
    }

    TargetRecord record() {
        return record;
    }

    Set<Setting> available() {
        return files.available();
    }

    boolean exists() {
        return cgroups.exists(path);
    }

    /** What the cgroup would hold without cglet, as far as its files tell. */
    CgroupSettings ownersValues() {
        return files.parse(ownersFiles());
    }

    private Map<String, String> ownersFiles() {
        Map<String, String> texts = files.current();
        texts.keySet().removeAll(record.plannedFiles().keySet());
        texts.putAll(record.originalFiles());
        return texts;
    }

    /** Gives back the settings that the plan no longer has, and takes and keeps those that it has. */
    void follow(TargetPlan plan, Optional<NamespacedName> policy, Subject subject, Adjusting adjusting) {
        owner.setMemoryCeiling(adjusting.memoryCeilingBytes());
        attempt(() -> {
            noteOwnersWrites();
            boolean isAdjustment = !adjusting.all().equals(record.adjusted());
            PlannedCgroup lasting =
                    withUnchanged(Objects.requireNonNull(plan.cgroups().get(path)), plan.unchanged());
            PlannedCgroup planned = adjusting.throttle().apply(lasting);
            Set<Setting> throttled = planned.reasons().keySet().stream()
                    .filter(it -> !Objects.equals(
                            planned.reasons().get(it), lasting.reasons().get(it)))
                    .collect(Collectors.toSet());
            boolean losesSettings = !lasting.reasons()
                    .keySet()
                    .containsAll(record.lasting().settings().keySet());
            unthrottle(record.throttled().stream()
                    .filter(it -> losesSettings || !throttled.contains(it))
                    .collect(Collectors.toSet()));
            release(record.lasting().settingsExcept(lasting.reasons().keySet()), plan.kubelets());
            Map<Setting, TargetRecord.Held> taken = take(planned, plan.setBy(), lasting, throttled);
            if (!planned.reasons().isEmpty()) {
                store(record.withSettings(taken).withPolicy(policy).withAdjusted(adjusting.all()));
            }
            if (kept.filter(it -> it.planned()
                            .reasons()
                            .keySet()
                            .equals(planned.reasons().keySet()))
                    .isEmpty()) {
                stopKeeping();
            }
            if (!planned.reasons().isEmpty()) {
                ManagedCgroups managed = kept.map(Kept::cgroups)
                        .orElseGet(() -> new ManagedCgroups(
                                context.kernel(), Optional.of(planned.reasons().keySet())));
                kept = Optional.of(new Kept(managed, planned, subject));
                write(kept.get(), isAdjustment);
            }
        });
    }

    /** Whether a unit that has stopped would start with just these values. */
    boolean holds(TargetPlan plan) {
        PlannedCgroup planned =
                withUnchanged(Objects.requireNonNull(plan.cgroups().get(path)), plan.unchanged());
        return files.render(planned.settings(), planned.reasons().keySet())
                .equals(record.lasting().plannedFiles());
    }

    /** Repairs drift, and tries again what has to wait. After a failure, the next {@link #follow} does. */
    void check(Moment now) {
        kept.filter(it -> it.cgroups().isCheckDue(now)).ifPresent(it -> {
            if (failure.isEmpty()) {
                attempt(() -> {
                    noteOwnersWrites();
                    write(it, false);
                });
            } else {
                converge(it);
            }
        });
    }

    Optional<Moment> nextCheck() {
        return kept.flatMap(it -> it.cgroups().nextCheck());
    }

    /** The watches of a cgroup end with it, and what its successor holds at first is no drift. */
    void noteRecreated() {
        kept.ifPresent(it -> it.cgroups().release(path));
    }

    private void stopKeeping() {
        kept.ifPresent(it -> it.cgroups().releaseAll());
        kept = Optional.empty();
    }

    /** Leaves the values as they are, except for throttles, which nothing would take off later. */
    void leave() {
        stopKeeping();
        if (!record.throttled().isEmpty()) {
            attempt(() -> unthrottle(record.throttled()));
        }
    }

    /** Where only a throttle has made a setting cglet's, what the owner writes meanwhile is what it is to get back. */
    private void noteOwnersWrites() throws IOException {
        Set<Setting> borrowed =
                record.settingsExcept(record.lasting().settings().keySet());
        if (borrowed.isEmpty() || kept.filter(it -> it.cgroups().isSettled()).isEmpty()) {
            return;
        }
        Map<Setting, TargetRecord.Held> next = new TreeMap<>(record.settings());
        next.replaceAll((setting, held) -> {
            Map<String, String> now = files.current();
            now.keySet().retainAll(held.planned().keySet());
            return borrowed.contains(setting) && !now.equals(held.planned()) && exists()
                    ? new TargetRecord.Held(now, held.planned(), held.setBy(), held.reason(), held.unthrottled())
                    : held;
        });
        store(record.withSettings(next));
    }

    /** systemd never knew of them. */
    private void unthrottle(Set<Setting> going) throws IOException {
        if (going.isEmpty()) {
            return;
        }
        stopKeeping();
        TargetRecord next = record.unthrottling(going);
        Map<String, String> texts = ownersFiles();
        texts.putAll(next.plannedFiles());
        List<Convergence.Failure> failures =
                exists() ? files.restore(files.parse(texts), going).failures() : List.of();
        if (!failures.isEmpty() && exists()) {
            throw new IOException(failures.get(0).message());
        }
        store(next);
    }

    /** The record keeps what cannot be given back yet. */
    void releaseAll() {
        leave();
        attempt(() -> release(record.settings().keySet(), new PlannedCgroup(CgroupSettings.DEFAULTS, Map.of())));
    }

    /** Takes it that the IO limits there are cglet's, and that there were none before. */
    void adoptIoLimits() throws IOException {
        Map<String, String> texts = files.render(files.parse(files.current()), Set.of(Setting.IO_MAX));
        store(record.withSettings(Map.of(
                Setting.IO_MAX,
                new TargetRecord.Held(Map.of(), texts, PodAnnotations.IO, PodAnnotations.IO, Optional.empty()))));
    }

    Optional<String> failure() {
        return failure.or(() -> kept.flatMap(it -> it.cgroups().failureOf(path)));
    }

    Optional<String> restoreWait() {
        return restoreWaits;
    }

    /** Why a memory limit is not written yet, be it the planned or the original one. */
    Optional<String> memoryWait() {
        return restoreWaits.or(
                () -> kept.map(Kept::cgroups).filter(it -> it.isHeldBack(path)).flatMap(it -> it.trouble(path)));
    }

    private void attempt(Io.Task work) {
        try {
            work.run();
            failure = Optional.empty();
        } catch (IOException | RuntimeException e) {
            failure = Optional.of(Failures.describeAny(e));
        }
    }

    private PlannedCgroup withUnchanged(PlannedCgroup planned, Set<Setting> unchanged) {
        Map<Setting, String> reasons = new TreeMap<>(planned.reasons());
        record.settings().forEach((setting, held) -> {
            if (unchanged.contains(setting)) {
                reasons.put(setting, held.reason());
            }
        });
        if (reasons.equals(planned.reasons())) {
            return planned;
        }
        Set<Setting> taken = new TreeSet<>(unchanged);
        if (unchanged.contains(Setting.CPU_BURST) && !reasons.containsKey(Setting.CPU_QUOTA)) {
            taken.add(Setting.CPU_QUOTA); // a burst counts only with one
        }
        Map<String, String> texts = files.current();
        texts.putAll(record.lasting().plannedFiles());
        return new PlannedCgroup(planned.settings().taking(taken, files.parse(texts)), reasons);
    }

    /** Nothing is written unless what it replaces is on record. */
    private Map<Setting, TargetRecord.Held> take(
            PlannedCgroup planned, Map<Setting, String> setBy, PlannedCgroup lasting, Set<Setting> throttled) {
        Map<Setting, TargetRecord.Held> next = new TreeMap<>(record.settings());
        planned.reasons().forEach((setting, reason) -> {
            Map<String, String> texts = files.render(planned.settings(), Set.of(setting));
            Map<String, String> original = Optional.ofNullable(next.get(setting))
                    .map(TargetRecord.Held::original)
                    .orElseGet(() -> {
                        Map<String, String> found = files.current();
                        found.keySet().retainAll(texts.keySet());
                        return found;
                    });
            Optional<Map<String, String>> unthrottled = Optional.of(setting)
                    .filter(throttled::contains)
                    .map(it -> lasting.reasons().containsKey(it)
                            ? files.render(lasting.settings(), Set.of(it))
                            : Map.of());
            next.put(
                    setting,
                    new TargetRecord.Held(original, texts, setBy.getOrDefault(setting, reason), reason, unthrottled));
        });
        return next;
    }

    private void store(TargetRecord next) throws IOException {
        if (next.equals(record)) {
            return;
        }
        if (next.settings().isEmpty()) {
            context.records().delete(path);
        } else {
            context.records().save(next);
        }
        record = next;
    }

    private void write(Kept it, boolean isAdjustment) throws IOException {
        Map<String, String> before = files.current();
        Optional<ManagedCgroups.Result> result = converge(it);
        boolean drifted = result.filter(done -> !done.drift().isEmpty()).isPresent();
        if (drifted
                || result.filter(done -> !isAdjustment && !done.intended().isEmpty())
                        .isPresent()) {
            owner.forgetTold(); // the other writer may have gone through systemd
        }
        try {
            if (owner.tell(record, this::store)) {
                // It has enabled the controllers that were missing, and written every file in its own way.
                it.cgroups().release(path);
                converge(it);
            }
        } finally {
            if (result.isPresent() && !drifted && !isAdjustment) {
                reportChangesSince(before);
            }
        }
    }

    private Optional<ManagedCgroups.Result> converge(Kept it) {
        Optional<ManagedCgroups.Result> result = it.cgroups()
                .keep(
                        Map.of(path, it.planned()),
                        it.subject(),
                        false,
                        context.kernel().clock().now());
        result.ifPresent(done -> listener.repaired(record, done.drift().size()));
        return result;
    }

    /** From the files, since systemd is the first to write those of a controller that it has just enabled. */
    private void reportChangesSince(Map<String, String> before) {
        Map<String, String> after = files.current();
        Map<String, String> usual =
                files.render(CgroupSettings.DEFAULTS, record.settings().keySet());
        List<String> changes = new ArrayList<>();
        record.lasting().plannedFiles().forEach((file, planned) -> {
            String was = before.getOrDefault(file, usual.get(file));
            if (planned.equals(after.get(file)) && !planned.equals(was)) {
                changes.add((file + " from \"" + was + "\" to \"" + planned + "\"").replace("\n", "; "));
            }
        });
        if (!changes.isEmpty()) {
            listener.applied(record, changes);
        }
    }

    private void release(Set<Setting> surplus, PlannedCgroup kubelets) throws IOException {
        restoreWaits = Optional.empty();
        if (surplus.isEmpty()) {
            return;
        }
        Set<Setting> going = EnumSet.copyOf(surplus);
        if (going.contains(Setting.CPU_QUOTA) && record.settings().containsKey(Setting.CPU_BURST)) {
            going.add(Setting.CPU_BURST); // the kernel would refuse the owner's quota if it is below the burst
        }
        Optional<Unit> unit = owner.find(record);
        CgroupSettings back = restoredValues(unit, kubelets);
        Convergence first = files.restore(back, owner.directly(record, going, unit));
        if (!first.heldBack().isEmpty()) {
            Convergence.HeldBack held = first.heldBack().get(0);
            if (!cgroups.reclaimTo(path, held.wanted())
                    || !files.restore(back, owner.directly(record, going, unit))
                            .heldBack()
                            .isEmpty()) {
                restoreWaits = Optional.of(path + " uses more than its own memory limit of "
                        + Quantity.ofBytes(held.wanted().value()) + ", which is restored once that is enough");
                going.removeAll(Set.of(Setting.MEMORY_MAX, Setting.SWAP_MAX));
            }
        }
        if (!going.isEmpty()) {
            stopKeeping();
            finishRelease(going, unit, back);
        }
    }

    private void finishRelease(Set<Setting> going, Optional<Unit> unit, CgroupSettings back) throws IOException {
        owner.release(record, going, unit);
        // Again, since systemd has written its defaults over what the owner had written past it.
        List<Convergence.Failure> failures =
                files.restore(back, owner.directly(record, going, unit)).failures();
        if (!failures.isEmpty() && exists()) {
            throw new IOException(failures.get(0).message());
        }
        TargetRecord before = record;
        Map<Setting, TargetRecord.Held> rest = new TreeMap<>(record.settings());
        rest.keySet().removeAll(going);
        store(record.withSettings(rest));
        if (exists() || before.outlivesCgroup()) {
            listener.restored(before, going);
        }
    }

    /** A unit's memory limit is as its files have it now, and a resized pod's as its spec has. */
    private CgroupSettings restoredValues(Optional<Unit> unit, PlannedCgroup kubelets) {
        CgroupSettings values = ownersValues().taking(kubelets.reasons().keySet(), kubelets.settings());
        Limit unstated = record.kind() == ResourcePolicy.TargetKind.UNIT ? Limit.UNLIMITED : values.memoryMax();
        return unit.map(it -> values.withMemoryMax(
                        it.memoryMax(context.machineMemory()).orElse(unstated)))
                .orElse(values);
    }
}
