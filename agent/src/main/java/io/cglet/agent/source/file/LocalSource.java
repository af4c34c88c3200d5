package io.cglet.agent.source.file;

import io.cglet.agent.base.Futures;
import io.cglet.agent.base.StateDir;
import io.cglet.agent.base.StateWarnings;
import io.cglet.agent.base.Threads;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.PersistentVolumeClaim;
import io.cglet.agent.model.api.Workload;
import io.cglet.agent.model.document.Problem;
import io.cglet.agent.model.manifest.Footprint;
import io.cglet.agent.model.manifest.ManifestFiles;
import io.cglet.agent.model.manifest.ManifestReader;
import io.cglet.agent.model.manifest.Manifests;
import io.cglet.agent.source.PodSource;
import io.cglet.agent.source.SourceSnapshot;
import io.cglet.cgroupfs.time.Clock;
import io.cglet.cgroupfs.time.Moment;
import io.cglet.cgroupfs.watch.Watcher;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** The pods of a machine that is on its own. Reads on a thread of its own, and hands over each new snapshot. */
public final class LocalSource implements PodSource, Closeable {
    /** Lets the several events of one save arrive. */
    private static final Duration DEBOUNCE = Duration.ofMillis(20);

    /** For changes that inotify cannot see, as on NFS. */
    private static final Duration POLL = Duration.ofSeconds(2);

    /** The safety net where it can. */
    private static final Duration SWEEP = Duration.ofSeconds(10);

    /** What {@link #delete(String, NamespacedName)} takes for a file that is kept though it is missing. The name is its path. */
    public static final String MANIFEST_KIND = "manifest";

    /** What a source works with. Every reading of a file, good or bad, goes to {@code reports}. */
    public record Context(
            StateDir stateDir,
            StoredPods storedPods,
            Supplier<List<PersistentVolumeClaim>> boundClaims,
            ManifestReader reader,
            Watcher watcher,
            Clock clock,
            Consumer<Manifests> reports,
            StateWarnings warnings) {}

    private final ScheduledExecutorService thread = Executors.newSingleThreadScheduledExecutor(Threads.named("source"));
    private final AtomicBoolean scanPending = new AtomicBoolean();
    private final Clock clock;
    private final List<Path> roots = new ArrayList<>();
    private final ManifestTree tree;
    private final Catalog catalog;
    private final FolderWatches watches;
    private Consumer<SourceSnapshot> listener = state -> {};
    private SourceSnapshot published;
    private Moment sweptAt;
    private Optional<Future<?>> poll = Optional.empty();
    private Optional<Future<?>> timer = Optional.empty();

    /** Reads everything once. Standard input and pipes cannot be followed, so their pods stay as they are. */
    public LocalSource(List<Path> paths, InputStream standardInput, Context context) throws IOException {
        clock = context.clock();
        NodeUsage usage = new NodeUsage(Runtime.getRuntime().maxMemory());
        StoredPods storedPods = context.storedPods();
        AppliedObjects applied =
                new AppliedObjects(context.stateDir().applied(), usage, storedPods, context.warnings());
        Map<String, Contents> readOnce = new LinkedHashMap<>();
        for (Path path : paths.stream().distinct().toList()) {
            if (isStream(path)) {
                Manifests manifests = context.reader().readAll(List.of(path), standardInput);
                String origin =
                        ManifestFiles.isStandardInput(path) ? ManifestFiles.STANDARD_INPUT_NAME : path.toString();
                context.reports().accept(manifests);
                Footprint size = Footprint.of(manifests).plus(Footprint.ONE_SOURCE);
                Optional<String> excess = usage.refusal(Footprint.NONE, size);
                excess.ifPresent(why ->
                        context.reports().accept(Manifests.unreadable(Problem.inFile(origin, why, Footprint.FIX))));
                if (!manifests.hasErrors() && excess.isEmpty()) {
                    usage.replace(Footprint.NONE, size);
                    readOnce.put(origin, Contents.of(manifests, origin));
                }
            } else {
                roots.add(path);
            }
        }
        LastGood lastGood = new LastGood(
                context.stateDir().lastGood(), Optional.of(context.stateDir().runtimeDir()), context.warnings());
        tree = new ManifestTree(roots, new ManifestTree.Context(context.reader(), lastGood, usage, context.reports()));
        tree.open(clock.now(), storedPods);
        catalog = new Catalog(
                tree,
                applied,
                readOnce,
                context.boundClaims(),
                conflict -> context.reports().accept(Manifests.unreadable(conflict)));
        watches = new FolderWatches(context.watcher(), clock, this::scanSoon);
        published = catalog.merge();
        sweptAt = clock.now();
    }

