package io.cglet.agent.managers.volume;

import io.cglet.agent.base.Failures;
import io.cglet.agent.source.ClusterStorage;
import io.cglet.agent.source.ClusterStorage.Expansion;
import io.cglet.wire.Csi;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiFunction;

/** Has drivers grow the file systems of published volumes whose claims have grown. A failure keeps no pod from its volume. */
final class CsiExpansion {
    private final CsiContext csi;

    /** By volume, the size that this agent has expanded it to, or first saw. */
    private final Map<String, Long> knownBytes = new ConcurrentHashMap<>();

    CsiExpansion(CsiContext csi) {
        this.csi = csi;
    }

    void forget(String id) {
        knownBytes.remove(id);
    }

    /** Never fails. What cannot be read now is read at the next check. */
    CompletableFuture<Void> check(CsiUse use) {
        CsiDriver driver = csi.drivers()
                .find(use.driver())
                .filter(it -> it.has(Csi.NodeServiceCapability.Type.EXPAND_VOLUME))
                .orElse(null);
        if (driver == null || use.claim().isEmpty() || use.readOnly()) {
            return CsiContext.done();
        }
        return csi.cluster()
                .thenCompose(api -> api.sizeOf(use.claim().get(), use.volume().name())
                        .thenCompose(size -> {
                            long known = knownBytes.computeIfAbsent(use.id(), any -> size.bytes());
                            return size.isPending() || (size.isForEachNode() && size.bytes() > known)
                                    ? expand(api, new CsiRequests(use, driver), size)
                                    : CsiContext.done();
                        }))
                .exceptionally(failure -> null);
    }

    private CompletableFuture<Void> expand(ClusterStorage api, CsiRequests requests, ClusterStorage.ClaimSize size) {
        CsiUse use = requests.use();
        BiFunction<Expansion, String, CompletableFuture<Void>> report = (state, message) -> size.isPending()
                ? api.reportExpansion(use.claim().orElseThrow(), state, size.bytes(), message)
                : CsiContext.done();
        String volume = "volume \"" + use.volume().name() + "\"";
        return report.apply(Expansion.IN_PROGRESS, "")
                .thenCompose(reported -> csi.secret(use.volume().secrets().expand()))
                .thenCompose(secrets -> requests.driver()
                        .call(
                                CsiDriver.EXPAND,
                                requests.expand(
                                        csi.recordOf(use), csi.folders().targetPath(use), size.bytes(), secrets)))
                .thenCompose(expanded -> {
                    knownBytes.put(use.id(), size.bytes());
                    csi.events()
                            .normal(
                                    use.subject(),
                                    "FileSystemResizeSuccessful",
                                    "MountVolume.NodeExpandVolume succeeded for " + volume);
                    return report.apply(Expansion.DONE, "");
                })
                .exceptionallyCompose(failure -> {
                    String why = Failures.describeAny(failure);
                    csi.events()
                            .warning(
                                    use.subject(),
                                    "VolumeResizeFailed",
                                    "MountVolume.NodeExpandVolume failed for " + volume + " : " + why);
                    boolean isInfeasible = List.of("INVALID_ARGUMENT", "OUT_OF_RANGE", "NOT_FOUND")
                            .contains(CsiDriver.codeOf(failure));
                    return CsiDriver.isFinal(failure)
                            ? report.apply(isInfeasible ? Expansion.INFEASIBLE : Expansion.FAILED, why)
                            : CsiContext.done();
                });
    }
}
