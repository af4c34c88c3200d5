package io.cglet.agent.source.file;

import io.cglet.agent.base.Refusal;
import io.cglet.agent.model.api.ConfigObjects;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.PersistentVolumeClaim;
import io.cglet.agent.model.api.Policies;
import io.cglet.agent.model.document.Problem;
import io.cglet.agent.model.manifest.Footprint;
import io.cglet.agent.model.manifest.Manifests;
import io.cglet.agent.policy.lifecycle.SourceKind;
import io.cglet.agent.source.SourceSnapshot;
import io.cglet.cgroupfs.time.Moment;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Every local source of pods together: followed files, input that was read once, and applied objects. */
final class Catalog {
    private final ManifestTree tree;
    private final AppliedObjects applied;
    private final Map<String, Contents> readOnce;
    private final Supplier<List<PersistentVolumeClaim>> boundClaims;
    private final Consumer<Problem> conflicts;
    private Set<Problem> knownConflicts = Set.of();
    private SourceSnapshot desired = SourceSnapshot.unread(SourceKind.LOCAL, ConfigObjects.NONE, Policies.NONE);

    Catalog(
            ManifestTree tree,
            AppliedObjects applied,
            Map<String, Contents> readOnce,
            Supplier<List<PersistentVolumeClaim>> boundClaims,
            Consumer<Problem> conflicts) {
        this.tree = tree;
        this.applied = applied;
        this.readOnce = readOnce;
        this.boundClaims = boundClaims;
        this.conflicts = conflicts;
    }

    private void forEachSource(BiConsumer<String, Contents> action) {
        readOnce.forEach(action);
        for (ManifestFile file : tree.files()) {
            if (!file.yields()) {
                action.accept(file.path().toString(), file.accepted().contents());
            }
        }
        applied.all().forEach(object -> action.accept(object.origin(), object.contents()));
    }

    /** Reports each conflict once, when it arises. */
    SourceSnapshot merge() {
        Merge merge = new Merge(desired);
        forEachSource(merge::add);
        tree.files().stream()
                .filter(ManifestFile::yields)
                .map(file -> file.accepted().contents())
                .forEach(merge::addYielding);
        merge.holdToQuotas(boundClaims.get());
        merge.conflicts().stream()
                .filter(conflict -> !knownConflicts.contains(conflict))
                .forEach(conflicts);
        knownConflicts = merge.conflicts();
        Set<String> unknown = new HashSet<>(tree.unknownOrigins());
        unknown.addAll(applied.unknownOrigins());
        desired = merge.result(unknown);
        return desired;
    }

    /** Applies every object or, if another source holds any of them, none. Returns a line for each. */
    List<String> apply(Manifests manifests) throws IOException {
        List<AppliedObjects.Applied> objects = AppliedObjects.split(manifests);
        Optional<String> excess = applied.refusalOf(objects);
        if (excess.isPresent()) {
            throw Refusal.of("nothing was applied: " + excess.get() + "; " + Footprint.FIX);
        }
        Map<String, String> holders = holders();
        for (AppliedObjects.Applied object : objects) {
            for (String name : object.contents().objectNames()) {
                String holder = holders.getOrDefault(name, object.origin());
                if (!holder.equals(object.origin())) {
                    throw heldElsewhere(name, holder, "edit");
                }
            }
            Optional<String> immutable =
                    applied.find(object.origin()).flatMap(old -> old.contents().refusalOfEdit(object.contents()));
            if (immutable.isPresent()) {
                throw Refusal.of("nothing was applied: " + immutable.get()
                        + "; give the new version another name, or first run: " + object.deleteCommand());
            }
        }
        requireQuota(objects);
        List<String> lines = new ArrayList<>();
        for (AppliedObjects.Applied object : objects) {
            Optional<AppliedObjects.Applied> before = applied.find(object.origin());
            if (applied.isStored(object)) {
                lines.add(object.label() + " unchanged");
            } else {
                applied.put(object);
                lines.add(object.label() + (before.isEmpty() ? " created" : " configured"));
            }
        }
        return lines;
    }

    private void requireQuota(List<AppliedObjects.Applied> objects) throws Refusal {
        Map<String, Contents> sources = new LinkedHashMap<>();
        forEachSource(sources::put);
        objects.forEach(object -> sources.put(object.origin(), object.contents()));
        Merge trial = new Merge(desired);
        sources.forEach(trial::add);
        for (Problem excess : trial.holdToQuotas(boundClaims.get())) {
            if (excess.isError()
                    && objects.stream().anyMatch(object -> object.origin().equals(excess.file()))) {
                throw Refusal.of(excess.message());
            }
        }
    }

    LocalSource.Deleted delete(List<AppliedObjects.Applied> objects) throws IOException {
        LocalSource.Deleted deleted = new LocalSource.Deleted(new ArrayList<>(), new HashSet<>());
        for (AppliedObjects.Applied object : objects) {
            applied.remove(object);
            boolean isClaim = object.kind().equals(PersistentVolumeClaim.class.getSimpleName());
            deleted.lines()
                    .add(object.label()
                            + (isClaim ? " keeps its data until you run: " + object.deleteCommand() : " deleted"));
            deleted.workloads().addAll(object.contents().workloadIds());
        }
        return deleted;
    }

    /** See {@link ManifestTree#giveUp}. */
    LocalSource.Deleted giveUp(Path path, Moment now) throws Refusal {
        LocalSource.Deleted deleted = new LocalSource.Deleted(new ArrayList<>(), new HashSet<>());
        for (ManifestFile file : tree.giveUp(path, now)) {
            deleted.lines().add("the kept version of " + file.path() + " deleted");
            deleted.workloads().addAll(file.accepted().contents().workloadIds());
        }
        return deleted;
    }

    /** Says whether there was such an applied object. */
    boolean deleteIfApplied(String kind, NamespacedName key) throws IOException {
        return !delete(applied.findToDelete(kind, key).stream().toList())
                .lines()
                .isEmpty();
    }

    /** Says where the object comes from if it was not applied. */
    AppliedObjects.Applied requireApplied(String kind, NamespacedName key) throws Refusal {
        Optional<AppliedObjects.Applied> object = applied.findToDelete(kind, key);
        if (object.isPresent()) {
            return object.get();
        }
        String name = Contents.objectName(kind, key);
        for (ManifestFile file : tree.files()) {
            if (tree.isAway(file) && file.accepted().contents().objectNames().contains(name)) {
                throw Refusal.of(name + " is among the objects kept from " + file.path() + ", which is missing; "
                        + ManifestFile.howToGiveUp(file.path()));
            }
        }
        String holder = holders().get(name);
        if (holder != null) {
            throw heldElsewhere(name, holder, "remove");
        }
        throw Refusal.of(name + " not found among the applied objects");
    }

    private Map<String, String> holders() {
        Map<String, String> holders = new HashMap<>();
        BiConsumer<String, Contents> note =
                (origin, contents) -> contents.objectNames().forEach(name -> holders.putIfAbsent(name, origin));
        forEachSource(note);
        tree.files().stream()
                .filter(file -> !file.isMissing())
                .forEach(file ->
                        note.accept(file.path().toString(), file.accepted().contents()));
        return holders;
    }

    private Refusal heldElsewhere(String name, String holder, String verb) {
        return Refusal.of(applied.find(holder)
                .map(owner -> name + " belongs to the " + holder + "; apply that with a change, or run: "
                        + owner.deleteCommand())
                .orElse(name + " comes from " + holder + "; " + verb + " it there"));
    }
}