    private static boolean isStream(Path path) {
        return ManifestFiles.isStandardInput(path)
                || (Files.exists(path) && !Files.isDirectory(path) && !Files.isRegularFile(path));
    }

    /** The state at the first reading. Not for use after {@link #start}. */
    public SourceSnapshot current() {
        return published;
    }

    @Override
    public void start(Consumer<SourceSnapshot> next) {
        thread.execute(() -> {
            listener = next;
            next.accept(published); // a client may have applied something already
        });
        thread.execute(this::scanAllSoon);
    }

    /** Each scan sets the time of the next that no event asks for. */
    private void planPoll(Moment now) {
        Moment at = watches.mayMissChanges() ? sweptAt.plus(POLL) : sweptAt.plus(SWEEP);
        poll.ifPresent(it -> it.cancel(false));
        poll = later(at.since(now), this::scanAllSoon);
    }

    private void scanAllSoon() {
        watches.suspectAll();
        scanSoon();
    }

    private void scanSoon() {
        if (scanPending.compareAndSet(false, true)) {
            var unused = later(DEBOUNCE, this::scan);
        }
    }

    private Optional<Future<?>> later(Duration delay, Runnable task) {
        return thread.isShutdown()
                ? Optional.empty()
                : Optional.of(
                        thread.schedule(Threads.reportingFailures(task), delay.toMillis(), TimeUnit.MILLISECONDS));
    }

    private void scan() {
        scanPending.set(false);
        Moment now = clock.now();
        try {
            scan(watches.takeActivity(), now);
        } finally {
            planPoll(now);
        }
    }

    private void scan(FileActivity activity, Moment now) {
        Optional<Set<Path>> only = activity.only().flatMap(tree::plainEntries);
        sweptAt = only.isEmpty() ? now : sweptAt;
        only.ifPresentOrElse(entries -> tree.scanOnly(entries, now, activity), () -> tree.scan(now, activity));
        timer.ifPresent(it -> it.cancel(false));
        timer = tree.nextDue().flatMap(at -> later(at.since(clock.now()), this::scanSoon));
        publish();
        if (only.isEmpty()) {
            if (watches.follow(roots, tree.files())) {
                scanAllSoon(); // for what changed before the new watch was in place
            }
        }
    }

    private void publish() {
        SourceSnapshot next = catalog.merge();
        if (!next.equals(published)) {
            published = next;
            listener.accept(next);
        }
    }

    /** Stores valid manifests durably and returns a line for each object. */
    public List<String> apply(Manifests manifests) throws IOException {
        return change(() -> catalog.apply(manifests));
    }

    /** A line for each object that was deleted, and the workloads whose pods will now stop. */
    public record Deleted(List<String> lines, Set<Workload.Id> workloads) {}

    /** Says whether there was such an applied object. */
    public boolean deleteIfApplied(String kind, NamespacedName key) throws IOException {
        return change(() -> catalog.deleteIfApplied(kind, key));
    }

    public Deleted delete(String kind, NamespacedName key) throws IOException {
        return change(() -> kind.equals(MANIFEST_KIND)
                ? catalog.giveUp(Path.of(key.name()), clock.now())
                : catalog.delete(List.of(catalog.requireApplied(kind, key))));
    }

    /** Deletes every object that the manifests name or, if one of them was not applied, none. */
    public Deleted delete(Manifests manifests) throws IOException {
        return change(() -> {
            List<AppliedObjects.Applied> objects = new ArrayList<>();
            for (AppliedObjects.Applied named : AppliedObjects.split(manifests)) {
                objects.add(catalog.requireApplied(named.kind(), named.key()));
            }
            return catalog.delete(objects);
        });
    }

    private <T> T change(Callable<T> change) throws IOException {
        return Futures.get(thread.submit(() -> {
            try {
                return change.call();
            } finally {
                publish();
                scanSoon(); // a file may fit the node's limits now
            }
        }));
    }

    @Override
    public void close() throws IOException {
        thread.shutdownNow();
        watches.close();
    }
}
