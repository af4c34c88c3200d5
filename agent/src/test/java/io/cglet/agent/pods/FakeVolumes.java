package io.cglet.agent.pods;

import io.cglet.agent.base.DiskUse;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.runtime.NotReady;
import io.cglet.agent.runtime.PodContext;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** An emptyDir for each pod that mounts a volume or has an image. Like real ones they outlive agents, and change in the background. */
final class FakeVolumes implements ResourceManager {
    /** By UID, how many runs have written to the pod's emptyDir. */
    final Map<String, Integer> emptyDirs = new HashMap<>();

    /** By UID, what a pod is measured to have in its emptyDirs. */
    final Map<String, Map<String, DiskUse>> use = new HashMap<>();

    final List<StopKind> releases = new ArrayList<>();
    final List<PodContext> refreshes = new ArrayList<>();

    /** The UIDs of the pods whose volumes are set up. */
    final Set<String> mounted = new HashSet<>();

    /** While there is one, no volume can be set up or refreshed. */
    Optional<String> failure = Optional.empty();

    /** The files of a pod go no sooner than this completes. */
    CompletableFuture<Void> removal = CompletableFuture.completedFuture(null);

    private final Executor background;
    private final Predicate<Pod> hasImage;

    FakeVolumes(Executor background, Predicate<Pod> hasImage) {
        this.hasImage = hasImage;
        this.background = background;
    }

    Map<String, DiskUse> emptyDirUse(String podUid) {
        return use.getOrDefault(podUid, Map.of());
    }

    private CompletableFuture<Void> later(Runnable work) {
        return CompletableFuture.runAsync(() -> {}, background).thenRun(work);
    }

    private boolean hasVolumes(PodContext pod) {
        return hasImage.test(pod.pod()) || !pod.pod().mountedVolumes().isEmpty();
    }

    private void failIfAsked() {
        failure.ifPresent(why -> {
            throw NotReady.creating("FailedMount", why);
        });
    }

    @Override
    public CompletableFuture<Void> prepare(PodEntry entry, PodContext pod, String container) {
        if (!hasVolumes(pod)) {
            return CompletableFuture.completedFuture(null);
        }
        mounted.add(pod.uid());
        return later(() -> {
            failIfAsked();
            emptyDirs.putIfAbsent(pod.uid(), 0);
        });
    }

    @Override
    public CompletableFuture<Void> refresh(PodContext pod) {
        return !hasVolumes(pod)
                ? CompletableFuture.completedFuture(null)
                : later(() -> {
                    refreshes.add(pod);
                    failIfAsked();
                });
    }

    @Override
    public boolean holds(String podUid) {
        return mounted.contains(podUid);
    }

    @Override
    public CompletableFuture<Void> release(String podUid, StopKind kind) {
        if (!holds(podUid) && !emptyDirs.containsKey(podUid)) {
            return CompletableFuture.completedFuture(null);
        }
        return later(() -> {
                    releases.add(kind);
                    mounted.remove(podUid);
                    if (kind == StopKind.FINAL) {
                        emptyDirs.remove(podUid);
                        use.remove(podUid);
                    }
                })
                .thenCompose(done -> kind == StopKind.FINAL ? removal : CompletableFuture.completedFuture(null));
    }

    @Override
    public Set<String> recover() {
        return Stream.concat(emptyDirs.keySet().stream(), mounted.stream()).collect(Collectors.toSet());
    }
}
