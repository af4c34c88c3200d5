package io.cglet.agent.runtime.cri;

import io.cglet.agent.base.DiskUse;
import io.cglet.agent.base.Failures;
import io.cglet.agent.base.Futures;
import io.cglet.agent.base.Io;
import io.cglet.agent.model.config.ImageConfig;
import io.cglet.agent.runtime.cri.image.ImageLedger;
import io.cglet.agent.runtime.cri.image.ImageName;
import io.cglet.cgroupfs.machine.DiskSpace;
import io.cglet.wire.Cri;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Removes images that cglet pulled and that nothing names or uses, the longest unused first. */
record ImageCollector(CriHost host, CriClient client, ImageLedger ledger) {

    /** With {@code all}, every one that is old enough goes, however empty the disk. */
    CompletableFuture<Void> collect(
            ImageConfig.Collection rules, Set<String> named, Optional<Path> folder, boolean all) {
        return settle().thenCompose(done -> removeUnneeded(rules, named, folder, all));
    }

    /** For a disk that is short of space. A failure is an event. Blocks. */
    void collectAll(ImageConfig.Collection rules, Set<String> named) throws IOException {
        Futures.get(collect(rules, named, Optional.empty(), true).exceptionally(failure -> {
            host.events().warning(host.events().node(), "ImageGCFailed", Failures.describe(failure));
            return null;
        }));
    }

    /** What all images take. Blocks. */
    DiskUse diskUse() throws IOException {
        var request = Cri.ImageFsInfoRequest.getDefaultInstance();
        return Futures.get(client.call(Calls.IMAGE_FILE_SYSTEMS, request, CriRuns.STATS_TIMEOUT)
                .handle((disks, justWentDown) ->
                        disks == null || disks.getAllCount() == 0 ? DiskUse.NONE : Calls.diskUse(disks.getAll(0))));
    }

    /** Tells the ledger which images there are, if it has pulls whose outcome it does not know. */
    CompletableFuture<Void> settle() {
        if (!ledger.isUnsettled()) {
            return CompletableFuture.completedFuture(null);
        }
        List<String> pulls = ledger.abandoned();
        return client.call(Calls.LIST_IMAGES, Cri.ListImagesRequest.getDefaultInstance())
                .thenAccept(list -> Io.run(() -> ledger.settle(
                        pulls,
                        list.getImagesList().stream()
                                .collect(Collectors.toMap(
                                        Cri.Image::getId, ImagePuller::namesOf, (one, same) -> one)))));
    }

    private CompletableFuture<Void> removeUnneeded(
            ImageConfig.Collection rules, Set<String> named, Optional<Path> folder, boolean all) {
        Map<String, Duration> idle = ledger.idle(host.clock().now());
        if (idle.isEmpty()) {
            return CompletableFuture.completedFuture(null);
        }
        Set<String> needed = ConcurrentHashMap.newKeySet();
        // Anyone's containers count, and only the runtime knows which image a name stands for.
        return client.call(Calls.LIST_CONTAINERS, Cri.ListContainersRequest.getDefaultInstance())
                .thenAccept(list ->
                        list.getItemsList().forEach(it -> needed.addAll(List.of(it.getImageRef(), it.getImageId()))))
                .thenCompose(done -> Io.inSequence(
                        named.stream()
                                .filter(name -> ImageName.parse(name).isPresent())
                                .toList(),
                        name -> client.call(Calls.IMAGE_STATUS, Calls.image(name))
                                .thenAccept(
                                        status -> needed.add(status.getImage().getId()))))
                .thenCompose(done -> client.call(Calls.LIST_IMAGES, Cri.ListImagesRequest.getDefaultInstance()))
                .thenCompose(list -> {
                    List<Cri.Image> unneeded = Io.get(() -> unneeded(list.getImagesList(), idle.keySet(), needed));
                    long toFree = all
                            ? Long.MAX_VALUE
                            : folder.map(it -> excessBytes(Io.get(() -> DiskSpace.of(it)), rules))
                                    .orElse(0L);
                    return Io.inSequence(choose(unneeded, idle, rules, toFree), this::remove);
                });
    }

    private List<Cri.Image> unneeded(List<Cri.Image> present, Set<String> own, Set<String> needed) throws IOException {
        List<Cri.Image> unneeded = new ArrayList<>();
        for (String id : own) {
            Optional<Cri.Image> image =
                    present.stream().filter(it -> it.getId().equals(id)).findFirst();
            if (image.isEmpty()) {
                ledger.removed(id);
            } else if (image.get().getPinned()
                    || needed.contains(id)
                    || !Collections.disjoint(needed, ImagePuller.namesOf(image.get()))) {
                ledger.used(id, host.clock().now());
            } else {
                unneeded.add(image.get());
            }
        }
        return unneeded;
    }

    static long excessBytes(DiskSpace disk, ImageConfig.Collection rules) {
        long capacity = disk.capacity().value();
        long used = capacity - disk.available().value();
        return rules.highPercent() == 100 || used < capacity / 100 * rules.highPercent()
                ? 0
                : used - capacity / 100 * rules.lowPercent();
    }

    static List<Cri.Image> choose(
            List<Cri.Image> unneeded, Map<String, Duration> idle, ImageConfig.Collection rules, long toFree) {
        Function<Cri.Image, Duration> age = image -> idle.getOrDefault(image.getId(), Duration.ZERO);
        List<Cri.Image> chosen = new ArrayList<>();
        long freed = 0;
        for (Cri.Image image :
                unneeded.stream().sorted(Comparator.comparing(age).reversed()).toList()) {
            boolean expired = !rules.maximumAge().isZero() && age.apply(image).compareTo(rules.maximumAge()) > 0;
            if (expired || (freed < toFree && age.apply(image).compareTo(rules.minimumAge()) >= 0)) {
                chosen.add(image);
                freed += image.getBytes();
            }
        }
        return chosen;
    }

    private CompletableFuture<?> remove(Cri.Image image) {
        var request = Cri.RemoveImageRequest.newBuilder().setImage(Calls.imageSpec(image.getId()));
        return client.call(Calls.REMOVE_IMAGE, request.build()).thenRun(() -> {
            Io.run(() -> ledger.removed(image.getId()));
            String name = ImagePuller.namesOf(image).stream().findFirst().orElse(image.getId());
            host.events().normal(host.events().node(), "ImageRemoved", "Removed the unused image " + name);
        });
    }
}
