package io.cglet.agent.runtime.cri;

import io.cglet.agent.base.Futures;
import io.cglet.agent.model.api.PresentImage;
import io.cglet.wire.Cri;
import java.io.IOException;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;

/** The runtime's images, which are listed again only when they may have changed. Thread-safe. */
final class ImageList {
    private final CriClient client;
    private final AtomicBoolean stale = new AtomicBoolean(true);
    private volatile List<PresentImage> known = List.of();

    ImageList(CriClient client) {
        this.client = client;
    }

    void invalidate() {
        stale.set(true);
    }

    /** Blocks. */
    List<PresentImage> get(boolean runtimeIsReady) throws IOException {
        if (runtimeIsReady && stale.getAndSet(false)) {
            Futures.get(client.call(
                            Calls.LIST_IMAGES, Cri.ListImagesRequest.getDefaultInstance(), CriRuns.STATS_TIMEOUT)
                    .thenAccept(list -> known = list.getImagesList().stream()
                            .sorted(Comparator.comparingLong(Cri.Image::getBytes)
                                    .reversed()
                                    .thenComparing(Cri.Image::getId))
                            .map(it -> new PresentImage(
                                    Stream.concat(it.getDigestsList().stream(), it.getTagsList().stream())
                                            .toList(),
                                    it.getBytes()))
                            .toList())
                    .exceptionally(justWentDown -> {
                        invalidate();
                        return null;
                    }));
        }
        return known;
    }
}
