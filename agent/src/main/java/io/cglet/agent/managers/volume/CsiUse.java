package io.cglet.agent.managers.volume;

import io.cglet.agent.base.Digests;
import io.cglet.agent.model.api.Backing;
import io.cglet.agent.model.api.CsiVolume;
import io.cglet.agent.model.api.NamespacedName;
import io.cglet.agent.model.api.Pod;
import io.cglet.agent.model.api.Volume;
import io.cglet.agent.model.api.VolumeSource;
import io.cglet.agent.report.events.Subject;
import io.cglet.agent.runtime.PodContext;
import java.util.Optional;

/**
 * One pod's need of a CSI volume, which several of its volumes may share.
 *
 * @param claim empty for an inline volume
 */
record CsiUse(
        String podUid,
        Pod pod,
        CsiVolume volume,
        Optional<NamespacedName> claim,
        boolean block,
        boolean forOnePod,
        boolean readOnly) {

    /** Empty for a volume that needs no driver. */
    static Optional<CsiUse> of(PodContext context, Volume volume) {
        Pod pod = context.pod();
        String namespace = pod.key().namespace();
        if (volume.source() instanceof VolumeSource.Csi inline) {
            return Optional.of(new CsiUse(
                    context.uid(),
                    pod,
                    CsiVolume.inline(inline, volume.name(), namespace),
                    Optional.empty(),
                    false,
                    false,
                    inline.readOnly()));
        }
        Optional<String> claim = claimName(pod, volume);
        Optional<Backing> backing =
                claim.map(context.objects().grantsOf(context.uid()).claims()::get);
        return backing.flatMap(Backing::csi)
                .map(csi -> new CsiUse(
                        context.uid(),
                        pod,
                        csi,
                        claim.map(name -> new NamespacedName(namespace, name)),
                        backing.orElseThrow().block(),
                        backing.orElseThrow().forOnePod(),
                        csi.readOnly()
                                || pod.mountedVolumes().stream()
                                        .filter(it -> claimName(pod, it).equals(claim))
                                        .allMatch(Volume::isReadOnly)));
    }

    private static Optional<String> claimName(Pod pod, Volume volume) {
        return volume.claim(pod.key()).map(VolumeSource.Claim::claimName);
    }

    String driver() {
        return volume.driver();
    }

    String handle() {
        return volume.isInline() ? "csi-" + Digests.sha256(podUid + volume.name()) : volume.handle();
    }

    String id() {
        return CsiVolume.uniqueName(driver(), handle());
    }

    String lifecycleMode() {
        return volume.isInline() ? "Ephemeral" : "Persistent";
    }

    /** The kubelet's name for what sets it up. */
    String plugin() {
        return "kubernetes.io/csi:" + driver();
    }

    Subject subject() {
        return new Subject("Pod", pod.key(), podUid, "", false);
    }
}
