package io.cglet.agent.managers.volume;

import io.cglet.agent.managers.volume.CsiRecord.Progress;
import io.cglet.agent.managers.volume.CsiRecord.Publication;
import io.cglet.wire.Csi;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;

/** Undoes one publication, and after a volume's last also its staging. It needs the record and the driver, and no API server. */
record CsiTearDown(CsiContext csi, String id, Publication publication) {

    CompletableFuture<Void> run() throws IOException {
        return csi.then(unpublish(), unpublished -> {
            csi.folders().remove(Path.of(publication.path()));
            csi.records().update(id, it -> it.with(publication.at(Progress.NONE)));
            CsiRecord record = csi.records().find(id).orElseThrow();
            boolean isLast = record.publications().size() == 1;
            return csi.then(isLast ? unstage(record) : CsiContext.done(), unstaged -> {
                if (isLast) {
                    csi.folders().remove(Path.of(record.stagingPath()));
                }
                csi.records().save(record.without(publication));
                return CsiContext.done();
            });
        });
    }

    private CompletableFuture<Void> unpublish() throws IOException {
        if (publication.progress() == Progress.NONE) {
            return CsiContext.done();
        }
        CsiRecord record = csi.records().find(id).orElseThrow();
        CsiDriver driver = csi.drivers().require(record.driver());
        csi.records().save(record.with(publication.at(Progress.UNCERTAIN)));
        var request = Csi.NodeUnpublishVolumeRequest.newBuilder()
                .setVolumeId(record.handle())
                .setTargetPath(publication.path());
        return unlessUnknown(driver.call(CsiDriver.UNPUBLISH, request.build()));
    }

    private CompletableFuture<Void> unstage(CsiRecord record) throws IOException {
        if (record.staging() == Progress.NONE) {
            return CsiContext.done();
        }
        CsiDriver driver = csi.drivers().require(record.driver());
        csi.records().save(record.withStaging(Progress.UNCERTAIN));
        var request = Csi.NodeUnstageVolumeRequest.newBuilder()
                .setVolumeId(record.handle())
                .setStagingTargetPath(record.stagingPath());
        return unlessUnknown(driver.call(CsiDriver.UNSTAGE, request.build()));
    }

    /** A driver does not know an inline volume that it has deleted, or never made. That nothing is mounted is checked next. */
    private static CompletableFuture<Void> unlessUnknown(CompletableFuture<Csi.Empty> call) {
        return call.thenRun(() -> {})
                .exceptionallyCompose(failure -> CsiDriver.codeOf(failure).equals("NOT_FOUND")
                        ? CsiContext.done()
                        : CompletableFuture.failedFuture(failure));
    }
}
